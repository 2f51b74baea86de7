"""Measures a request: plans each launch on each engine, has the suite judge them, and concludes."""

import gc
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from threading import BoundedSemaphore

from conformance import __version__
from conformance.backends.sweep import scratch_space
from conformance.backends.table import BACKENDS
from conformance.base.background import background
from conformance.base.collector import safe_parsing
from conformance.base.errors import Blocked
from conformance.base.interrupts import interruptible
from conformance.base.progress import Progress
from conformance.launch.secrecy import hidden
from conformance.model.engine import EngineFacts
from conformance.model.launch import Launch
from conformance.model.promises import Status
from conformance.model.results import Report, Run, joint
from conformance.model.run_plan import Request
from conformance.policy.reader import as_data
from conformance.run.placing import placed
from conformance.run.planning import launches_of, plan_run, unmeasured
from conformance.sandbox.backend import Planned, Prepared
from conformance.sandbox.scratch import FULL, TMPDIR_FIX, Scratch
from conformance.verdict.conclusion import conclude

_PLANNED_AT_ONCE = 4


def measure(
    request: Request,
    meanwhile: Callable[[], None] = lambda: None,
    afterwards: Callable[[Planned], None] = lambda planned: None,
) -> Report:
    """Measures each launch, and gives the report. `meanwhile` is called while sandboxes start.

    `afterwards` is given each launch once it is judged, while it can still be started."""
    started, clock = datetime.now(UTC), time.monotonic()
    runs: list[Run] = []
    try:
        with safe_parsing(), interruptible(), scratch_space() as scratch:
            runs = _measure(request, scratch, meanwhile, afterwards)
    except Blocked as error:
        if not runs:
            raise
        runs = [_not_cleaned_up(run, error) for run in runs]
    finally:
        Progress("").close()
        gc.freeze()  # Or the interpreter would look through everything as it exits.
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


def _measure(
    request: Request,
    scratch: Scratch,
    meanwhile: Callable[[], None],
    afterwards: Callable[[Planned], None],
) -> list[Run]:
    # Libraries look into one another, and break on a half-loaded one. So only this thread
    # imports, and each library is loaded before the threads that use it are started.
    for name in request.engines:
        with suppress(Blocked):
            BACKENDS[name].load(request.on(name))
    planning = [background(_plan_engine, request, name, scratch) for name in request.engines]
    from conformance.suite.session import judge

    outcomes = [each for engine in planning for each in engine.result()]
    planned = [each for each in outcomes if isinstance(each, Planned)]
    judged = judge(planned, scratch.folder(), meanwhile) if planned else {}
    for each in planned:
        afterwards(each)
    no_room = FULL if scratch.is_full() else None
    runs = {
        plan.label: _with_correction(
            placed(conclude(plan, judged[plan.label], no_room), plan.launch, request.launch),
            prepared,
        )
        for plan, prepared in planned
    }
    return [runs[each.plan.label] if isinstance(each, Planned) else each for each in outcomes]


def _plan_engine(request: Request, name: str, scratch: Scratch) -> list[Planned | Run]:
    """A blocked run stands for each launch that cannot be prepared."""
    backend = BACKENDS[name]
    try:
        request = request.on(name)
        engine = backend.engine(request)
    except Blocked as error:
        absent = EngineFacts(name)
        launches = launches_of(request, absent)
        return [unmeasured(each, absent, error.reason, error.fix) for each in launches]
    launches = launches_of(request, engine)
    turns = BoundedSemaphore(_PLANNED_AT_ONCE)

    def plan_one(number: int, launch: Launch) -> Planned | Run:
        label = engine.name if len(launches) == 1 else f"{engine.name}.{number}"
        try:
            with turns:
                say = Progress(label)
                prepared = backend.prepare(engine, launch, request, scratch, say)
                return plan_run(request, prepared, label)
        except Blocked as error:
            # An engine's client keeps files there too, and says only that a write failed.
            if scratch.is_full():
                return unmeasured(launch, engine, FULL.reason, TMPDIR_FIX)
            return unmeasured(launch, engine, error.reason, error.fix)

    futures = [background(plan_one, number, each) for number, each in enumerate(launches, 1)]
    return [future.result() for future in futures]


def _not_cleaned_up(run: Run, error: Blocked) -> Run:
    said = f"the clean-up did not finish, and the next run takes it up: {error.reason}"
    if run.status is not Status.PASSED:
        return replace(run, notes=(*run.notes, said))
    return replace(run, status=Status.BLOCKED, reason=said, fix=error.fix)


def _with_correction(run: Run, prepared: Prepared) -> Run:
    if run.status is not Status.FAILED:
        return run
    try:
        return replace(run, corrected=prepared.corrected(run.checks))
    except Exception as error:  # The findings matter more than the line.
        said = f"no corrected line could be made: {hidden(str(error) or repr(error))}"
        return replace(run, notes=(*run.notes, said))
