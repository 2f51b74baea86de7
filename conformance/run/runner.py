"""Measures a request: plans each launch on each engine, has the suite judge them, and concludes."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from threading import BoundedSemaphore

from conformance import __version__
from conformance.backends.container.backend import plan
from conformance.backends.container.engine import Engine
from conformance.backends.sweep import scratch_space
from conformance.base.background import IMPORTING, background
from conformance.base.errors import Blocked
from conformance.base.interrupts import interruptible
from conformance.base.progress import Progress
from conformance.model.launch import Form, Launch
from conformance.model.promises import Status
from conformance.model.request import Request
from conformance.model.results import Report, Run, joint
from conformance.policy.reader import as_data
from conformance.probes.target import Target
from conformance.run.conclusion import conclude
from conformance.sandbox.scratch import Scratch
from conformance.suite import observations
from conformance.suite.summary import unmeasured

_PLANNED_AT_ONCE = 4


def measure(request: Request, meanwhile: Callable[[], None] = lambda: None) -> Report:
    """`meanwhile` is work for the time in which containers start."""
    started, clock = datetime.now(UTC), time.monotonic()
    runs: list[Run] = []
    try:
        with _no_collection(), interruptible(), scratch_space() as scratch:
            runs = _measure(request, scratch, meanwhile)
    except Blocked as error:
        if not runs:
            raise
        runs = [_not_cleaned_up(run, error) for run in runs]
    finally:
        Progress("").close()
    return Report(
        status=joint(run.status for run in runs),
        runs=tuple(runs),
        version=__version__,
        seed=request.seed,
        started=started.isoformat(timespec="seconds"),
        seconds=round(time.monotonic() - clock, 2),
        policy_file=str(request.policy.file) if request.policy.file else None,
        policy=as_data(request.policy),
    )


@contextmanager
def _no_collection() -> Iterator[None]:
    """Early Python 3.11 breaks if a collection switches threads while two of them parse source,
    as pytest and hypothesis both do. A run is short, and leaves few cycles."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # Or the interpreter would look through all of it as it exits.
        gc.enable()


def _measure(request: Request, scratch: Scratch, meanwhile: Callable[[], None]) -> list[Run]:
    planner = _plan_wrapper if Form.WRAPPER in request.engines else _plan_engine
    planning = [background(planner, request, name, scratch) for name in request.engines]
    planned = [each for engine in planning for each in engine.result()]
    targets = [each for each in planned if isinstance(each, Target)]
    judged = {}
    if targets:
        with IMPORTING:
            if len(targets) == 1:
                # One group needs no workers, and its containers start while pytest loads.
                observations.begin(targets[0])
            from conformance.suite.session import judge
        judged = judge(targets, scratch.folder(), meanwhile)
    return [
        conclude(each, judged[each.label]) if isinstance(each, Target) else each for each in planned
    ]


def _plan_engine(request: Request, name: str, scratch: Scratch) -> list[Target | Run]:
    try:
        engine = request.find_engine(name)
    except Blocked as error:
        absent = Engine(name)
        return [
            unmeasured(each, absent, error.reason, error.fix) for each in request.launches(absent)
        ]
    launches = request.launches(engine)
    turns = BoundedSemaphore(_PLANNED_AT_ONCE)

    def plan_one(number: int, launch: Launch) -> Target | Run:
        label = engine.name if len(launches) == 1 else f"{engine.name}.{number}"
        try:
            with turns:
                return plan(request, launch, engine, label, scratch, Progress(label))
        except Blocked as error:
            return unmeasured(launch, engine, error.reason, error.fix)

    futures = [background(plan_one, number, each) for number, each in enumerate(launches, 1)]
    return [future.result() for future in futures]


def _plan_wrapper(request: Request, name: str, scratch: Scratch) -> list[Target | Run]:
    from conformance.backends.wrapper.backend import ENGINE, plan_wrapper

    (launch,) = request.launches(ENGINE)
    try:
        return [plan_wrapper(request, launch, scratch, Progress(name))]
    except Blocked as error:
        return [unmeasured(launch, ENGINE, error.reason, error.fix)]


def _not_cleaned_up(run: Run, error: Blocked) -> Run:
    said = f"the clean-up did not finish, and the next run takes it up: {error.reason}"
    if run.status is not Status.PASSED:
        return replace(run, notes=(*run.notes, said))
    return replace(run, status=Status.BLOCKED, reason=said, fix=error.fix)
