"""`conformance selftest` counts right verdicts, and is never green for a wrong or missing one."""

import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from conformance import cli
from conformance.base.errors import BadInput
from conformance.commands import selftest
from conformance.model.promises import Promise, Status
from conformance.model.results import Check, Run
from conformance.selftest.cases import Case, load_cases
from conformance.selftest.trial import misses
from tests.harness import conformance, environment

NEVER_STARTED = "privileged-with-the-hosts-processes-and-a-disk"


def test_it_counts_and_says_what_does_not_apply(docker, tmp_path):
    names = ["reference-in-other-words", NEVER_STARTED, "overlay-takes-the-write"]
    result = conformance("selftest", "--engine", "docker", *names, cwd=tmp_path)
    assert result.status == 0
    assert "1 of 1 leaky launches caught" in result.stdout
    assert "1 of 1 sound launches passed" in result.stdout
    assert "does not apply: overlay-takes-the-write needs Podman" in result.stdout
    assert "localhost/conformance-base" in result.stdout
    assert list(tmp_path.iterdir()) == []


def test_a_wrong_verdict_is_named_and_fails(docker, monkeypatch, capsys):
    wrong = Case(name="called-sound", why="", add="--privileged")
    monkeypatch.setattr(selftest, "load_cases", lambda: [wrong])
    assert cli.main(["selftest", "--engine", "docker"]) == 1
    printed = capsys.readouterr().out
    assert "0 of 1 sound launches passed" in printed
    assert "MISSED  docker  called-sound\n  it should be passed, and is failed" in printed


def test_a_case_that_cannot_be_measured_is_blocked(docker, monkeypatch, capsys):
    unread = Case(name="unread", why="", add="--pod=x", fails={Promise.SECCOMP: ()})
    monkeypatch.setattr(selftest, "load_cases", lambda: [unread])
    assert cli.main(["selftest", "--engine", "docker"]) == 77
    assert "BLOCKED  docker  unread" in capsys.readouterr().out


def test_no_case_that_applies_is_blocked(docker, tmp_path):
    result = conformance("selftest", "--engine=docker", "overlay-takes-the-write", cwd=tmp_path)
    assert result.status == 77
    assert "nothing was measured" in result.stdout


def test_no_engine_is_blocked(tmp_path):
    result = conformance("selftest", cwd=tmp_path, env={"PATH": str(tmp_path)})
    assert result.status == 77
    assert "podman is not installed" in result.stdout


def test_an_interrupted_selftest_leaves_no_files(docker, tmp_path):
    with subprocess.Popen(
        [
            sys.executable,
            "-m",
            "conformance",
            "selftest",
            "--engine=docker",
            "namespaces",
            "network",
        ],
        env=environment(TMPDIR=str(tmp_path)),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        next(line for line in process.stderr if line.startswith("[1/"))
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert process.returncode == 77
    assert list(tmp_path.glob("selftest-*")) == []


def test_a_misspelt_name_is_bad_usage(tmp_path):
    result = conformance("selftest", "sokets", cwd=tmp_path)
    assert result.status == 2
    assert "did you mean 'sockets'?" in result.stderr


def test_the_list_needs_no_engine(tmp_path):
    result = conformance("selftest", "--list", "sockets", cwd=tmp_path, env={"PATH": ""})
    assert result.status == 0
    assert "sockets-mounted-by-name  fails no-host-sockets" in result.stdout
    assert "no-workspace" not in result.stdout


@pytest.mark.parametrize("line", ["fail.seccomp = []", "fails.secomp = []", "add = 1", "add = "])
def test_a_slip_in_a_case_is_bad_input(tmp_path, line):
    (tmp_path / "topic.toml").write_text(f'[[case]]\nname = "a"\nwhy = "b"\n{line}\n')
    with pytest.raises(BadInput, match=r"topic\.toml"):
        load_cases(tmp_path)


CACHE = Check(id="", promise=Promise.NARROW_MOUNTS, status=Status.FAILED, subject="/a", reason="rw")


@pytest.mark.parametrize(
    ("checks", "missed"),
    [
        ([CACHE], []),
        ([], ["narrow-mounts should fail"]),
        (
            [replace(CACHE, subject="/b")],
            ["narrow-mounts should fail for /a", "narrow-mounts should not fail for /b: rw"],
        ),
        ([CACHE, replace(CACHE, promise=Promise.SECCOMP)], ["seccomp should not fail: rw"]),
        (
            [replace(CACHE, accepted="a cache")],
            ["narrow-mounts should fail", "narrow-mounts should not be accepted: rw"],
        ),
    ],
)
def test_a_run_must_fail_exactly_what_its_case_states(checks, missed):
    case = Case(name="a", why="", fails={Promise.NARROW_MOUNTS: ("/a",)})
    run = Run(engine="docker", image="", status=Status.FAILED, checks=tuple(checks))
    assert list(misses(case, run)) == missed
