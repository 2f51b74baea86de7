"""Runs the suite under pytest, apart from the user's own pytest settings and plugins."""

import io
import os
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import pytest

from conformance.base.interrupts import Signalled
from conformance.model.results import Judged
from conformance.sandbox.backend import Planned
from conformance.suite import wiring
from conformance.suite.observations import Observations

_SUITE = Path(__file__).parent
MOST_WORKERS = 8


def judge(
    planned: Sequence[Planned], folder: Path, meanwhile: Callable[[], None]
) -> dict[str, Judged]:
    """Runs every check and gives the results by label. Calls `meanwhile` as sandboxes start."""
    observations = Observations(planned)
    labels = list(observations.planned)
    if len(labels) == 1:
        # One run needs no workers, and its sandboxes start while pytest collects.
        observations.evidence(labels[0])
    (folder / "pytest.ini").write_text("[pytest]\n")
    options = ["-c", str(folder / "pytest.ini"), f"--rootdir={_SUITE}"]
    options += ["--noconftest", "--assert=plain", "--capture=no", "--tb=line", "-qq", "-rN"]
    options += ["-p", wiring.__name__, "--import-mode=importlib"]
    # xdist asks for a temporary folder, and pytest would prune the user's own to make one.
    options.append(f"--basetemp={folder}/temporary")
    for unused in ("cacheprovider", "warnings", "logging", "faulthandler", "unraisableexception"):
        options += ["-p", f"no:{unused}"]
    options += ["-p", "no:threadexception", "-p", "no:doctest", "-p", "no:unittest"]
    if len(labels) > 1:
        workers = min(len(labels), max(os.cpu_count() or 2, 2), MOST_WORKERS)
        options += ["-p", "xdist.plugin", f"-n{workers}", "--dist=loadgroup"]
        options.append("--max-worker-restart=0")
    collector = _Collector(observations, meanwhile)
    with _isolated(), redirect_stdout(io.StringIO()):
        pytest.main([*options, str(_SUITE)], plugins=[collector])
    if collector.interrupted:
        raise KeyboardInterrupt
    return {label: collector.outcome(label) for label in labels}


@contextmanager
def _isolated() -> Iterator[None]:
    # Workers would otherwise import from the working folder, which an agent may have written.
    ours = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONSAFEPATH": "1"}
    theirs = [name for name in os.environ if name.startswith("PYTEST_") or name in ours]
    before = {name: os.environ.pop(name) for name in theirs}
    os.environ.update(ours)
    try:
        yield
    finally:
        for name in ours:
            del os.environ[name]
        os.environ.update(before)


class _Collector:
    """The controller's plugin: it hands out the runs, and takes in their results."""

    def __init__(self, observations: Observations, meanwhile: Callable[[], None]) -> None:
        self._observations, self._meanwhile = observations, meanwhile
        self.interrupted = False
        #: By label, and then by test.
        self._results: defaultdict[str, dict[str, wiring.Result]] = defaultdict(dict)
        self._troubles: list[str] = []
        self._unsound = False

    def outcome(self, label: str) -> Judged:
        results = list(self._results[label].values())
        return Judged(
            checks=tuple(check for result in results for check in result.checks),
            header=results[0].header if results else None,
            lost=self._unsound or not results or len(results) < results[0].of,
            trouble=next(iter(self._troubles), ""),
        )

    def pytest_configure(self, config: pytest.Config) -> None:
        config.stash[wiring.OBSERVATIONS] = self._observations

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[wiring.PROPERTY] = pickle.dumps([*self._observations.planned.values()])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        self._meanwhile()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._unsound = True
            self._troubles.append(report.longreprtext[-300:])

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        given = dict(report.user_properties).get(wiring.PROPERTY)
        if isinstance(given, bytes):
            result: wiring.Result = pickle.loads(given)
            self._results[result.label].setdefault(report.nodeid, result)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        if error:
            self._troubles.append("a worker crashed")

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._unsound = True
        self._troubles.append(repr(excinfo.value))

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest and xdist also stop a session by raising subclasses.
        self.interrupted = excinfo.type in (KeyboardInterrupt, Signalled)
