"""Counts checks by how they came out, for the tables."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from conformance.model.promises import Family, Promise, Status
from conformance.model.results import AGENT_SEARCH, Check, Run, topic_of

#: The row or column of the checks that use no route, such as what the kernel says of a process.
OTHER_CHECKS = "other checks"
TOPICS = (AGENT_SEARCH, *Promise)


class Outcome(StrEnum):
    """A status, with accepted failures told apart. The gravest is first."""

    FAILED = "failed"
    BLOCKED = "blocked"
    ACCEPTED = "accepted"
    PASSED = "passed"

    @property
    def explained(self) -> str:
        """The word, with its meaning where it could be taken for "denied"."""
        return f"{self} (could not be measured)" if self is Outcome.BLOCKED else self.value


_OF_STATUS = {status: Outcome(status.value) for status in Status}


def outcome_of(check: Check) -> Outcome:
    """Gives a check's status, or ACCEPTED for a failure that is accepted."""
    if check.accepted and check.status == Status.FAILED:
        return Outcome.ACCEPTED
    return _OF_STATUS[check.status]


@dataclass(frozen=True)
class Tally:
    """How many checks had each outcome: gravest first, with no zeros."""

    counts: dict[Outcome, int]

    @classmethod
    def of(cls, checks: Iterable[Check]) -> "Tally":
        """Counts these checks by outcome."""
        counts = Counter(map(outcome_of, checks))
        return cls({outcome: counts[outcome] for outcome in Outcome if counts[outcome]})

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def outcome(self) -> Outcome | None:
        return next(iter(self.counts), None)

    @property
    def shown(self) -> Outcome | None:
        """What a table's cell shows. Acceptances are listed apart, so passes speak for a mix."""
        mixed = self.outcome == Outcome.ACCEPTED and Outcome.PASSED in self.counts
        return Outcome.PASSED if mixed else self.outcome

    @property
    def brief(self) -> str:
        if self.shown is None:
            return "-"
        count = self.counts[self.shown]
        whole = self.shown == Outcome.PASSED or count == self.total
        return f"{count} {self.shown}" if whole else f"{count}/{self.total} {self.shown}"

    def __str__(self) -> str:
        order = sorted(self.counts, key=lambda outcome: outcome == Outcome.ACCEPTED)
        parts = [f"{self.counts[outcome]:,} {outcome.explained}" for outcome in order]
        return ", ".join(parts) or "nothing measured"


@dataclass(frozen=True)
class Row:
    """One row of a table: its name, and a tally for each run."""

    name: str
    cells: list[Tally]


def by_family(runs: Sequence[Run]) -> list[Row]:
    """Tallies the runs' checks in a row for each family of routes, and one for the rest."""
    return _rows(runs, lambda check: check.family or OTHER_CHECKS, [*Family, OTHER_CHECKS])


def by_promise(runs: Sequence[Run]) -> list[Row]:
    """Tallies the runs' checks in a row for each promise, or other topic, that has any."""
    measured = {topic_of(check) for run in runs for check in run.checks}
    return _rows(runs, topic_of, [each for each in TOPICS if each in measured])


def by_route(runs: Sequence[Run]) -> list[Row]:
    """Tallies the runs' checks in a row for each route that was used, then the rest."""
    routes = dict.fromkeys(check.route or OTHER_CHECKS for run in runs for check in run.checks)
    # The routes with no agent come first, then each agent's, then the rest.
    names = sorted(routes, key=lambda name: (name == OTHER_CHECKS, name.rpartition(".")[0]))
    return _rows(runs, lambda check: check.route or OTHER_CHECKS, names)


def _rows(runs: Sequence[Run], name_of: Callable[[Check], str], names: Sequence[str]) -> list[Row]:
    cells: defaultdict[tuple[str, int], list[Check]] = defaultdict(list)
    for column, run in enumerate(runs):
        for check in run.checks:
            cells[name_of(check), column].append(check)
    columns = range(len(runs))
    return [Row(str(name), [Tally.of(cells[name, at]) for at in columns]) for name in names]
