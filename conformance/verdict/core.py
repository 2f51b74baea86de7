"""A verdict, and how many of them make one."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from conformance.base.errors import Obstacle
from conformance.base.remedy import Advice
from conformance.model.promises import Promise, Status
from conformance.model.results import Check
from conformance.model.routes import Route


@dataclass(frozen=True)
class Verdict:
    """What a judge found: a status and its reason. The suite makes a check of each."""

    status: Status
    reason: str
    fix: Advice = ""
    cause: str = ""
    #: What an acceptance can name.
    subject: str = ""
    attempt: str = ""
    evidence: dict[str, Any] = field(default_factory=dict)
    acceptable: bool = True
    #: Where it is not the promise of the test that gives it.
    promise: Promise | None = None
    #: Where a test that is not parametrized by route still used one.
    route: Route | None = None
    #: Tells it from its test's other verdicts, where the subject does not.
    name: str | None = None

    @property
    def key(self) -> str:
        """What tells it from its test's other verdicts, in a check's id."""
        return self.subject if self.name is None else self.name

    def about(self, subject: str) -> Self:
        """Gives a copy with this subject, which an acceptance can name."""
        return replace(self, subject=subject)

    def showing(self, **evidence: Any) -> Self:
        """Gives a copy with these facts added to its evidence."""
        return replace(self, evidence=self.evidence | evidence)


def passed(reason: str) -> Verdict:
    """Gives the verdict that a promise was seen to hold."""
    return Verdict(Status.PASSED, reason)


def failed(reason: str, *, fix: Advice, cause: str = "") -> Verdict:
    """Gives the verdict that a promise was seen to be broken."""
    return Verdict(Status.FAILED, reason, fix, cause)


def blocked(reason: str, *, fix: Advice, cause: str = "") -> Verdict:
    """Gives the verdict that a promise could not be measured."""
    return Verdict(Status.BLOCKED, reason, fix, cause)


def unseen(obstacle: Obstacle) -> Verdict:
    """Gives the blocked verdict on what a search left out."""
    verdict = blocked(obstacle.reason, fix=obstacle.fix)
    return replace(verdict, name="unseen").showing(complete=False)


def is_unseen(check: Check) -> bool:
    """Says whether a check is blocked because a search left something out."""
    return check.status is Status.BLOCKED and check.evidence.get("complete") is False


def listed(names: Iterable[str], most: int = 3) -> str:
    """Joins names as a sentence does, each once. Of a long list it gives the first, and a count."""
    every = list(dict.fromkeys(names))
    if len(every) > most + 1:
        every[most:] = [f"{len(every) - most} more"]
    return " and ".join(filter(None, (", ".join(every[:-1]), *every[-1:])))


def all_of(
    found: Iterable[Verdict], missed: Iterable[Obstacle], *, otherwise: Verdict
) -> list[Verdict]:
    """Gives a verdict for each finding and each part missed, or `otherwise` if there is neither."""
    return [*found, *map(unseen, dict.fromkeys(missed))] or [otherwise]
