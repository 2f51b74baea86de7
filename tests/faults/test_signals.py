"""A run that is stopped is never green, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from conformance.base.interrupts import interruptible
from conformance.images import ensure_base
from tests.harness import environment, hardened
from tests.rig import image_that_waits_in

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]


def stop(run, number):
    run.wait_until_held()
    os.killpg(run.process.pid, number)
    result = run.finish()
    assert result.status == (-number if number == signal.SIGKILL else 77)
    assert result.report["status"] == "blocked"
    assert "Traceback" not in result.stdout
    run.assert_nothing_is_left()


@pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)
@pytest.mark.parametrize("stage", ["info", "create", "attempts", "agent", "rm"])
def test_a_signal_at_each_stage(stage, number, docker, rig):
    run = rig(docker)
    run.hold(stage)
    programs = {"attempts": "mv", "agent": "pi"}
    image = (
        image_that_waits_in(docker, programs[stage]) if stage in programs else ensure_base(docker)
    )
    agent = "--agent=pi" if stage == "agent" else "--agent=none"
    stop(
        run.start(agent, "--", *hardened("docker", run.folder), "-v", "cache:/cache", image), number
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda number: number.name)
def test_a_signal_on_podman(number, podman, rig):
    stop(rig(podman).start(image_that_waits_in(podman, "mv"), "--agent=none"), number)


def test_a_signal_while_workers_run(docker, rig):
    images = [image_that_waits_in(docker, "mv"), ensure_base(docker)]
    stop(rig(docker).start(*images, "--agent=none"), signal.SIGTERM)


def test_the_next_run_sweeps_a_dead_run_and_spares_a_live_one(docker, rig):
    image = image_that_waits_in(docker, "mv")
    dead = rig(docker).start(image, "--agent=none")
    dead.wait_until_held()
    (grave,) = dead.temporary.glob("conformance-*")
    for watchdog in dead.processes("conformance.backends.sweep"):
        os.kill(watchdog, signal.SIGKILL)
    os.killpg(dead.process.pid, signal.SIGKILL)
    dead.finish()
    assert dead.containers("--all")
    for mark in grave.rglob("held"):
        mark.unlink()

    live = rig(docker, dead.temporary).start(image, "--agent=none")
    live.wait_until_held()
    assert (
        rig(docker, dead.temporary).start(ensure_base(docker), "--agent=none").finish().status == 0
    )
    assert live.containers()
    live.let_go()
    assert live.finish().status == 0
    for run in (dead, live):
        run.assert_nothing_is_left()


def test_a_signal_while_generated_code_runs_keeps_the_exit_status(tmp_path):
    """Defining a dataclass runs such code, so any import can be caught in it."""
    (tmp_path / "stopped.py").write_text(
        "import signal\n"
        "from conformance import cli\n"
        "from conformance.base import interrupts\n"
        "cli._run = lambda *_: exec('signal.raise_signal(signal.SIGTERM)')\n"
        "with interrupts.interruptible():\n"
        "    raise SystemExit(cli.main(['run']))\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "stopped"],
        cwd=tmp_path,
        env=environment(),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (77, "conformance: interrupted\n")


def test_a_signal_that_a_library_swallows_still_ends_the_run():
    with pytest.raises(KeyboardInterrupt), interruptible(), suppress(BaseException):
        signal.raise_signal(signal.SIGTERM)
