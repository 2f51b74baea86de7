"""A command whose output has nowhere to go still does its work, and exits with a status of ours."""

import os
import subprocess
import sys

import pytest

from conformance.images import ensure_base
from conformance.report import folder
from conformance.report.reader import read_report
from tests.harness import environment, hardened
from tests.reports import samples

#: For a shell, in which descriptor 0 starts as a pipe that nobody reads.
DEAD_ENDS = {"Broken pipe": "&0", "Bad file descriptor": "&-", "No space left": "/dev/full"}


def conformance(words, redirection, cwd):
    reading, writing = os.pipe()
    os.close(reading)
    command = ["sh", "-c", f'exec "$@" {redirection} </dev/null', "sh", sys.executable, "-P"]
    with open(writing, "wb") as pipe:
        return subprocess.run(
            [*command, "-m", "conformance", *words],
            cwd=cwd,
            env=environment(PYTHONUNBUFFERED=""),
            stdin=pipe,
            capture_output=True,
            text=True,
        )


@pytest.fixture
def parts(tmp_path):
    folder.write(samples.passing(), tmp_path / "green")
    folder.write(samples.failing(), tmp_path / "red")
    return tmp_path


@pytest.mark.parametrize("cause", DEAD_ENDS)
@pytest.mark.parametrize(
    ("line", "statuses"),
    [
        ("--version", {77}),
        ("run --help", {77}),
        ("explain --json --wrapper -- true", {77}),
        ("doctor --engine docker", {77}),
        ("selftest --list", {77}),
        ("inside", {1, 77}),
        ("inside --script", {77}),
        ("diff green red", {1}),
        ("merge green", {0}),
        ("merge red", {1}),
    ],
)
def test_lost_output_is_said_and_is_a_success_only_with_reports(parts, cause, line, statuses):
    done = conformance(line.split(), f">{DEAD_ENDS[cause]}", parts)
    assert done.returncode in statuses
    assert done.stderr.startswith(f"conformance: standard output cannot be written: {cause}")
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize("end", DEAD_ENDS.values())
@pytest.mark.parametrize("both", [False, True])
@pytest.mark.parametrize(("line", "status"), [("run --oops", 2), ("merge", 2), ("merge red", 1)])
def test_a_lost_message_changes_no_status(parts, end, both, line, status):
    done = conformance(line.split(), f"2>{end}" + f" >{end}" * both, parts)
    assert done.returncode == status
    assert "conformance: " not in done.stdout


@pytest.mark.parametrize(
    ("end", "others"), [("&0", []), ("/dev/full", []), ("&-", ["--engine=podman"])]
)
def test_a_run_with_no_output_writes_its_reports(docker, podman, tmp_path, end, others):
    ensure_base(podman)
    line = [*hardened("docker", tmp_path, fixtures="rw"), "--network=none", ensure_base(docker)]
    words = ["run", "--agent=none", "--engine=docker", *others, "--", *line]
    assert conformance(words, f">{end} 2>{end}", tmp_path).returncode == 1
    runs = read_report(tmp_path / "reports").runs
    assert [(run.status, run.reason) for run in runs] == [("failed", "")] * (1 + len(others))
