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
from conformance.report import terminal, unfinished, wording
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


def failing_with(*checks, **fields):
    return samples.report(Status.FAILED, samples.run(Status.FAILED, checks, **fields))


def failure(promise, reason, **fields):
    return samples.check(reason, Status.FAILED, promise, reason=reason, **fields)


def test_two_causes_with_two_fixes_are_two_entries_and_one_mishap_is_one():
    mounts = [replace(samples.ROOT, id=each, cause=each, fix=each) for each in ("first", "second")]
    died = [replace(samples.UNREAD, id=promise, promise=promise) for promise in Promise]
    other = replace(samples.UNREAD, reason="another mishap with the same fix")
    text = shown(failing_with(*mounts, *died, other))
    assert [line.split()[0] for line in headings(text)] == ["FAILED"] * 2 + ["BLOCKED"] * 2


def test_a_cause_or_a_fix_ties_failures_of_several_promises_into_one_entry():
    text = shown(
        failing_with(
            failure(Promise.READ_ONLY_ROOT, "/ took a write", fix="bind less"),
            failure(Promise.HOST_PATHS_ABSENT, "a decoy was read", cause="/ is bound", fix="hide"),
            failure(Promise.NARROW_MOUNTS, "/ is too wide", cause="/ is bound", fix="bind less"),
        )
    )
    assert "Hardening" not in text
    assert (
        "FAILED  docker  narrow-mounts, host-paths-absent, read-only-root\n"
        "  / is too wide\n  a decoy was read\n  / took a write\n"
        "  cause    / is bound\n"
        "  fix      bind less\n  fix      hide\n"
        "  manual   docs/promises.md#narrow-mounts, docs/promises.md#host-paths-absent, "
    ) in text


def test_a_long_entry_shows_each_promise_and_counts_what_it_leaves_out():
    sockets = [failure(Promise.NO_HOST_SOCKETS, f"socket {n}", fix="bind less") for n in range(9)]
    text = shown(failing_with(*sockets, failure(Promise.NARROW_MOUNTS, "wide", fix="bind less")))
    assert "  socket 2\n  wide\n  and 6 more, in the full report\n" in text


def test_an_entry_names_the_lines_that_cause_it():
    places = [("compose.yaml", 12), ("compose.yaml", 12), ("extra.yaml", None)]
    checks = [replace(samples.ROOT, file=file, line=line) for file, line in places]
    assert "  in       compose.yaml:12, extra.yaml\n" in shown(failing_with(*checks))


@pytest.mark.parametrize(
    ("report", "points"),
    [
        (samples.failing(), True),
        (failing_with(samples.ROOT, form="wrapper"), False),
        (samples.passing(), False),
        (samples.no_engine(), False),
    ],
)
def test_only_a_failure_that_fix_can_work_on_ends_with_its_command(report, points):
    file = io.StringIO()
    terminal.show(report, Path("reports"), file, fix_command="conformance fix agent:1")
    assert file.getvalue().endswith("\nconformance fix agent:1\n") == points


def test_each_comment_before_a_suggested_line_keeps_its_own_line():
    line = "# first\n# second\ndocker run \\\n  agent:1"
    assert f"\n{line}\n" in shown(failing_with(samples.ROOT, corrected=line))


def test_a_fix_or_a_line_for_one_engine_says_which():
    runs = [
        samples.run(Status.FAILED, [replace(samples.ROOT, fix=fix)], engine, corrected=fix)
        for engine, fix in (("docker", "this"), ("podman", "that"))
    ]
    text = shown(samples.report(Status.FAILED, *runs))
    assert "  fix      docker: this\n  fix      podman: that\n" in text
    assert f"Suggested launch for podman.  {wording.SUGGESTION}\nthat\n" in text


def test_the_table_counts_each_family_and_the_other_checks():
    lines = [re.split(r" {2,}", line.strip()) for line in shown(samples.failing()).splitlines()]
    at = lines.index(["file-tool", "shell", "pty", "subprocess", "child-agent", "other checks"])
    assert lines[at + 1] == ["docker", *["2 failed"] * 2, *["1 failed"] * 3, "1/3 failed"]
    assert lines[at + 2][0] == "podman"


@pytest.mark.parametrize(
    "expected",
    [
        "pi 0.9.1: write, edit, bash, child",
        "pi.job",
        "grep",
        "2,500 bytes",
        "accepted      no-network: the agent calls its model",
        "policy        docker: narrow-mounts at /cache",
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
    assert "so this is not a pass.\n  this run did not finish" in shown(unfinished.REPORT)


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
