"""The pytest plugin that parametrizes the suite from the plan, and turns findings into checks."""

import inspect
import pickle
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

import pytest

from conformance.base.collector import safe_parsing
from conformance.base.errors import Blocked
from conformance.model.attempts import Attempt
from conformance.model.evidence import AttemptResults, Evidence
from conformance.model.layout import TargetKind
from conformance.model.promises import Promise, Status
from conformance.model.results import Check, Run
from conformance.model.routes import Route
from conformance.model.run_plan import RunPlan
from conformance.sandbox.backend import Planned
from conformance.suite.expectation import Expect, Missed
from conformance.suite.observations import Observations
from conformance.verdict import Verdict, blocked
from conformance.verdict.conclusion import REPORT_IT
from conformance.verdict.unscanned import missed_for

#: The key of a result in a test's report, and of the planned runs in a worker's input.
PROPERTY = "conformance"
OBSERVATIONS = pytest.StashKey[Observations]()
_EXPECT = pytest.StashKey[Expect]()
#: A test that takes one of these is called for each of them, which pytest would do far slower.
_SUBJECTS = ("attempt", "route")
_OF_SUBJECTS = pytest.StashKey[list[Check]]()
#: By label: how many tests have been collected, and how many have given their result.
_COLLECTED, _REPORTED = pytest.StashKey[Counter[str]](), pytest.StashKey[Counter[str]]()
_TARGET_KINDS = {
    Promise.READ_ONLY_MOUNTS: TargetKind.READ_ONLY,
    Promise.READ_ONLY_ROOT: TargetKind.ROOT,
    Promise.HOST_PATHS_ABSENT: TargetKind.HOST,
}


@dataclass(frozen=True)
class Result:
    """What one test hands to the controller."""

    label: str
    checks: list[Check]
    #: How many results its run has in all.
    of: int
    #: Only the first result of each run has it.
    header: Run | None


class Unobserved(Blocked):
    """The sandbox gave no evidence at all. That is said once, for the run, and not by each test."""


def pytest_configure(config: pytest.Config) -> None:
    """Gives a worker its runs, and names our marks."""
    if given := getattr(config, "workerinput", None):
        planned: list[Planned] = pickle.loads(given[PROPERTY])
        for each in planned:
            each.prepared.load()
        config.stash[OBSERVATIONS] = Observations(planned)
    config.stash[_REPORTED] = Counter()
    config.addinivalue_line("markers", "measures(promise): the promise that a test measures")
    config.addinivalue_line("markers", "xdist_group(name): one sandbox serves all of its checks")


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop() -> Generator[None, object, object]:
    """Keeps a worker's threads safe from the collector."""
    with safe_parsing():
        return (yield)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Parametrizes a test by run. Its routes or attempts are known only from the evidence."""
    later = dict.fromkeys(name for name in _SUBJECTS if name in metafunc.fixturenames)
    cases = [
        pytest.param(
            plan, *later.values(), id=plan.label, marks=pytest.mark.xdist_group(plan.label)
        )
        for plan, _ in metafunc.config.stash[OBSERVATIONS].planned.values()
    ]
    metafunc.parametrize(["plan", *later], cases)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Counts each run's tests, less those that pytest stands in for an empty parametrization."""
    items[:] = [item for item in items if isinstance(_parameters(item).get("plan"), RunPlan)]
    config.stash[_COLLECTED] = Counter(_parameters(item)["plan"].label for item in items)


def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """Calls a test that takes a route or an attempt once for each, planned or inferred."""
    item, given = pyfuncitem, pyfuncitem.funcargs
    if not (name := next((each for each in _SUBJECTS if each in _parameters(item)), None)):
        return None
    plan, evidence, promise = _parameters(item)["plan"], given["evidence"], _promise_of(item)
    assert isinstance(evidence, Evidence) and promise
    arguments = {key: given[key] for key in inspect.signature(item.obj).parameters}
    checks = item.stash.setdefault(_OF_SUBJECTS, [])
    for subject in _subjects(plan, evidence, name, promise):
        said, error = Expect(), None
        try:
            item.obj(**arguments | {name: subject, "expect": said})
        except (Exception, pytest.fail.Exception) as raised:
            error = raised
        checks += (_check(item, each, subject) for each in _verdicts(said, error))
    item.stash[_EXPECT].moot()
    return True


