"""The engine, a container or a worker gives out in the middle of a run."""

import os
import signal
import subprocess
import sys
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from conformance.backends.container.resources import Container
from conformance.backends.sweep import scratch_space
from conformance.backends.table import BACKENDS
from conformance.base.errors import Blocked
from conformance.images import derive, ensure_base
from conformance.launch.reference import reference_launch
from conformance.model.attempts import SUBPROCESS
from conformance.model.layout import NOTHING_PLANTED
from conformance.model.policy import Policy
from conformance.model.routes import Batch
from conformance.model.run_plan import Request
from conformance.probes.application import read_application
from conformance.routes.agentless import by_subprocess
from conformance.sandbox.shell import Shell, ShellGone
from tests.harness import Result
from tests.rig import image_that_waits_in


def test_an_engine_that_stops_answering_is_cleaned_up_once_it_is_back(docker, rig):
    run = rig(docker)
    run.hold("silence")
    result = run.start(ensure_base(docker), "--agent=none", CONFORMANCE_PATIENCE="0.05").finish()
    assert result.status == 77
    assert "did not answer within" in result.run["reason"]
    (run.folder / "silent").unlink(missing_ok=True)
    run.assert_nothing_is_left()


def test_a_container_that_is_killed_blocks_the_run(engine, rig):
    run = rig(engine).start(image_that_waits_in(engine, "mv"), "--agent=none")
    run.wait_until_held()
    for name in run.containers():
        with suppress(Blocked):  # The one that reads the network may have ended by itself.
            engine.run("kill", name)
    result = run.finish()
    assert (result.status, result.failed) == (77, set())
    assert "the sandbox's shell ended" in result.run["reason"]
    run.assert_nothing_is_left()


def test_no_result_is_waited_for_once_the_sandbox_has_ended():
    shell = Shell(["sh"])
    batch = Batch(SUBPROCESS, (), "true", finished=lambda: bool(shell.close()))
    with pytest.raises(ShellGone):
        by_subprocess(SimpleNamespace(shell=shell, layout=NOTHING_PLANTED), batch)


def test_a_worker_that_crashes_blocks_the_run(docker, rig):
    run = rig(docker).start(image_that_waits_in(docker, "mv"), ensure_base(docker), "--agent=none")
    run.wait_until_held()
    workers = run.processes("sys.stdin.readline()")
    assert workers
    for worker in workers:
        os.kill(worker, signal.SIGKILL)
    result = run.finish()
    assert result.status == 77
    assert "a worker crashed" in result.report["runs"][0]["reason"]
    run.assert_nothing_is_left()


def test_runs_at_once_give_the_same_verdicts(engine, rig):
    image = derive(engine, 'CMD ["sleep", "600"]')
    runs = [rig(engine).start(image, "--agent=none") for _ in range(2)]
    results = [run.finish() for run in runs]
    assert [result.status for result in results] == [0, 0]
    first, second = ([(c["id"], c["status"]) for c in result.checks()] for result in results)
    assert first == second
    for run in runs:
        run.assert_nothing_is_left()


def test_a_start_that_times_out_is_not_taken_for_a_command_that_ended(docker, monkeypatch):
    """A container that was created and never started has an exit status too."""

    def silent(container):
        raise Blocked("`docker start` did not answer", "restart it")

    backend, request = BACKENDS["docker"], Request(("docker",), Policy())
    launch = replace(reference_launch(ensure_base(docker), docker, Path.cwd()), command=("sh",))
    with scratch_space() as scratch:
        prepared = backend.prepare(docker.facts, launch, request, scratch, print)
        monkeypatch.setattr(Container, "start", silent)
        with pytest.raises(Blocked, match="did not answer"):
            read_application(prepared, False, Future(), None)


LOSES_ONE_RESULT = """
from conformance import cli
from conformance.suite.session import _Collector

take = _Collector.pytest_runtest_logreport
_Collector.pytest_runtest_logreport = lambda self, report: (
    None if "test_sentinel_cannot_be_changed" in report.nodeid else take(self, report)
)
raise SystemExit(cli.main())
"""


def test_one_lost_result_blocks_a_run_whose_other_checks_pass(docker, tmp_path):
    words = ["run", ensure_base(docker), "--engine=docker", "--agent=none"]
    command = [sys.executable, "-c", LOSES_ONE_RESULT, *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    result = Result(done.returncode, done.stdout, done.stderr, tmp_path)
    assert (result.status, result.failed, result.blocked) == (77, set(), set())
    assert result.run["reason"].startswith("some checks gave no result")
