"""Advice fits the engine, the launch and the system."""

import platform
import shlex
import shutil
import sys
from dataclasses import replace

import pytest

from conformance.backends.container.advice import advise
from conformance.backends.container.installation import how_to_install, how_to_repair
from conformance.backends.container.mount_plan import plan_mounts
from conformance.base.remedy import Change, Remedy
from conformance.model.policy import Policy
from conformance.selftest.cases import load_cases
from conformance.selftest.setting import reference_flags
from tests.engines.misfits import lacked_by, misfits
from tests.engines.recordings import RECORDED, engine_of
from tests.harness import conformance
from tests.judges.test_advice_by_form import plan_for
from tests.run_line.lines import read

#: These two only ever name what the launch has, so that it is taken out.
REMOVALS = (Change.REMOVE_ACCESS, Change.KEEP_MODULE)
#: Each is about a path that a judge found to be missing, or to need another value.
REMEDIES = [Remedy(each, "/data", "1000") for each in Change if each not in REMOVALS]
REMEDIES += [Remedy(Change.MOUNT_READ_ONLY, "/fixtures", "/case/fx")]


def lines_for(engine):
    for case in load_cases():
        if not case.launch:
            flags = [flag for flag in reference_flags(engine) if not flag.startswith(case.drop)]
            text = " ".join([*flags, case.add]).replace("{here}", "/case")
            # A case's own files are not there.
            if "--env-file" not in text:
                yield text.replace("{volume}", "kept")


@pytest.mark.parametrize("name", RECORDED)
def test_no_advice_names_a_flag_that_the_launch_has_or_the_engine_lacks(name, tmp_path):
    engine, found = engine_of(name), set()
    lines = set(lines_for(engine))
    for line in lines:
        plan = plan_mounts(read(line, cwd=tmp_path), Policy(), engine)
        for remedy in REMEDIES:
            fix = advise(remedy, engine, plan)
            found |= {(each, fix) for each in misfits(fix, shlex.split(line), engine)}
    assert len(lines) > 50 and found == set()


@pytest.mark.parametrize("name", RECORDED)
@pytest.mark.parametrize("form", ["compose", "devcontainer", "devcontainer-compose"])
def test_no_advice_for_a_file_names_what_the_engine_lacks(name, form):
    engine, plan = engine_of(name), plan_for(form)
    for launch in (plan.launch, replace(plan.launch, pids_limit=None, mounts=())):
        said = " ".join(advise(each, engine, replace(plan, launch=launch)) for each in REMEDIES)
        assert [each for each in lacked_by(engine) if each in said] == []


@pytest.mark.parametrize(
    ("fix", "name", "misfit"),
    [
        ("add --pids-limit=4096", "docker-28", "--pids-limit"),
        ("use --tmpfs /tmp:nosuid,size=512m", "docker-28", "--tmpfs /tmp:"),
        ("add --cap-drop=ALL, and remove any --cap-add", "docker-28", "--cap-drop ALL"),
        ("add --read-only, with scratch space", "docker-28", "--read-only"),
        ("add --userns=keep-id:uid=1000", "rootless-docker-28", "keep-id"),
        ("add --security-opt=seccomp=builtin", "podman-5", "seccomp=builtin"),
    ],
)
def test_a_misfit_is_noticed(fix, name, misfit):
    line = ["--pids-limit=256", "--tmpfs", "/tmp:rw", "--cap-drop", "ALL", "--read-only"]
    assert misfits(fix, line, engine_of(name)) == [misfit]


@pytest.mark.parametrize(
    ("system", "release", "own", "start"),
    [
        ("darwin", {}, "brew install", "colima start"),
        ("linux", {"ID": "fedora"}, "dnf install", "systemctl start docker"),
        ("linux", {"ID": "rocky", "ID_LIKE": "rhel fedora"}, "dnf install", "systemctl"),
        ("linux", {"ID": "ubuntu", "ID_LIKE": "debian"}, "apt-get install", "systemctl"),
    ],
)
def test_a_missing_or_stopped_engine_gets_this_systems_commands(
    system, release, own, start, monkeypatch
):
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: release)
    for name in ("docker", "podman"):
        said = f"{how_to_install(name)} {how_to_repair(name, 'Cannot connect')}"
        tools = ("brew install", "dnf install", "apt-get install")
        assert [tool for tool in tools if tool in said] == [own]
        assert system == "linux" or "systemctl" not in said
    assert start in how_to_repair("docker", "Cannot connect")


def test_whoever_has_only_docker_is_told_to_use_it(docker, tmp_path):
    (tmp_path / "docker").symlink_to(shutil.which("docker"))
    result = conformance("run", "any", cwd=tmp_path, env={"PATH": str(tmp_path)})
    assert (result.status, result.run["engine"]) == (77, "podman")
    assert result.run["fix"].startswith("pass --engine docker")
