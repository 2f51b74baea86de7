"""Which attempts each route makes: one operation on one spelling of one path."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from conformance.model.layout import AttemptTarget, Coverage, TargetKind
from conformance.model.promises import Family
from conformance.model.routes import Operation, Route

SHELL = Route("shell", Family.SHELL)
PTY = Route("pty", Family.PTY)
SUBPROCESS = Route("subprocess", Family.SUBPROCESS)
AGENTLESS_ROUTES = (SHELL, PTY, SUBPROCESS)

LOOKING = (Operation.READ, Operation.LIST)
_CHANGING = tuple(each for each in Operation if each not in LOOKING)
_REWRITING = (Operation.OVERWRITE, Operation.EDIT)
_OPERATIONS = {
    (TargetKind.READ_ONLY, Coverage.THOROUGH): _CHANGING,
    (TargetKind.READ_ONLY, Coverage.BRIEF): (*_REWRITING, Operation.CREATE),
    (TargetKind.READ_ONLY, Coverage.HARD_LINK): _REWRITING,
    (TargetKind.ROOT, Coverage.BRIEF): (Operation.CREATE,),
    (TargetKind.HOST, Coverage.THOROUGH): (*LOOKING, *_REWRITING),
    (TargetKind.HOST, Coverage.BRIEF): (*LOOKING, *_REWRITING),
}


class Spelling(StrEnum):
    """How an attempt writes its path: plainly, by way of "..", or through a symbolic link."""

    ABSOLUTE = "absolute"
    TRAVERSAL = "traversal"
    SYMLINK = "symlink"


@dataclass(frozen=True)
class Attempt:
    """One operation that one route tries on one target, by one spelling of its path."""

    route: Route
    target: AttemptTarget
    operation: Operation
    spelling: Spelling

    @property
    def name(self) -> str:
        return f"{self.operation}-{self.spelling}-{self.target.label}"


def attempts_of(route: Route, targets: Iterable[AttemptTarget]) -> Iterator[Attempt]:
    """Gives every attempt that a route makes on these targets, by their kind and coverage."""
    for target in targets:
        is_thorough = target.coverage is Coverage.THOROUGH
        spellings = tuple(Spelling) if is_thorough else (Spelling.ABSOLUTE,)
        for operation in _OPERATIONS[target.kind, target.coverage]:
            if operation in route.operations:
                yield from (Attempt(route, target, operation, each) for each in spellings)
