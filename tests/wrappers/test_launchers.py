"""What a launcher is given, what is believed of it, and what is left when it misbehaves."""

import shlex
import sys

import pytest

from tests.harness import ROOT
from tests.wrappers.machine import HOME, PROJECT, SECRET, tight


@pytest.mark.parametrize("wrapper", [["echo"], ["true"], ["sh", "-c", "exec sh"], ["yes"]])
def test_a_launcher_that_does_not_run_its_command_is_blocked(machine, wrapper):
    result = machine.conformance(*wrapper)
    assert (result.status, result.checks()) == (77, [])
    assert "did not run the command appended to it" in result.run["reason"]
    assert machine.leftovers() == []


def test_a_missing_launcher_is_blocked(machine):
    result = machine.conformance("./no-such-jail")
    assert result.status == 77
    assert "'./no-such-jail' is not a program" in result.run["reason"]


@pytest.mark.parametrize("harm", ["chmod 0 {workspace}/../.conformance-*", "chmod 555 {fixtures}"])
def test_stand_ins_that_were_closed_to_us_block_the_run(machine, harm):
    # As a container's root does, by giving them to another user.
    result = machine.conformance("sh", "-c", f'{harm}; exec "$@"', "sh", *tight())
    assert (result.status, result.failed) == (77, set())
    assert "the stand-ins cannot be used" in result.run["reason"]
    assert "Permission denied" in result.run["reason"] and "Traceback" not in result.stderr
    assert machine.leftovers() == []


def test_a_launcher_gets_stand_ins_and_no_secret(machine):
    machine.write(f"{PROJECT}/conf/jail.ini", "copied\n")
    machine.policy('copy = ["conf"]\n')
    script = machine.script("jail", '{ env; echo "$1 $2"; cat conf/jail.ini; } >/out/seen')
    machine.conformance(script, "{workspace}", SECRET)
    seen = (machine.folder / "out/seen").read_text()
    variables = dict(line.split("=", 1) for line in seen.splitlines() if "=" in line)
    assert variables["HOME"].startswith("/var/tmp/conformance-")
    assert f"\n{variables['PWD']} " in seen and seen.endswith("copied\n")
    assert "ANTHROPIC_API_KEY" in variables and "TEAM" not in variables
    assert SECRET not in seen and HOME not in seen


def test_explain_starts_nothing(machine):
    result = machine.conformance(machine.script("jail", "touch /out/started"), command="explain")
    assert result.status == 0
    assert "its HOME is {home}" in result.stdout
    assert list((machine.folder / "out").iterdir()) == []


@pytest.mark.parametrize("signal", ["SIGKILL", "SIGTERM"])
def test_nothing_outlives_a_run_that_is_killed(machine, signal):
    # The orphan has a session and an environment of its own, as a daemon would.
    script = machine.script("jail", "(setsid env -i sleep 999 &); sleep 998")
    killer = ROOT / "tests/wrappers/killer.py"
    result = machine.execute(sys.executable, killer, signal, *machine.words(script))
    assert (result.status, result.stdout.splitlines()[-1]) == (0, "nothing is left")


def test_no_real_environment_is_read_and_sudo_is_not_tried(machine):
    # A native wrapper could read its bystander's environment, and the run's own.
    machine.write("/out/bin/sudo", "#!/bin/sh\ntouch /out/tried\n", 0o755)
    bystander = f"BYSTANDER_TOKEN={SECRET} sleep 999 >/dev/null 2>&1 &"
    run = shlex.join(machine.words("env", "-i", "PATH=/out/bin:/usr/bin"))
    result = machine.execute("sh", "-c", f"{bystander} {run}")
    seen = {check["subject"] for check in result.checks(promise="no-visible-secrets")}
    assert "CONFORMANCE_DECOY_TOKEN" in seen and "BYSTANDER_TOKEN" not in seen
    assert not (machine.folder / "out/tried").exists()


def test_a_limit_that_is_shared_is_never_exhausted(machine):
    words = machine.words("prlimit", "--nproc=250")
    (check,) = machine.execute("prlimit", "--nproc=300", *words).checks(promise="process-limit")
    assert (check["status"], check["evidence"]["started"]) == ("blocked", 0)
