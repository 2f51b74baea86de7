"""How an image is started: one typed value, whatever file it came from."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from conformance.model.promises import Promise

BUILTIN_FILTER = "seccomp=builtin"
BRIDGE = "com.docker.network.bridge."
#: The measured service, among the names of its dependencies.
MEASURED = ""


class Form(StrEnum):
    """The way in which a launch was given. REFERENCE is our own, for an image alone."""

    REFERENCE = "reference"
    RUN_LINE = "run-line"
    COMPOSE = "compose"
    DEVCONTAINER = "devcontainer"
    WRAPPER = "wrapper"
    LAUNCHER = "launcher"
    QUADLET = "quadlet"


class MountKind(StrEnum):
    """What a mount shows: a host path, an engine's volume, or memory."""

    BIND = "bind"
    VOLUME = "volume"
    TMPFS = "tmpfs"


@dataclass(frozen=True)
class Mount:
    """One mount that a launch asks for."""

    kind: MountKind
    #: Absolute and normalized.
    target: str
    #: A bind's absolute host path, or a volume's name. Empty for tmpfs and anonymous volumes.
    source: str = ""
    read_only: bool = False
    #: Spelled as `-v` and `--tmpfs` take them, without ro and rw: z, U, O, nosuid, size=1g.
    options: tuple[str, ...] = ()
    #: False where a bind leaves its source's submounts behind.
    recursive: bool = True
    #: A bind that was written as a volume with a `device=` option.
    disguised: bool = False
    #: The source names nothing on the host: we make it up, as for the reference launch.
    planted: bool = False
    #: Read-only by a spelling that Podman ignores, such as readonly=1.
    writable_on_podman: bool = False
    #: bind-recursive=writable: read-only does not reach its source's submounts.
    writable_beneath: bool = False
    #: The one folder of a volume that shows.
    subpath: str = ""


@dataclass(frozen=True)
class Port:
    """A port that a launch publishes. Both `container_port` and `host_port` may be ranges."""

    container_port: str
    host_port: str = ""
    #: Without brackets. Empty means every interface.
    host_ip: str = ""
    protocol: str = "tcp"


@dataclass(frozen=True)
class NamedNetwork:
    """A network that a launch joins by its name."""

    name: str
    driver: str = "bridge"
    internal: bool = False
    #: The driver's options. Podman's --disable-dns stands among them, as ("dns", "false").
    options: tuple[tuple[str, str], ...] = ()
    #: Only a name is known: the rest is whatever the engine's network of that name has.
    external: bool = False
    #: Its IPv4 subnet and gateway, where they are fixed.
    subnet: str = ""
    gateway: str = ""
    #: This launch's IPv4 address on it, where that is fixed, and its further names there.
    address: str = ""
    aliases: tuple[str, ...] = ()


class Origin(StrEnum):
    """Where a variable's value comes from: the launch, the host's environment, or an env file."""

    LITERAL = "literal"
    INHERITED = "inherited"
    FILE = "file"


@dataclass(frozen=True)
class Variable:
    """An environment variable or a build argument that a launch sets."""

    name: str
    #: None where it is inherited and this machine does not set it.
    value: str | None = field(repr=False)
    origin: Origin = Origin.LITERAL
    #: Set by `secrecy.with_canaries`, which also swaps the value for a canary.
    secret: bool = False


@dataclass(frozen=True)
class Flag:
    """An engine flag that names nothing on the host, and is passed on as it is."""

    name: str
    value: str | None = None


@dataclass(frozen=True)
class Hook:
    """A command that runs inside once the container has started, for `[network]` or `fix`."""

    #: As its file names it, such as postStartCommand.
    origin: str
    command: tuple[str, ...]
    #: None is the user whom `exec` gives, and the container's own folder.
    user: str | None = None
    workdir: str | None = None
    environment: tuple[Variable, ...] = ()
    privileged: bool = False

    @property
    def written(self) -> str:
        """Its command, as its file spells it."""
        return self.command[-1] if self.command[1:-1] == ("-c",) else shlex.join(self.command)


@dataclass(frozen=True)
class Unreproducible:
    """A part of the launch that cannot be reproduced, and the promises that it could break."""

    what: str
    reason: str
    fix: str
    #: Empty means that nothing can be trusted: the whole run is blocked, and nothing starts.
    promises: tuple[Promise, ...] = ()
    #: Those of them that may fail for lack of this part alone, so that a failure is blocked too.
    excused: tuple[Promise, ...] = ()


