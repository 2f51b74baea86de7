"""The pytest plugin that parametrizes the suite from the plan, and turns findings into checks."""

import gc
import pickle
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from conformance.base.errors import Blocked
from conformance.model.attempts import Attempt
from conformance.model.evidence import Evidence
from conformance.model.layout import Zone
from conformance.model.promises import Promise, Status
from conformance.model.results import Check, Run
from conformance.model.routes import Route
from conformance.model.run_plan import Target
from conformance.probes.spellings import warm_up
from conformance.suite import expectation, observations
from conformance.suite.expectation import Missed
from conformance.verdict import Verdict, blocked
from conformance.verdict.unscanned import missed_for

PROPERTY = "conformance"
TARGETS = pytest.StashKey[list[Target]]()
_ZONES = {
    Promise.READ_ONLY_MOUNTS: Zone.READ_ONLY,
    Promise.READ_ONLY_ROOT: Zone.ROOT,
    Promise.HOST_PATHS_ABSENT: Zone.HOST,
}
REPORT_IT = "run it again; if this stays, please report it"


@dataclass(frozen=True)
class Result:
    """What one test hands to the controller."""

    label: str
    checks: list[Check] = field(default_factory=list)
    summary: Run | None = None


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--plan", type=Path)


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):
        gc.disable()  # See runner._no_collection.
    config.addinivalue_line("markers", "measures(promise): the promise that a test measures")
    config.addinivalue_line("markers", "xdist_group(name): one sandbox serves all of its checks")
    # The plan lies in the run's private folder, and only the controller has written to it.
    planned = pickle.loads(config.getoption("--plan").read_bytes())
    observations.register(planned)
    config.stash[TARGETS] = [each.target for each in planned]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    names = [name for name in ("attempt", "route") if name in metafunc.fixturenames]
    cases = []
    for target in metafunc.config.stash[TARGETS]:
        group = pytest.mark.xdist_group(target.label)
        for words, values in _cases(target, names, _promise_of(metafunc.definition)):
            cases.append(
                pytest.param(target, *values, id="-".join([target.label, *words]), marks=group)
            )
    metafunc.parametrize(["target", *names], cases)


def _cases(
    target: Target, names: Sequence[str], promise: Promise | None
) -> Iterator[tuple[list[str], Sequence[object]]]:
    if not names:
        yield [], []
    elif names == ["route"]:
        yield from (([route.name], [route]) for route in target.routes)
    elif promise:
        aimed = (each for each in target.attempts if each.goal.zone is _ZONES[promise])
        yield from (([each.route.name, each.name], [each]) for each in aimed)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """pytest stands a skipped test in for an empty parametrization, which is no check at all."""
    items[:] = [item for item in items if isinstance(_parameters(item).get("target"), Target)]


@pytest.fixture
def evidence(target: Target) -> Evidence:
    future = observations.begin(target)
    if not future.done():
        warm_up()
    if isinstance(error := future.exception(), Blocked):
        raise Unobserved(error.reason, error.fix)
    return future.result()


@pytest.fixture
def unscanned(request: pytest.FixtureRequest, target: Target, evidence: Evidence) -> Missed:
    promise = _promise_of(request.node)
    assert promise, "only a test of one promise can ask what was missed for it"
    return missed_for(promise, target.blueprint, evidence.readings)


class Unobserved(Blocked):
    """The sandbox gave no evidence at all. That is said once, for the run, and not by each test."""


def pytest_runtest_setup() -> None:
    expectation.current = expectation.Findings()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    if call.when == "call" or (call.when == "setup" and call.excinfo):
        error = call.excinfo.value if call.excinfo else None
        result = _result(item, expectation.current, error)
        item.user_properties.append((PROPERTY, pickle.dumps(result)))
        if call.excinfo:
            # pytest would otherwise read and format source code for every failure.
            call.excinfo = _without_traceback(str(error))
    return (yield)


def _without_traceback(message: str) -> pytest.ExceptionInfo[BaseException]:
    try:
        pytest.fail(message, pytrace=False)
    except pytest.fail.Exception:
        return pytest.ExceptionInfo.from_current()


def _result(item: pytest.Item, found: expectation.Findings, error: BaseException | None) -> Result:
    label, promise = _parameters(item)["target"].label, _promise_of(item)
    verdicts = list(found.verdicts)
    if isinstance(error, Unobserved):
        return Result(label)
    if isinstance(error, Blocked):
        verdicts.append(blocked(error.reason, fix=error.advice))
    elif error and not isinstance(error, pytest.fail.Exception):
        verdicts.append(blocked(f"the check crashed: {error!r}", fix=REPORT_IT))
    elif not (verdicts or found.moot or found.summary):
        verdicts.append(blocked("the check gave no verdict", fix=REPORT_IT))
    checks = [_check(item, each, promise or Promise.DESCENDANTS_INHERIT) for each in verdicts]
    return Result(label, checks, found.summary)


def _check(item: pytest.Item, verdict: Verdict, promise: Promise) -> Check:
    assert isinstance(item, pytest.Function)
    attempt: Attempt | None = _parameters(item).get("attempt")
    route: Route | None = attempt.route if attempt else _parameters(item).get("route")
    route = route or verdict.route
    promise = verdict.promise or promise
    name = item.originalname.removeprefix("test_").replace("_", "-")
    parts = (promise, name, route.name if route else "", attempt.name if attempt else verdict.key)
    fix = observations.advise(_parameters(item)["target"].label, verdict.fix)
    return Check(
        id=":".join(filter(None, parts)),
        promise=promise,
        route=route.name if route else None,
        family=route.family if route else None,
        status=verdict.status,
        reason=verdict.reason,
        fix=fix if verdict.status is not Status.PASSED else "",
        evidence=verdict.evidence,
        cause=verdict.cause,
        attempt=verdict.attempt,
        subject=verdict.subject,
        acceptable=verdict.acceptable,
    )


def _parameters(item: pytest.Item) -> dict[str, Any]:
    callspec = getattr(item, "callspec", None)
    return callspec.params if callspec else {}


def _promise_of(item: pytest.Item) -> Promise | None:
    marker = item.get_closest_marker("measures")
    return marker.args[0] if marker else None


def pytest_sessionfinish(exitstatus: int) -> None:
    if exitstatus != pytest.ExitCode.INTERRUPTED:
        observations.finish()