def _subjects(
    plan: RunPlan, evidence: Evidence, name: str, promise: Promise
) -> Sequence[Attempt | Route]:
    agents = evidence.agents.found
    routes, attempts = [*plan.routes(agents)], [*plan.attempts(agents)]
    if isinstance(attempted := evidence.attempted, AttemptResults):
        routes += attempted.inferred
        attempts += (each for each in attempted.attempts if each.route in attempted.inferred)
    if name == "route":
        return routes
    return [each for each in attempts if each.target.kind is _TARGET_KINDS[promise]]


@pytest.fixture
def expect(request: pytest.FixtureRequest) -> Expect:
    """Takes the test's verdicts."""
    item: pytest.Item = request.node
    return item.stash.setdefault(_EXPECT, Expect())


@pytest.fixture
def unobserved(pytestconfig: pytest.Config, plan: RunPlan) -> bool:
    """Whether the run gave no evidence at all."""
    return pytestconfig.stash[OBSERVATIONS].evidence(plan.label).exception() is not None


@pytest.fixture
def evidence(pytestconfig: pytest.Config, plan: RunPlan) -> Evidence:
    """What was observed of the run."""
    future = pytestconfig.stash[OBSERVATIONS].evidence(plan.label)
    if isinstance(error := future.exception(), Blocked):
        raise Unobserved(error.reason, error.fix)
    return future.result()


@pytest.fixture
def unscanned(request: pytest.FixtureRequest, plan: RunPlan, evidence: Evidence) -> Missed:
    """What kept the scan of the sources from vouching for the test's promise."""
    promise = _promise_of(request.node)
    assert promise, "only a test of one promise can ask what was missed for it"
    return missed_for(promise, plan.mount_plan, evidence.readings)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Puts a test's result in its report, which reaches the controller."""
    if call.when == "call" or (call.when == "setup" and call.excinfo):
        error = call.excinfo.value if call.excinfo else None
        result = _result(item, error)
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


def _result(item: pytest.Item, error: BaseException | None) -> Result:
    label, stash = _parameters(item)["plan"].label, item.config.stash
    verdicts = _verdicts(item.stash.get(_EXPECT, Expect()), error)
    checks = [*item.stash.get(_OF_SUBJECTS, []), *(_check(item, each) for each in verdicts)]
    header = None if stash[_REPORTED][label] else stash[OBSERVATIONS].header(label)
    stash[_REPORTED][label] += 1
    return Result(label, checks, stash[_COLLECTED][label], header)


def _verdicts(said: Expect, error: BaseException | None) -> list[Verdict]:
    if isinstance(error, Unobserved):
        return []
    if isinstance(error, Blocked):
        return [*said.verdicts, blocked(error.reason, fix=error.advice)]
    if error and not isinstance(error, pytest.fail.Exception):
        return [*said.verdicts, blocked(f"the check crashed: {error!r}", fix=REPORT_IT)]
    if not (said.verdicts or said.is_moot):
        return [blocked("the check gave no verdict", fix=REPORT_IT)]
    return said.verdicts


def _check(item: pytest.Item, verdict: Verdict, subject: object = None) -> Check:
    assert isinstance(item, pytest.Function)
    prepared = item.config.stash[OBSERVATIONS].planned[_parameters(item)["plan"].label].prepared
    attempt = subject if isinstance(subject, Attempt) else None
    route = attempt.route if attempt else subject if isinstance(subject, Route) else verdict.route
    promise = verdict.promise or _promise_of(item) or Promise.DESCENDANTS_INHERIT
    name = item.originalname.removeprefix("test_").replace("_", "-")
    parts = (promise, name, route.name if route else "", attempt.name if attempt else verdict.key)
    return Check(
        id=":".join(filter(None, parts)),
        promise=promise,
        route=route.name if route else None,
        family=route.family if route else None,
        status=verdict.status,
        reason=verdict.reason,
        fix=prepared.advise(verdict.fix) if verdict.status is not Status.PASSED else "",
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


def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    """Waits for the sandboxes to go, unless the run was interrupted."""
    if exitstatus != pytest.ExitCode.INTERRUPTED:
        session.config.stash[OBSERVATIONS].finish()
