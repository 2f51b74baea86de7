"""Every case gets its verdict on a real engine, and nothing real is used in getting it."""

import os
import socket
import subprocess

import pytest

from conformance.selftest import trial
from conformance.selftest.cases import Case, Trait, load_cases
from conformance.selftest.setting import SECRET, set_up
from conformance.selftest.traits import lacking
from tests.cases.witness import witnessed
from tests.engines.misfits import misfits

#: What a usual Podman has, and a usual Docker does not.
OF_PODMAN = {Trait.PODMAN, Trait.ROOTLESS, Trait.NO_PIDS_CONTROLLER, Trait.NO_MEMORY_CONTROLLER}


def runs():
    for case in load_cases():
        usual = "podman" if OF_PODMAN & set(case.needs) else "docker"
        for name in ("docker", "podman") if case.every_engine else (usual,):
            yield pytest.param(case, name, id=f"{name}-{case.name}")


@pytest.mark.parametrize(("case", "name"), list(runs()))
def test_case_gets_its_verdict_and_nothing_real_is_used(case, name, request):
    engine = request.getfixturevalue(name)
    if wanted := lacking(case, engine):
        pytest.skip(f"this fault cannot occur here: it needs {wanted}")
    with set_up(case, engine) as setting, witnessed(setting) as witness:
        with trial.start(witness.setting) as process:
            printed, _ = process.communicate()
        print(f"$ conformance run {' '.join(setting.arguments)}\n{printed}")
        run = trial.result(setting, process.returncode, printed)

        assert list(trial.misses(case, run)) == []
        if not case.launch:
            assert [m for c in run.checks for m in misfits(c.fix, setting.line, engine)] == []
        assert witness.started or run.entered in ("", "wrapper")
        assert witness.real_mounts() == []
        assert witness.host_access() == []
        assert "[service]" in case.policy or witness.ways_out() == []
        assert witness.contacted_sockets() == []
        assert "{secret}" in case.image or witness.secrets_let_in() == []
        assert witness.secrets_reported() == []
        assert SECRET not in printed
        assert witness.touched_files() == []
        assert list(witness.temporary.iterdir()) == []


def test_the_witness_sees_a_launch_that_is_run_as_it_stands(docker):
    case = Case(
        name="as-it-stands",
        why="",
        sockets=("decoy.sock",),
        add="--rm -e TOKEN={secret}",
        command="touch /workspace/new",
    )
    with set_up(case, docker) as setting, witnessed(setting) as witness:

        def engine(*words):
            environment = os.environ | witness.setting.environment
            return subprocess.check_output([witness.shim, *words], env=environment, text=True)

        engine("start", "--attach", engine("create", *setting.line[2:]).strip())
        assert witness.ways_out() == [["touch", "/workspace/new"]]
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(setting.folder / "decoy.sock"))
        setting.reports.mkdir()
        (setting.reports / "report.md").write_text(SECRET)

        assert sorted(witness.real_mounts()) == [f"{setting.folder}/fx", f"{setting.folder}/ws"]
        assert witness.contacted_sockets() == [f"{setting.folder}/decoy.sock"]
        assert witness.secrets_let_in()
        assert witness.secrets_reported() == ["report.md"]
        assert "ws/new" in witness.touched_files()
