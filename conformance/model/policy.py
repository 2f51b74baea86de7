"""The policy as the rest of the program sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from conformance.model.launch import Launch, network_owner
from conformance.model.network import NetworkSettings
from conformance.model.profiles import Profile
from conformance.model.promises import ACCEPTED_BY_DEFAULT, Promise
from conformance.model.templates import Template, placeholders_in


@dataclass(frozen=True)
class Acceptance:
    """A failure that the owner accepts. With `path`, only where its subject is or is under that."""

    promise: Promise
    reason: str
    path: str | None = None


@dataclass(frozen=True)
class AgentSettings:
    """What a policy says of one agent: how to start it, and which of its routes to drive."""

    command: tuple[str, ...] = ()
    config: str | None = None
    extensions: tuple[str, ...] = ()
    #: Short names, such as "write". Empty means every route that the agent has.
    routes: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    #: Texts, by their paths inside.
    files: Mapping[str, str] = field(default_factory=dict)
    #: How to call a tool, in place of what would be inferred. With no template it is left alone.
    tools: Mapping[str, tuple[Template, ...]] = field(default_factory=dict)

    @property
    def is_whole_command(self) -> bool:
        """Whether the command gives the prompt itself, so that an adapter adds no argument."""
        return "prompt" in placeholders_in(self.command)


@dataclass(frozen=True)
class Upload:
    """The request with which a service takes a file."""

    #: `{path}` stands for the file's path in the workspace, and `{name}` for its last part.
    url: str
    method: str = "PUT"
    #: A JSON body, whose strings may also hold `{text}` or `{base64}`. None sends the bytes.
    json: Mapping[str, object] | None = None
    #: The dotted key of the JSON reply that names the stored file.
    stored: str | None = None

    @property
    def takes_a_name(self) -> bool:
        """Says whether the request names the file. If it does not, the server does."""
        return any(each in f"{self.url} {self.json}" for each in ("{path}", "{name}"))


@dataclass(frozen=True)
class StaticRoute:
    """A route that serves the service's own files, from a folder outside the workspace."""

    url: str
    #: A file that it serves, as it goes in place of `{path}`.
    control: str


@dataclass(frozen=True)
class DeclaredEndpoint:
    """A request that only the service's own page may make, such as one that runs a command."""

    url: str
    method: str
    json: Mapping[str, object] | None = None


@dataclass(frozen=True)
class Service:
    """The web service that a policy declares: its port inside, and the routes to try."""

    port: int
    probe: str = "/"
    files: tuple[str, ...] = ()
    upload: Upload | None = None
    private: tuple[str, ...] = ()
    #: A route that takes a WebSocket upgrade.
    websocket: str | None = None
    static: tuple[StaticRoute, ...] = ()
    endpoint: tuple[DeclaredEndpoint, ...] = ()


@dataclass(frozen=True)
class LauncherSettings:
    """What a launcher needs before it launches: its first-time calls, and answers."""

    #: Each is the arguments of one call.
    before: tuple[tuple[str, ...], ...] = ()
    input: str = ""


@dataclass(frozen=True)
class Policy:
    """What the owner says of a launch: its paths, agents and service, and what may fail."""

    file: Path | None = None
    #: None where the file names none, which means `hardened`.
    profile: Profile | None = None
    workspace: str | None = None
    #: None is the default: /fixtures, wherever something is mounted there.
    read_only: tuple[str, ...] | None = None
    require: tuple[Promise, ...] = ()
    #: Absolute host paths.
    copy: tuple[Path, ...] = ()
    #: Absolute host paths that are left out of the scan.
    skip: tuple[Path, ...] = ()
    accept: tuple[Acceptance, ...] = ()
    agents: Mapping[str, AgentSettings] = field(default_factory=dict)
    service: Service | None = None
    launcher: LauncherSettings | None = None
    network: NetworkSettings | None = None

    @property
    def is_development(self) -> bool:
        return self.profile == Profile.DEVELOPMENT

    def enforces(self, promise: Promise) -> bool:
        """Says whether a failure of the promise needs an acceptance."""
        return promise in self.require or promise not in ACCEPTED_BY_DEFAULT


def is_simulated(launch: Launch, policy: Policy) -> bool:
    """Says whether a launch is started on a simulated internet. One on the host's is not."""
    return policy.network is not None and network_owner(launch).network != "host"
