"""Each recorded engine is read as it behaved in its lane."""

import copy
from dataclasses import replace
from pathlib import Path

import pytest

from conformance.backends.container.engine import Engine
from conformance.backends.container.resources import Resources
from conformance.base.errors import Blocked
from conformance.launch.arguments import arguments
from conformance.launch.podman import with_the_editors_ids
from conformance.launch.reference import reference_launch
from conformance.sandbox.scratch import MADE, Scratch
from tests.engines.recordings import RECORDED, engine_of
from tests.judges.samples import run_plan
from tests.launch_files.projects import devcontainer

#: Its runtime, and what is true of it.
TRAITS = {
    "docker-28": ("runc", "limits_pids limits_memory"),
    "gvisor": ("runsc", "limits_pids limits_memory"),
    "rootless-docker-28": ("runc", "rootless shifts_ids"),
    "podman-5": ("runc", "rootless keeps_id"),
    "debian-13-docker": ("runc", "limits_pids limits_memory"),
    "debian-13-podman": ("crun", "rootless keeps_id limits_pids limits_memory"),
    "debian-13-podman-no-session": ("crun", "rootless keeps_id"),
    "selinux-docker": ("runc", "limits_pids limits_memory selinux"),
    "selinux-podman": ("crun", "rootless keeps_id limits_pids limits_memory selinux"),
}
NAMES = ("rootless", "keeps_id", "shifts_ids", "limits_pids", "limits_memory", "selinux")


@pytest.mark.parametrize("name", RECORDED)
def test_traits(name):
    engine = engine_of(name)
    held = " ".join(each for each in NAMES if getattr(engine, each))
    assert (engine.runtime, held) == TRAITS[name]


@pytest.mark.parametrize("name", TRAITS)
def test_the_reference_launch_has_a_process_limit_that_binds_there(name):
    words = arguments(reference_launch("image", engine := engine_of(name), Path("/p")), engine)
    assert ("nproc" in " ".join(words)) == ("limits_pids" not in TRAITS[name][1])
    assert ("keep-id" in " ".join(words)) == ("podman" in name)


@pytest.mark.parametrize("name", RECORDED)
def test_its_inspection_is_understood_and_what_it_adds_is_refused(name, tmp_path, monkeypatch):
    inspected = copy.deepcopy(RECORDED[name]["inspect"])
    monkeypatch.setattr(Engine, "run", lambda *_, **__: "")
    monkeypatch.setattr(Engine, "json", lambda *_, **__: inspected)
    (tmp_path / MADE).mkdir()
    resources = Resources(engine_of(name), Scratch(tmp_path))
    launch = replace(run_plan().launch, mounts=())
    container = resources.create(launch)
    assert (container.runtime, container.anonymous_volumes) == (TRAITS[name][0], ("/data",))
    inspected[0]["Mounts"].append({"Type": "bind", "Source": "/real", "Destination": "/real"})
    with pytest.raises(Blocked, match="the real path /real"):
        resources.create(launch)


@pytest.mark.parametrize(
    ("name", "settings", "userns"),
    [
        ("podman-5", {"remoteUser": "node"}, "keep-id"),
        ("podman-5", {"remoteUser": "root"}, None),
        ("podman-5", {"remoteUser": "node", "runArgs": ["--userns=auto"]}, "auto"),
        ("rootless-docker-28", {"remoteUser": "node"}, None),
    ],
)
def test_a_devcontainer_gets_the_ids_that_its_tools_give_it(name, settings, userns, tmp_path):
    launch = devcontainer(tmp_path, settings)
    assert with_the_editors_ids(launch, engine_of(name), "").userns == userns


@pytest.mark.parametrize(("version", "is_kept"), [("20.10.24", False), ("28.5.2", True)])
def test_the_builtin_filter_is_asked_for_where_the_engine_has_it(version, is_kept):
    engine = replace(engine_of("docker-28"), version=version)
    plan = run_plan("--security-opt seccomp=builtin", engine=engine).mount_plan
    assert ("seccomp=builtin" in plan.launch.security_options) == is_kept
