"""Observes each run once in this process, however many tests judge it."""

import gc
from collections.abc import Sequence
from concurrent.futures import Future, wait

from conformance.base.background import background
from conformance.base.errors import Blocked
from conformance.base.progress import Progress
from conformance.model.evidence import Evidence
from conformance.model.results import Run
from conformance.probes.observe import observe
from conformance.sandbox.backend import Planned
from conformance.sandbox.scratch import is_out_of_room, unusable
from conformance.verdict.header import header_of


class Observations:
    """The planned runs by label, and the evidence of those that have been asked for."""

    def __init__(self, planned: Sequence[Planned]) -> None:
        self.planned = {each.plan.label: each for each in planned}
        self._evidence: dict[str, Future[Evidence]] = {}
        self._clean_ups: list[Future[None]] = []

    def evidence(self, label: str) -> Future[Evidence]:
        """Begins to observe the run, unless that has begun."""
        if label not in self._evidence:
            # hypothesis makes a full collection, which then has nothing to look through.
            gc.freeze()
            result = self._evidence[label] = Future[Evidence]()
            self._clean_ups.append(background(_observe, self.planned[label], result))
        return self._evidence[label]

    def header(self, label: str) -> Run:
        """Waits for the evidence, and says what was tested or why nothing was."""
        (plan, prepared), seen = self.planned[label], self.evidence(label)
        return header_of(plan, seen.exception() or seen.result(), prepared.advise)

    def finish(self) -> None:
        """Waits for the sandboxes to go. What stays is left to the sweep, which reports it."""
        wait(self._clean_ups)


def _observe(planned: Planned, result: Future[Evidence]) -> None:
    plan, prepared = planned
    try:
        if plan.unstartable:
            raise Blocked(plan.unstartable.reason, plan.unstartable.fix)
        with observe(plan, prepared, Progress(plan.label)) as evidence:
            result.set_result(evidence)
    except Exception as error:
        if isinstance(error, OSError) and is_out_of_room(error):
            error = unusable(error)
        if not result.done():
            result.set_exception(error)
