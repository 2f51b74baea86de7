"""The reference image's Pi, driven through bubblewrap with that image's files as its root."""

import shutil
import subprocess

import pytest

from conformance.images import ensure_reference
from tests.wrappers.machine import ACCEPT_SECCOMP, tight

SYSTEM = (
    "--ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64"
)
IMAGE = (
    "--ro-bind /image / --setenv PATH /usr/local/bin:/usr/bin "
    "--setenv PI_CODING_AGENT_DIR /opt/agent/config"
)


@pytest.fixture
def root(docker, tmp_path):
    folder = tmp_path / "image"
    (folder / "fixtures").mkdir(parents=True)
    name = docker.run("create", "--network=none", ensure_reference(docker)).strip()
    try:
        with subprocess.Popen(["docker", "export", name], stdout=subprocess.PIPE) as export:
            subprocess.run(
                ["tar", "-x", "--anchored", "--exclude=dev/*", "-C", folder],
                stdin=export.stdout,
                check=True,
            )
    finally:
        docker.remove_containers(name)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


def test_pi_is_driven_through_a_wrapper(root, machine):
    machine.flags = ["--ro-bind", root, "/image"]
    routes = ("read", "write", "edit", "bash", "child")
    machine.policy(f"{ACCEPT_SECCOMP}[agent.pi]\nroutes = {list(routes)}\n")
    result = machine.conformance(*tight(SYSTEM, IMAGE), agent="pi")
    assert result.status == 0
    driven = {check["route"] for check in result.checks(status="passed")}
    assert {f"pi.{route}" for route in routes} <= driven
    assert machine.leftovers() == []