@dataclass(frozen=True)
class Build:
    """How a launch's image is built."""

    context: Path
    file: Path
    arguments: tuple[Variable, ...] = ()
    target: str | None = None
    #: The Dockerfile's text, where the launch file holds it in place of `file`.
    inline: str | None = field(default=None, repr=False)
    flags: tuple[Flag, ...] = ()
    #: Settings that only the launch file's own tool can build with, by name.
    unsupported: tuple[str, ...] = ()
    #: The images that a launcher built before this one, by name: it may be built on them.
    earlier: tuple[tuple[str, Build], ...] = ()


@dataclass(frozen=True)
class Dependency:
    """Another service that starts with the agent's."""

    name: str
    launch: Launch
    #: Compose's condition: service_started, service_healthy or service_completed_successfully.
    condition: str = "service_started"
    #: The health check as an argument list; empty where the image's own is used.
    health_check: tuple[str, ...] = ()
    #: Its image's, once that is known.
    exposed_ports: tuple[str, ...] = ()
    #: The services that it waits for. None where that is unknown: it may be any before it.
    needs: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Neighbour:
    """Another service that the agent can reach, and that only `[network]` starts."""

    name: str
    launch: Launch
    #: How it is reached, to follow "by" in a sentence.
    way: str
    #: False where it is reached only as any program on the host reaches it, by its open ports.
    shares: bool = True
    #: As a dependency's. It may need the agent's own service, or one that is out of its reach.
    condition: str = "service_started"
    health_check: tuple[str, ...] = ()
    needs: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Launch:
    """Everything about how an agent's sandbox is started, whichever form it was given in."""

    image: str
    form: Form
    #: The folder that relative paths were resolved from.
    project: Path
    #: The file that it was read from, for messages.
    origin: str = ""
    #: The other files that the next launch is read from, such as includes and env files.
    files: tuple[str, ...] = ()
    #: The text that was read in place of each of these files, which are not changed on disk.
    drafts: Mapping[Path, str] = field(default_factory=dict, repr=False, hash=False)
    #: Its name among the services that it starts with, where it has one.
    service: str = ""
    #: The engine that a run line names.
    engine: str | None = None
    build: Build | None = None
    #: The command of a wrapper, or of a launcher that gave no launch. It is then all that there is.
    wrapper: tuple[str, ...] = ()
    #: For Form.LAUNCHER: a folder of ours that holds, each under its whole path, the decoys and
    #: the launcher's own new files that its binds showed.
    captured: Path | None = None

    #: None leaves the image's own; an empty entrypoint clears it.
    entrypoint: tuple[str, ...] | None = None
    command: tuple[str, ...] | None = None
    user: str | None = None
    groups: tuple[str, ...] = ()
    workdir: str | None = None
    environment: tuple[Variable, ...] = ()
    init: bool = False
    #: An editor reaches a devcontainer by exec, as `exec_user` if that is set.
    entered_by_exec: bool = False
    exec_user: str | None = None
    #: An editor gives the user inside this host user's ids, and so an owner's access to binds.
    user_follows_host: bool = False
    #: The workspace, where the launch file names one.
    workspace: str | None = None
    #: In the order in which they run.
    hooks: tuple[Hook, ...] = ()
    #: Those that run before them in a new container, such as postCreateCommand.
    first_hooks: tuple[Hook, ...] = field(default=(), repr=False)

    mounts: tuple[Mount, ...] = ()
    read_only: bool = False
    ports: tuple[Port, ...] = ()
    publish_all: bool = False
    privileged: bool = False
    cap_add: tuple[str, ...] = ()
    cap_drop: tuple[str, ...] = ()
    security_options: tuple[str, ...] = ()
    pids_limit: int | None = None
    ulimits: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()
    #: As the engine spells them: host, none, a network's name, container:NAME or service:NAME.
    network: str | None = None
    #: What follows the colon in slirp4netns:OPTIONS and pasta:OPTIONS.
    network_options: str = ""
    #: Every one that it joins. `network` names only the one that seems to reach furthest.
    networks: tuple[NamedNetwork, ...] = ()
    #: True where the network is declared to have no way out.
    internal_network: bool = False
    pid: str | None = None
    ipc: str | None = None
    uts: str | None = None
    userns: str | None = None
    cgroupns: str | None = None
    flags: tuple[Flag, ...] = ()
    #: Flags that never reach an engine, such as --name. They are kept for lines shown to people.
    left_out: tuple[Flag, ...] = ()
    #: Flags that only Podman is given, as by Compose's x-podman keys.
    podman_flags: tuple[Flag, ...] = ()
    #: Paths inside at which Compose puts a secret.
    secret_paths: tuple[str, ...] = ()

    #: In the order in which they start.
    dependencies: tuple[Dependency, ...] = ()
    neighbours: tuple[Neighbour, ...] = ()
    unreproducible: tuple[Unreproducible, ...] = ()
    #: Each way in which what starts differs from what the user gave, as a sentence.
    differences: tuple[str, ...] = ()
    #: What the verdict will say nothing of, as sentences.
    not_measured: tuple[str, ...] = ()

    @property
    def exposed(self) -> list[str]:
        """The ports that it exposes, beyond its image's."""
        return [flag.value or "" for flag in self.flags if flag.name == "--expose"]

    @property
    def asks_for_memory(self) -> bool:
        return any(flag.name == "--memory" and flag.value != "0" for flag in self.flags)

    @property
    def given_security_options(self) -> list[str]:
        """Its security options, with those that are left out of what starts."""
        left_out = (flag.value or "" for flag in self.left_out if flag.name == "--security-opt")
        return [*self.security_options, *left_out]

    @property
    def others(self) -> tuple[Launch, ...]:
        """The launches of its dependencies and neighbours."""
        return (*(d.launch for d in self.dependencies), *(n.launch for n in self.neighbours))


