"""Observes each target once in this process, however many tests judge it."""

from collections.abc import Sequence
from concurrent.futures import Future, wait

from conformance.base.background import background
from conformance.base.errors import Blocked
from conformance.base.progress import Progress
from conformance.base.remedy import Advice
from conformance.model.evidence import Evidence
from conformance.model.run_plan import Target
from conformance.probes.observe import observe
from conformance.sandbox.backend import Planned, Prepared
from conformance.sandbox.scratch import is_out_of_room, unusable

_evidence: dict[str, Future[Evidence]] = {}
_prepared: dict[str, Prepared] = {}
_clean_ups: list[Future[None]] = []


def register(planned: Sequence[Planned]) -> None:
    _prepared.update({each.target.label: each.prepared for each in planned})


def advise(label: str, advice: Advice) -> str:
    return _prepared[label].advise(advice)


def begin(target: Target) -> Future[Evidence]:
    if target.label not in _evidence:
        _evidence[target.label] = Future()
        _clean_ups.append(background(_observe, target, _evidence[target.label]))
    return _evidence[target.label]


def finish() -> None:
    """Waits for the containers to go. What stays is left to the sweep, which reports it."""
    wait(_clean_ups)
    _clean_ups.clear()
    _evidence.clear()


def _observe(target: Target, result: Future[Evidence]) -> None:
    try:
        if target.unstartable:
            raise Blocked(target.unstartable.reason, target.unstartable.fix)
        with observe(target, _prepared[target.label], Progress(target.label)) as evidence:
            result.set_result(evidence)
    except Exception as error:
        if isinstance(error, OSError) and is_out_of_room(error):
            error = unusable(error)
        if not result.done():
            result.set_exception(error)
