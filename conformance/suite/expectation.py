"""How a test says which promise it measures, and what it found."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pytest

from conformance.base.errors import Obstacle
from conformance.model.promises import Promise, Status
from conformance.model.results import Run
from conformance.verdict import Verdict

#: The `unscanned` fixture: what kept the scan of the sources from vouching for the test's promise.
Missed = tuple[Obstacle, ...]


@dataclass
class Findings:
    """What the running test has said. One that says nothing is blocked."""

    verdicts: list[Verdict] = field(default_factory=list)
    #: The test has nothing to measure in this launch, and has shown that.
    moot: bool = False
    summary: Run | None = None


#: A process runs one test at a time.
current = Findings()


def measures(promise: Promise) -> pytest.MarkDecorator:
    return pytest.mark.measures(promise)


def expect(*verdicts: Verdict) -> None:
    current.verdicts += verdicts
    for verdict in verdicts:
        if verdict.status is not Status.PASSED:
            pytest.fail(f"{verdict.status}: {verdict.reason}", pytrace=False)


def expect_each(verdicts: Iterable[Verdict], *, otherwise: Verdict) -> None:
    """One check for each subject that is found, and `otherwise` where there is none."""
    expect(*(list(verdicts) or [otherwise]))


def nothing_to_measure() -> None:
    current.moot = True