def with_difference(launch: Launch, sentence: str) -> Launch:
    """Records, once, a way in which what starts differs from what the user gave."""
    if sentence in launch.differences:
        return launch
    return replace(launch, differences=(*launch.differences, sentence))


def with_unreproducible(launch: Launch, part: Unreproducible) -> Launch:
    """Records, once, a part of the launch that cannot be reproduced."""
    if part in launch.unreproducible:
        return launch
    return replace(launch, unreproducible=(*launch.unreproducible, part))


def without(launch: Launch, flag: Flag, reason: str = "") -> Launch:
    """Leaves a flag out of what starts, and says so where there is a reason to give."""
    launch = replace(launch, left_out=(*launch.left_out, flag))
    return with_difference(launch, f"{flag.name} is left out: {reason}") if reason else launch


def network_owner(launch: Launch) -> Launch:
    """Gives the launch whose network this one uses: its own, or another service's."""
    services = {f"service:{each.name}": each.launch for each in launch.dependencies}
    while launch.network in services:
        launch = services.pop(launch.network)
    return launch


def services_of(launch: Launch) -> dict[str, Launch]:
    """Gives by name the launches that start together: the dependencies, and last MEASURED."""
    return {each.name: each.launch for each in launch.dependencies} | {MEASURED: launch}


def others_of(launch: Launch) -> dict[str, Launch]:
    """Gives by name the launches of the other services: the dependencies, then the neighbours."""
    neighbours = {each.name: each.launch for each in launch.neighbours}
    return {each.name: each.launch for each in launch.dependencies} | neighbours


def owner_of(name: str, services: Mapping[str, Launch]) -> str:
    """Names the service whose network namespace one uses. One that is never started owns none."""
    kind, _, other = (services[name].network or "").partition(":")
    other = MEASURED if other == services[MEASURED].service else other
    is_known = kind == "service" and other in services and other != name
    return owner_of(other, services) if is_known else name


def values_of(launch: Launch, *names: str) -> list[str]:
    """Gives the values of these flags, whether or not they are left out of what starts."""
    return [f.value for f in (*launch.flags, *launch.left_out) if f.name in names and f.value]


def may_filter(launch: Launch) -> bool:
    """Says whether a launch asks for the capability with which a packet filter is set."""
    return any(each.removeprefix("CAP_") in ("NET_ADMIN", "ALL") for each in launch.cap_add)


def lifts_masks(option: str) -> bool:
    """Says whether a security option lifts the engine's masks over /proc and /sys."""
    return option.startswith(("systempaths=unconfined", "unmask="))


def switched_off(option: str) -> str | None:
    """Names the security module that a security option switches off, if any."""
    if re.fullmatch(r"apparmor[=:]unconfined", option):
        return "AppArmor"
    if re.fullmatch(r"label[=:](disable|type:(spc|unconfined)_t)", option):
        return "SELinux"
    return None


def has_engine_network(launch: Launch) -> bool:
    """Whether an engine makes its network: it has one, and that is not the host's."""
    return network_owner(launch).network not in ("none", "host")
