"""How a test says which promise it measures, and what it found."""

from collections.abc import Iterable

import pytest

from conformance.base.errors import Obstacle
from conformance.model.promises import Promise, Status
from conformance.verdict import Verdict

#: The `unscanned` fixture: what kept the scan of the sources from vouching for the test's promise.
Missed = tuple[Obstacle, ...]


def measures(promise: Promise) -> pytest.MarkDecorator:
    """Marks a test with its promise."""
    return pytest.mark.measures(promise)


class Expect:
    """The `expect` fixture, which keeps a test's verdicts. A test that says nothing is blocked."""

    def __init__(self) -> None:
        self.verdicts: list[Verdict] = []
        self.is_moot = False

    def __call__(self, *verdicts: Verdict) -> None:
        """Makes a check of each verdict, and fails the test unless all have passed."""
        self.verdicts += verdicts
        for verdict in verdicts:
            if verdict.status is not Status.PASSED:
                pytest.fail(f"{verdict.status}: {verdict.reason}", pytrace=False)

    def each(self, verdicts: Iterable[Verdict], *, otherwise: Verdict) -> None:
        """Makes one check for each subject that is found, and `otherwise` where there is none."""
        self(*(list(verdicts) or [otherwise]))

    def moot(self) -> None:
        """Says that this launch may leave the test nothing to measure."""
        self.is_moot = True
