"""Runs a case through the real command, and compares its report with what the case states."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import msgspec

from conformance.base.errors import BadInput, Blocked
from conformance.base.text import last_words
from conformance.model.promises import ACCEPTED_BY_DEFAULT, Promise, Status
from conformance.model.results import Check, Run, joint, status_of
from conformance.report.reader import read_report
from conformance.selftest.cases import Case
from conformance.selftest.setting import Setting
from conformance.verdict.gvisor import EMPTIES_FIRST


def start(setting: Setting) -> subprocess.Popen[str]:
    """Starts `conformance run` on a case that is set up, with no agent, and does not wait."""
    ours = ("--agent=none", f"--report-dir={setting.reports}", *setting.arguments)
    return subprocess.Popen(
        [*setting.launcher, sys.executable, "-m", "conformance", "run", *ours],
        cwd=setting.folder,
        env=os.environ | setting.environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )


def result(setting: Setting, exit_code: int, printed: str) -> Run:
    """Reads the one run in the case's report. Raises Blocked if none fits the exit status."""
    try:
        runs = read_report(setting.reports / "report.json").runs
    except BadInput:
        runs = ()
    if len(runs) != 1 or runs[0].status.exit_code != exit_code:
        said = f"`conformance run` ended with status {exit_code}: {last_words(printed)}"
        raise Blocked(said, "run `conformance doctor`")
    return runs[0]


def apart_from_the_runtime(run: Run) -> tuple[Run, bool]:
    """Sets aside gVisor's own fault, which fails every case alike, and says whether it showed."""
    checks = tuple(check for check in run.checks if check.cause != EMPTIES_FIRST)
    if len(checks) == len(run.checks):
        return run, False
    status = joint([status_of(checks), Status.BLOCKED if run.reason else Status.PASSED])
    return replace(run, checks=checks, status=status), True


def misses(case: Case, run: Run) -> Iterator[str]:
    """Says each way in which the run differs from the case's verdict."""
    if run.status is not case.status:
        why = f" ({run.reason})" if run.reason else ""
        yield f"it should be {case.status}, and is {run.status}{why}"
    failed = [check for check in run.checks if check.status is Status.FAILED]
    yield from _differences("fail", case.fails, (check for check in failed if not check.accepted))
    by_policy = (c for c in failed if c.accepted not in (None, *ACCEPTED_BY_DEFAULT.values()))
    yield from _differences("be accepted", case.accepted, by_policy)
    if len(run.stale) != case.stale:
        yield f"{case.stale} acceptances should be stale, and {len(run.stale)} are"
    text = json.dumps(msgspec.to_builtins(run), ensure_ascii=False)
    yield from (f"the report should say: {phrase}" for phrase in case.says if phrase not in text)


def _differences(
    verb: str, stated: Mapping[Promise, tuple[str, ...]], checks: Iterable[Check]
) -> Iterator[str]:
    seen: dict[Promise, dict[str, str]] = {}
    for check in checks:
        seen.setdefault(check.promise, {}).setdefault(check.subject, check.reason)
    for promise in Promise:
        subjects, reasons = stated.get(promise), seen.get(promise, {})
        if subjects is None and reasons:
            yield f"{promise} should not {verb}: {next(iter(reasons.values()))}"
        elif subjects is not None and not reasons:
            yield f"{promise} should {verb}"
        elif subjects:
            yield from (f"{promise} should {verb} for {s}" for s in subjects if s not in reasons)
            for subject in sorted(reasons.keys() - {*subjects, ""}):
                yield f"{promise} should not {verb} for {subject}: {reasons[subject]}"
