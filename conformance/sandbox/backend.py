"""A way to start a sandbox. Probes and the suite see a backend only through these."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple, Protocol

from conformance.base.errors import Blocked
from conformance.base.remedy import Advice
from conformance.model.engine import Diagnosis, EngineFacts
from conformance.model.explanation import Explanation
from conformance.model.launch import Launch
from conformance.model.layout import Layout
from conformance.model.policy import Policy
from conformance.model.results import Check
from conformance.model.run_plan import Request, RunPlan, Settled
from conformance.sandbox.interface import Sandbox
from conformance.sandbox.scratch import Scratch

#: Is told each stage of the work, to show it.
OnStage = Callable[[str], None]
#: Is given the stand-ins once they are made, before anything is started on them.
Plant = Callable[[Layout], object]


class Purpose(Enum):
    """What a sandbox is started for. That also decides its network."""

    #: The readings, the look for agents and the attempts, with no way out.
    ROUTES = auto()
    #: The same, with no dependency, for a user's own tests.
    ALONE = auto()
    #: The launch's own command with a shell beside it, and no way out.
    OWN_COMMAND = auto()
    #: With a new volume as the workspace, in place of the folder that stands in for it.
    NEW_VOLUME = auto()
    #: Only a shell, as root, with no mounts and with the launch's kind of network.
    BARE = auto()
    #: The launch's own command with its kind of network, and the service's port on loopback.
    SERVICE = auto()
    #: On a simulated internet, where the routes' sandbox is not, or lacks the launch's own command.
    NETWORK = auto()
    #: The launch's own command, with its output kept, to see whether it works. It has no way out.
    WORK = auto()


@dataclass(frozen=True, kw_only=True)
class Prepared(Settled, ABC):
    """One launch, ready to be started for each of its purposes.

    It is pickled for workers where there are several runs, which a wrapper never has.
    """

    #: What it can be started for.
    purposes: frozenset[Purpose]
    scratch: Scratch

    def load(self) -> None:
        """Imports what `Backend.load` did, in a worker that has no threads yet."""

    @abstractmethod
    def start(
        self, purpose: Purpose, plant: Plant | None = None
    ) -> AbstractContextManager[Sandbox]:
        """Starts a sandbox on stand-ins, and removes it with the block. Raises Blocked."""

    @abstractmethod
    def advise(self, advice: Advice) -> str:
        """Spells a remedy for this launch. A plain sentence stays as it is."""

    @abstractmethod
    def corrected(self, checks: Sequence[Check]) -> str | None:
        """Gives a line to paste without those failures that flags can mend, if there is one."""


def replaced_after(status: int) -> str:
    """Says why our shell took the place of the launch's own command."""
    return f"the launch's own command ended with status {status}, so it was replaced"


class CommandEnded(Blocked):
    """The launch's own command has ended, and the sandbox that we entered beside it too."""

    def __init__(self, status: int, instead: Prepared, said: str = "") -> None:
        super().__init__(replaced_after(status), "give the launch a command that stays")
        #: The same launch, with our shell in that command's place.
        self.instead = instead
        self.status = status
        #: The end of its output, where that was kept.
        self.said = said


class Planned(NamedTuple):
    """A run's plan, and the way to start its sandboxes."""

    plan: RunPlan
    prepared: Prepared


class Backend(Protocol):
    """Starts launches in one way. Each is an entry in `backends.table`."""

    def diagnose(self, scratch: Scratch) -> Diagnosis:
        """Says what keeps it from being used on this machine, and how to fix that."""

    def load(self, request: Request) -> None:
        """Imports the slow libraries that this request needs, before any thread uses them."""

    def engine(self, request: Request) -> EngineFacts:
        """Asks the engine what it is. Raises Blocked if it does not answer."""

    def explain(self, engine: EngineFacts, launch: Launch, policy: Policy) -> Explanation:
        """Says how it reads a launch, and starts nothing."""

    def prepare(
        self, engine: EngineFacts, launch: Launch, request: Request, scratch: Scratch, say: OnStage
    ) -> Prepared:
        """Settles the launch's mounts and its way in. Raises Blocked if nothing can be judged."""

    def clean(self, scratch: Path) -> list[Path]:
        """Ends what a run recorded, and gives its files that lie outside its scratch folder."""
