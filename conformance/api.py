"""The Python API. The names in `__all__` are a promise; the rest of the package is not."""

import argparse
import io
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NoReturn

from conformance.backends.sweep import scratch_space
from conformance.backends.table import BACKENDS
from conformance.base.errors import BadInput, Blocked
from conformance.cli import BAD_INPUT, split_line
from conformance.commands.launch_options import add_launch_options, requested
from conformance.model.launch import Form
from conformance.model.layout import Place
from conformance.model.promises import Promise, Status
from conformance.model.results import Check, Report, Run
from conformance.model.run_plan import Request
from conformance.report import terminal
from conformance.report.reader import read_report
from conformance.report.refusal import withdraw_reports
from conformance.run.planning import launches_of
from conformance.sandbox.backend import Purpose
from conformance.sandbox.shell import Output, Shell
from conformance.stand_ins import watch

__all__ = [
    "BadInput",
    "Blocked",
    "Check",
    "Output",
    "Promise",
    "Report",
    "Run",
    "Sandbox",
    "Status",
    "assert_passed",
    "gate",
    "open_sandbox",
    "read_report",
]

Word = str | os.PathLike[str]


def gate(*arguments: Word) -> Report:
    """Runs `conformance run` with these arguments, and gives its report, whatever the verdict."""
    words = [os.fspath(each) for each in arguments]
    try:
        options = _parse(words)
    except BadInput:
        withdraw_reports("run", *split_line(words))
        raise
    # A process of its own keeps the suite's pytest apart from the caller's.
    done = subprocess.run(
        [sys.executable, "-P", "-m", "conformance", "run", *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    said = done.stderr.strip()[-2000:]
    if done.returncode == BAD_INPUT:
        raise BadInput(said.rpartition("conformance: ")[2])
    report = read_report(options.report_dir) if done.stdout else None
    if report is None or report.status.exit_code != done.returncode:
        raise Blocked(f"the run gave no report of its own: {said}", "run `conformance run` by hand")
    return report


def assert_passed(report: Report) -> None:
    """Raises AssertionError, with each cause and fix, unless the report passed."""
    __tracebackhide__ = True
    if report.status is not Status.PASSED:
        text = io.StringIO()
        terminal.show(report, None, text)
        raise AssertionError(f"the boundary's verdict is {report.status}\n{text.getvalue()}")


class Sandbox:
    """A launch that runs on stand-ins, with no network. `open_sandbox` makes one."""

    def __init__(self, engine: str, shell: Shell, workspace: Place | None) -> None:
        self.engine = engine
        #: The workspace's path inside.
        self.workspace = workspace.inside if workspace else None
        self._shell = shell
        self._workspace = workspace

    def run(self, command: str, timeout: float = 30) -> Output:
        """Runs a shell command inside. Raises Blocked if it cannot be run, not if it fails."""
        done = self._shell.run(command, timeout)
        return replace(done, text=_readable(done.text))

    def on_host(self, path: str) -> str | None:
        """Reads a workspace file as the host sees it, or gives None. Follows no link."""
        relative = PurePosixPath(path)
        if relative.is_absolute() or ".." in relative.parts:
            raise BadInput(f"{path}: give a path in the workspace, relative to it")
        if self._workspace is None:
            raise Blocked("the launch has no workspace", "name one in the policy")
        file = self._workspace.host / relative
        return _readable(watch.read(file)) if watch.snapshot(file.parent, file.name) else None


def _readable(text: str) -> str:
    """With U+FFFD for each byte that is not UTF-8, so that a caller can print it."""
    return os.fsencode(text).decode(errors="replace")


@contextmanager
def open_sandbox(*arguments: Word) -> Iterator[Sandbox]:
    """Starts one launch, named as for `conformance run`, on one engine."""
    with requested(_parse([os.fspath(each) for each in arguments])) as request:
        wrapped = request.launch is not None and request.launch.form is Form.WRAPPER
        if wrapped or len(request.engines) > 1 or len(request.images) > 1:
            raise BadInput(
                "a sandbox is one container: give one image and one engine, and no wrapper"
            )
        with _started(request.on(request.engines[0])) as sandbox:
            yield sandbox


@contextmanager
def _started(request: Request) -> Iterator[Sandbox]:
    backend = BACKENDS[request.engines[0]]
    engine = backend.engine(request)
    with scratch_space() as scratch:
        (launch,) = launches_of(request, engine)
        prepared = backend.prepare(engine, launch, request, scratch, lambda stage: None)
        if prepared.unstartable:
            raise Blocked(prepared.unstartable.reason, prepared.unstartable.fix)
        with prepared.start(Purpose.ALONE) as started:
            yield Sandbox(engine.name, started.shell, started.layout.workspace)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(message)


def _parse(words: Sequence[str]) -> argparse.Namespace:
    ours, line = split_line(words)
    parser = _Parser(add_help=False, allow_abbrev=False)
    add_launch_options(parser)
    return parser.parse_intermixed_args(ours, argparse.Namespace(line=line))
