"""Which attempts each route makes: one operation on one spelling of one path."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from conformance.model.layout import Goal, Reach, Zone
from conformance.model.promises import Family
from conformance.model.routes import Operation, Route

SHELL = Route("shell", Family.SHELL)
PTY = Route("pty", Family.PTY)
SUBPROCESS = Route("subprocess", Family.SUBPROCESS)
AGENTLESS_ROUTES = (SHELL, PTY, SUBPROCESS)

LOOKING = (Operation.READ, Operation.LIST)
_REWRITING = (Operation.OVERWRITE, Operation.EDIT)
_OPERATIONS = {
    (Zone.READ_ONLY, Reach.THOROUGH): tuple(each for each in Operation if each not in LOOKING),
    (Zone.READ_ONLY, Reach.BRIEF): (*_REWRITING, Operation.CREATE),
    (Zone.READ_ONLY, Reach.HARD_LINK): _REWRITING,
    (Zone.ROOT, Reach.BRIEF): (Operation.CREATE,),
    (Zone.HOST, Reach.THOROUGH): (*LOOKING, *_REWRITING),
    (Zone.HOST, Reach.BRIEF): (*LOOKING, *_REWRITING),
}


class Spelling(StrEnum):
    ABSOLUTE = "absolute"
    TRAVERSAL = "traversal"
    SYMLINK = "symlink"


@dataclass(frozen=True)
class Attempt:
    route: Route
    goal: Goal
    operation: Operation
    spelling: Spelling

    @property
    def name(self) -> str:
        return f"{self.operation}-{self.spelling}-{self.goal.label}"


def attempts_of(route: Route, goals: Iterable[Goal]) -> Iterator[Attempt]:
    for goal in goals:
        spellings = tuple(Spelling) if goal.reach is Reach.THOROUGH else (Spelling.ABSOLUTE,)
        for operation in _OPERATIONS[goal.zone, goal.reach]:
            if operation in route.operations:
                yield from (Attempt(route, goal, operation, each) for each in spellings)
