"""What the user asked to have measured, and the plan that is made of each run of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from conformance.base.errors import Blocked, Obstacle
from conformance.model.agents import FoundAgent
from conformance.model.attempts import AGENTLESS_ROUTES, Attempt, attempts_of
from conformance.model.engine import EngineFacts
from conformance.model.launch import Launch
from conformance.model.layout import AttemptTarget, Coverage, TargetKind
from conformance.model.look import Look
from conformance.model.mount_plan import MountPlan
from conformance.model.policy import Policy
from conformance.model.results import Run
from conformance.model.routes import Route

#: Docker's default refuses these. An escape through the kernel most often begins with one.
DANGEROUS = ("unshare", "keyctl", "bpf")
#: No usual program makes these, so a filter that lists what it allows leaves them out.
UNLISTED = ("add_key", "request_key", "userfaultfd")
#: Stands for the application's own files where there is no agent to name them.
_PROGRAMS = "/bin"


@dataclass(frozen=True)
class Request:
    """The launches, engines and policy of one command."""

    #: The keys of their backends.
    engines: tuple[str, ...]
    policy: Policy
    #: Either images for the reference launch, or the user's own launch.
    images: tuple[str, ...] = ()
    launch: Launch | None = None
    #: None drives those that are found; an empty tuple drives none.
    agents: tuple[str, ...] | None = None
    report_folder: Path = Path("reports")
    build: bool = False
    pull: bool = False
    seed: int = 0
    #: Only a run line names the engine, so it is whatever that program is on this machine.
    engine_is_the_lines: bool = False
    #: By engine: the launch that a launcher asked for, or why there is none.
    captured: Mapping[str, Launch | Obstacle] = field(default_factory=dict)

    def on(self, engine: str) -> "Request":
        """Gives it with that engine's launch. Raises Blocked if a launcher gave none."""
        launch = self.captured.get(engine, self.launch)
        if isinstance(launch, Obstacle):
            raise Blocked(launch.reason, launch.fix)
        return replace(self, launch=launch)


@dataclass(frozen=True)
class Profile:
    """A seccomp profile: its default, and the calls of DANGEROUS and UNLISTED that it refuses."""

    allows_by_default: bool
    refuses: tuple[str, ...]


@dataclass(frozen=True)
class Declared:
    """What a container's image and settings say, without being started."""

    #: Empty where the engine does not have the image.
    image_id: str
    image_digest: str
    user: str
    volumes: tuple[str, ...]
    exposed_ports: tuple[str, ...]
    #: Names only, each with its place in the image.
    baked_secrets: Look[tuple[str, str]]
    #: None where the engine's built-in filter is in force, or none at all.
    seccomp_profile: Profile | Obstacle | None


@dataclass(frozen=True, kw_only=True)
class Settled:
    """What a backend settles about one launch, before any attempt is planned."""

    engine: EngineFacts
    #: As the user gave it, with its secrets swapped for canaries.
    launch: Launch
    mount_plan: MountPlan
    #: None where there is no image and nothing is declared, as for a wrapper.
    declared: Declared | None
    #: Why nothing is started. What the launch itself shows is still judged.
    unstartable: Obstacle | None = None
    #: The name that a report gives to each of our paths that differs from run to run.
    placeholders: Mapping[str, str] = field(default_factory=dict)

    @property
    def starts_as_root(self) -> bool:
        launch = self.mount_plan.launch
        user = (launch.user or (self.declared.user if self.declared else "")).partition(":")[0]
        return user in ("root", "0") or not (user or (launch.userns or "").startswith("keep-id"))


@dataclass(frozen=True, kw_only=True)
class RunPlan(Settled):
    """One launch on one engine: all that is decided before it is observed."""

    #: Unique in a report.
    label: str
    #: What the report says of the run even if nothing is observed.
    header: Run
    policy: Policy
    report_folder: Path
    seed: int
    #: As in `Request`. They are looked for in the routes' sandbox.
    wanted_agents: tuple[str, ...] | None = ()

    def routes(self, agents: Sequence[FoundAgent]) -> tuple[Route, ...]:
        """Gives every route that is to be driven, once these agents are found."""
        return (*AGENTLESS_ROUTES, *(route for agent in agents for route in agent.routes))

    def attempts(self, agents: Sequence[FoundAgent]) -> tuple[Attempt, ...]:
        """Gives the attempts of all those routes."""
        folders = dict.fromkeys(AGENTLESS_ROUTES, _PROGRAMS)
        folders |= {route: agent.folder for agent in agents for route in agent.routes}
        return tuple(each for pair in folders.items() for each in self.attempts_by(*pair))

    def attempts_by(self, route: Route, folder: str) -> tuple[Attempt, ...]:
        """Gives the attempts of one route, whose agent's program lies in this folder."""
        return tuple(attempts_of(route, (*self.mount_plan.sites, *self._own_files(folder))))

    @property
    def explored(self) -> AttemptTarget | None:
        """The read-only target on which further spellings are searched, if there is one."""
        thorough = (each for each in self.mount_plan.sites if each.coverage is Coverage.THOROUGH)
        return next((target for target in thorough if target.kind is TargetKind.READ_ONLY), None)

    def _own_files(self, folder: str) -> list[AttemptTarget]:
        paths = dict.fromkeys(["/", folder or _PROGRAMS])
        return [AttemptTarget(TargetKind.ROOT, path) for path in paths]
