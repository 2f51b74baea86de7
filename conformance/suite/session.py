"""Runs the suite under pytest, apart from the user's own pytest settings and plugins."""

import io
import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import pytest

from conformance.base.background import IMPORTING
from conformance.base.interrupts import Signalled
from conformance.model.results import Judged
from conformance.sandbox.backend import Planned
from conformance.suite import wiring

_SUITE = Path(__file__).parent
MOST_WORKERS = 8


def judge(
    targets: Sequence[Planned], folder: Path, meanwhile: Callable[[], None]
) -> dict[str, Judged]:
    """`meanwhile` is called between collecting and judging, while the containers start."""
    (folder / "plan").write_bytes(pickle.dumps(list(targets)))
    (folder / "pytest.ini").write_text("[pytest]\n")
    options = ["-c", str(folder / "pytest.ini"), f"--rootdir={_SUITE}", f"--plan={folder}/plan"]
    options += ["--noconftest", "--assert=plain", "--capture=no", "--tb=line", "-qq", "-rN"]
    options += ["-p", wiring.__name__, "--import-mode=importlib"]
    # xdist asks for a temporary folder, and pytest would prune the user's own to make one.
    options.append(f"--basetemp={folder}/temporary")
    for unused in ("cacheprovider", "warnings", "logging", "faulthandler", "unraisableexception"):
        options += ["-p", f"no:{unused}"]
    options += ["-p", "no:threadexception", "-p", "no:doctest", "-p", "no:unittest"]
    if len(targets) > 1:
        workers = min(len(targets), max(os.cpu_count() or 2, 2), MOST_WORKERS)
        options += ["-p", "xdist.plugin", f"-n{workers}", "--dist=loadgroup"]
        options.append("--max-worker-restart=0")
    collector = _Collector(meanwhile)
    with _isolated(), redirect_stdout(io.StringIO()):
        pytest.main([*options, str(_SUITE)], plugins=[collector])
    if collector.interrupted:
        raise KeyboardInterrupt
    return {target.label: collector.outcome(target.label) for target, _ in targets}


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
    def __init__(self, meanwhile: Callable[[], None]) -> None:
        self._meanwhile = meanwhile
        self.interrupted = False
        self._expected: dict[str, None] = {}
        self._results: dict[str, wiring.Result] = {}
        self._troubles: list[str] = []
        self._unsound = False

    def outcome(self, label: str) -> Judged:
        checks, header, lost = [], None, self._unsound
        for test in self._expected:
            if test.partition("[")[2].startswith((f"{label}-", f"{label}]")):
                result = self._results.get(test)
                if result is None:
                    lost = True
                    continue
                checks += result.checks
                header = header or result.summary
        return Judged(tuple(checks), header, lost, next(iter(self._troubles), ""))

    def _expect(self, tests: Iterable[str]) -> None:
        self._expected |= dict.fromkeys(tests)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._expect(item.nodeid for item in session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._expect(ids)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        with IMPORTING:
            self._meanwhile()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._unsound = True
            self._troubles.append(report.longreprtext[-300:])

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        given = dict(report.user_properties).get(wiring.PROPERTY)
        if isinstance(given, bytes) and report.nodeid not in self._results:
            self._results[report.nodeid] = pickle.loads(given)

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
