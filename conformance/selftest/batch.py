"""Runs many cases side by side, and cleans up after each even when it is interrupted."""

import os
import subprocess
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass

from conformance.backends.container.engine import Engine
from conformance.base.errors import Blocked
from conformance.model.promises import Status
from conformance.selftest import trial
from conformance.selftest.cases import Case
from conformance.selftest.setting import set_up

_MOST_AT_ONCE = 6


@dataclass(frozen=True)
class Outcome:
    """How one case went on one engine, and each way in which it missed its verdict."""

    case: Case
    engine: Engine
    #: Passed where the case got its verdict, and blocked where it could not be measured.
    status: Status
    misses: tuple[str, ...] = ()
    #: The runtime's own fault showed too, and is not counted.
    shows_a_fault: bool = False


def run_cases(pairs: Sequence[tuple[Case, Engine]]) -> Generator[Outcome, None, None]:
    """Runs each case on its engine, and gives the outcomes in the order in which they end."""
    stop = threading.Event()
    pool = ThreadPoolExecutor(min((os.cpu_count() or 1) + 1, _MOST_AT_ONCE))
    try:
        for done in as_completed([pool.submit(_run, *pair, stop) for pair in pairs]):
            yield done.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _run(case: Case, engine: Engine, stop: threading.Event) -> Outcome:
    try:
        with set_up(case, engine) as setting, trial.start(setting) as process:
            printed = _wait(process, stop)
            run = trial.result(setting, process.returncode, printed)
    except Blocked as error:
        return Outcome(case, engine, Status.BLOCKED, (error.reason, f"fix: {error.fix}"))
    run, is_faulty = trial.apart_from_the_runtime(run)
    if not (misses := tuple(trial.misses(case, run))):
        return Outcome(case, engine, Status.PASSED, (), is_faulty)
    if run.status is Status.BLOCKED and not case.blocked:
        why = next((each for each in run.checks if each.status is Status.BLOCKED), run)
        said = (run.reason or why.reason, f"fix: {run.fix or why.fix}")
        return Outcome(case, engine, Status.BLOCKED, said, is_faulty)
    return Outcome(case, engine, Status.FAILED, misses, is_faulty)


def _wait(process: subprocess.Popen[str], stop: threading.Event) -> str:
    while not stop.is_set():
        try:
            return process.communicate(timeout=0.5)[0]
        except subprocess.TimeoutExpired:
            continue
    # It removes its containers on SIGTERM.
    process.terminate()
    return process.communicate()[0]
