"""What a person sees while a run goes on, and at its end."""

import io
import re
import sys
from dataclasses import replace
from pathlib import Path

import pexpect
import pytest

from conformance.base.progress import Progress
from conformance.model.promises import Promise, Status
from conformance.report import terminal, unfinished
from tests.harness import ROOT, environment
from tests.reports import samples


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(report, kind=io.StringIO):
    file = kind()
    terminal.show(report, Path("reports"), file)
    return file.getvalue()


def headings(text):
    return re.findall(r"^(?:FAILED|BLOCKED)  (?:docker|podman).*", text, re.MULTILINE)


@pytest.fixture(autouse=True)
def ordinary_terminal(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "60")


def test_one_entry_for_each_cause_failed_first_and_host_access_before_hardening():
    text = shown(samples.failing())
    assert headings(text) == [
        "FAILED  docker, podman  read-only-mounts  via pi.child and 6 other routes",
        "FAILED  docker  non-root",
        "BLOCKED  docker  no-host-sockets",
    ]
    assert (
        "  /fixtures/sentinel changed on the host (content, ctime)\n"
        '  attempt  write "../fixtures/sentinel" from /workspace\n'
        "  cause    /fixtures is mounted rw\n"
        "  fix      mount it read-only: -v ./fixtures:/fixtures:ro\n"
    ) in text


def test_two_causes_of_one_promise_are_two_entries_and_one_mishap_is_one():
    mounts = [replace(samples.ROOT, id=cause, cause=cause) for cause in ("first", "second")]
    died = [replace(samples.UNREAD, id=promise, promise=promise) for promise in Promise]
    text = shown(samples.report(Status.FAILED, samples.run(Status.FAILED, mounts + died)))
    assert [line.split()[0] for line in headings(text)] == ["FAILED", "FAILED", "BLOCKED"]


def test_a_fix_or_a_line_for_one_engine_says_which():
    runs = [
        samples.run(Status.FAILED, [replace(samples.ROOT, fix=fix)], engine, corrected=fix)
        for engine, fix in (("docker", "this"), ("podman", "that"))
    ]
    text = shown(samples.report(Status.FAILED, *runs))
    assert "  fix      docker: this\n  fix      podman: that\n" in text
    assert "Corrected launch for podman, to paste:\nthat\n" in text


def test_the_table_counts_each_family_and_the_readings():
    lines = [re.split(r" {2,}", line.strip()) for line in shown(samples.failing()).splitlines()]
    at = lines.index(["file-tool", "shell", "pty", "subprocess", "child-agent", "readings"])
    assert lines[at + 1] == ["docker", *["2 failed"] * 2, *["1 failed"] * 3, "1/3 failed"]
    assert lines[at + 2][0] == "podman"


@pytest.mark.parametrize(
    "expected",
    [
        "pi 0.9.1: write, edit, bash, child",
        "pi.job",
        "grep",
        "2,500 bytes",
        "accepted  no-network: the agent calls its model",
        "stale     docker: narrow-mounts at /cache",
        "stopped after 2,000 files",
        "--name was left out",
        "podman  failed   7 failed, 1 accepted",
        "reports/report.html",
    ],
)
def test_it_is_said_once(expected):
    assert shown(samples.failing()).count(expected) == 1


def test_a_run_that_never_started_says_why_and_what_to_do():
    assert "BLOCKED  podman\n  podman is not installed\n  fix      apt-get install podman" in shown(
        samples.no_engine()
    )
    assert "BLOCKED  this run did not finish" in shown(unfinished.REPORT)


def test_a_run_that_stopped_early_does_not_look_complete():
    stopped = samples.run(Status.BLOCKED, [samples.check()], reason="the shell ended")
    assert "blocked  1 passed; incomplete" in shown(samples.report(Status.BLOCKED, stopped))


def test_each_image_has_its_own_verdict():
    bad = samples.run(Status.FAILED, [samples.ROOT], image="other:2")
    text = shown(samples.report(Status.FAILED, samples.run(), bad))
    assert re.search(r"docker \(agent:1\) +passed.*\ndocker \(other:2\) +failed", text)


def test_a_narrow_terminal_never_breaks_the_line_to_paste():
    assert f"\n{samples.CORRECTED}\n" in shown(samples.failing(), Terminal)


def test_colour_is_for_terminals_that_want_it(monkeypatch):
    assert "\x1b[" in shown(samples.failing(), Terminal)
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b" not in shown(samples.failing())
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in shown(samples.failing(), Terminal)


@pytest.mark.parametrize("kind", [io.StringIO, Terminal])
def test_hostile_text_neither_acts_nor_poses_as_a_verdict(kind):
    text = re.sub(r"\x1b\[[\d;]*m", "", shown(samples.hostile(), kind))
    assert not re.search("[\x00-\x09\x0b-\x1f\x9b\u202e\udc80]", text)
    assert "[red]r[/red]" in text
    assert not re.search(r"^\s*PASSED", text, re.MULTILINE)


def test_a_stream_that_takes_only_ascii_still_gets_the_report():
    file = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    terminal.show(samples.passing(image="café"), None, file)
    assert file.buffer.getvalue().startswith(rb"caf\xe9")


def test_progress_is_plain_lines_when_piped(capsys):
    progress = Progress("docker")
    progress("starting")
    progress("asking\x1b[2J\npi")
    progress.close()
    assert tuple(capsys.readouterr()) == ("", "docker: starting\ndocker: asking\\x1b[2J pi\n")


def test_progress_rewrites_one_line_on_a_terminal_and_clears_it():
    code = (
        "from conformance.base.progress import *; p = Progress('d'); p('x'*99); p('b'); p.close()"
    )
    child = pexpect.spawn(
        sys.executable, ["-c", code], cwd=ROOT, env=environment(), dimensions=(24, 20), timeout=120
    )
    frames = [frame for frame in child.read().decode().split("\r") if frame]
    child.close()
    assert frames == ["d: " + "x" * 16, "d: b".ljust(19), " " * 19]
