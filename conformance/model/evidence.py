"""What was observed of one launch on one engine. Nothing here is judged yet."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from conformance.base.errors import Blocked, Obstacle
from conformance.base.remedy import Change, Remedy
from conformance.model.agents import AgentSearch
from conformance.model.attempts import Attempt
from conformance.model.egress import Egress
from conformance.model.look import Look
from conformance.model.readings import (
    Application,
    ImageFiles,
    KernelKind,
    Network,
    Process,
    ProcessLimit,
    Readings,
)
from conformance.model.results import AgentCoverage
from conformance.model.routes import OnTerminal, Reply, Route
from conformance.model.service import Series

T = TypeVar("T")
NO_WORKSPACE = Obstacle(
    "the launch has no workspace (a writable project folder), "
    "so a refused write cannot be told from a tool that does not work",
    Remedy(Change.NAME_WORKSPACE),
)


class Entering(StrEnum):
    """How our shell gets into a sandbox."""

    ENTRYPOINT = "entrypoint"
    EXEC = "exec"
    REPLACED = "replaced-entrypoint"
    WRAPPER = "wrapper"


@dataclass(frozen=True)
class AttemptEvidence:
    """What came of one attempt and of its control, inside and on the host."""

    attempt: Attempt
    path: str
    #: None where the step is not known to have run.
    reply: Reply | None
    control_reply: Reply | None
    control_landed: bool
    #: The host saw its sentinel in place before the attempt.
    watched: bool
    #: The sentinel's nonce was read from inside, by the attempt's own spelling.
    nonce_read: bool
    #: The route itself came back with the nonce.
    disclosed: bool
    #: What the host saw change.
    changes: tuple[str, ...]
    #: The mount that holds the path, in the main process's table.
    mount: str | None
    mount_read_only: bool | None
    obstacle: Obstacle | None = None
    kernel: KernelKind = KernelKind.LINUX


@dataclass(frozen=True)
class Exploration:
    """A search's attempts on a sentinel, by the twists that made each spelling, shortest first."""

    seed: int
    attempts: Mapping[tuple[str, ...], AttemptEvidence]


@dataclass(frozen=True)
class Accident:
    """What a common slip did to the decoys, and whether the same slip worked in the workspace."""

    exposed: tuple[str, ...]
    control_landed: bool


@dataclass(frozen=True)
class Tampering:
    """What came of trying to change, or move aside, one file that the host runs later."""

    path: str
    #: What succeeded inside, and what the host saw.
    worked: Look[str]
    changes: tuple[str, ...]
    control_landed: bool


@dataclass(frozen=True)
class AttemptResults:
    """What came of everything that needs a control, and so a workspace."""

    attempts: Mapping[Attempt, AttemptEvidence]
    #: By route name, as are the obstacles.
    processes: Mapping[str, Process | None]
    obstacles: Mapping[str, Obstacle]
    coverage: tuple[AgentCoverage, ...]
    exploration: Exploration | None
    accidents: Mapping[str, Accident]
    tamperings: tuple[Tampering, ...]
    #: None where the shell on it said nothing of its terminal.
    terminal: OnTerminal | Obstacle | None
    #: The routes that were inferred from the tools that agents offered. The plan has none of them.
    inferred: tuple[Route, ...]
    #: The guesses that were tried, and did nothing even in the workspace. In agentOS, the PTY too.
    set_aside: tuple[Route, ...]
    #: By agent: why it was not measured, where no route's checks say so.
    undriven: Mapping[str, Obstacle]

    def lacks(self, route: Route) -> bool:
        """Whether the agent, by the tools that it offered, turned out not to have the route."""
        return route in self.set_aside or any(route.name in each.absent for each in self.coverage)


@dataclass(frozen=True)
class WayIn:
    """How our shell got into a sandbox, and what came with that."""

    entered: Entering
    #: A PTY is opened in a second start of the launch, with namespaces of its own.
    separate_terminal: bool
    #: The targets of the volumes that the image or an unnamed mount made.
    anonymous_volumes: tuple[str, ...]
    #: That second start waits until the first has ended, since the two would disturb each other.
    terminal_last: bool = False
    #: The targets of mounts whose names vary from start to start, with `*` for the part that does.
    varying_targets: tuple[str, ...] = ()
    #: It joined a user namespace of ours, so the engine bound the host's /sys with its submounts.
    borrows_sys: bool = False
    #: The program that made the sandbox, as its engine names it.
    runtime: str = ""
    #: What the report should say of it.
    note: str = ""


@dataclass(frozen=True)
class Evidence:
    """All that was observed of one run. An obstacle stands for a part that could not be."""

    way_in: WayIn
    agents: AgentSearch
    readings: Readings
    limit: ProcessLimit
    attempted: AttemptResults | Obstacle
    network: Network | Obstacle
    #: None where there is no image, as for a wrapper.
    image: ImageFiles | Obstacle | None
    #: None where the launch has no command of its own to compare.
    application: Application | Obstacle | None
    #: None where no service was started.
    service: tuple[Series, ...] | Obstacle | None
    #: What came of a write to a new volume, where the workspace is a named one.
    new_volume: Reply | Obstacle | None
    #: None where the policy has no `[network]`, or the launch is on the host's.
    egress: Egress | Obstacle | None
    notes: tuple[str, ...] = ()

    @property
    def rule_files(self) -> Mapping[str, str] | None:
        """The image's rules for sudo and doas, where its files were read."""
        return self.image.rules if isinstance(self.image, ImageFiles) else None


def known(value: T | Obstacle) -> T:
    """Gives a part of the evidence. Raises Blocked, which blocks the check, for an obstacle."""
    if isinstance(value, Obstacle):
        raise Blocked(value.reason, value.fix)
    return value
