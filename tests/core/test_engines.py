"""An engine is what it answers as, and a network is what the engine has made of it."""

import os
import secrets
import shutil
from contextlib import ExitStack

import pytest

from conformance.backends.container.api_socket import api_address
from conformance.backends.sweep import scratch_space
from conformance.images import ensure_base
from tests.harness import conformance, hardened


@pytest.fixture
def podman_as_docker(podman, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/docker").write_text(f'#!/bin/sh\nexec {shutil.which("podman")} "$@"\n')
    (tmp_path / "bin/docker").chmod(0o755)
    return {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}


def test_podman_under_dockers_name_is_measured_as_podman(podman, podman_as_docker, tmp_path):
    _, *line = hardened("podman", tmp_path)
    (tmp_path / "ws/.ssh").mkdir()
    (tmp_path / "ws/.ssh/id_rsa").write_text("decoy")
    line += ["--tmpfs", "/workspace/.ssh:size=1m", ensure_base(podman)]
    result = conformance(
        "run", "--agent=none", "--", "docker", *line, cwd=tmp_path, env=podman_as_docker
    )
    assert (result.run["engine"], result.failed) == ("podman", {"narrow-mounts"})


def test_podman_under_dockers_name_does_not_satisfy_engine_docker(podman_as_docker, tmp_path):
    result = conformance("run", "image", "--engine=docker", cwd=tmp_path, env=podman_as_docker)
    assert result.status == 77
    assert "the `docker` on this machine is Podman" in result.run["reason"]


def test_nor_does_dockers_client_on_podmans_socket(docker, podman, tmp_path):
    with scratch_space() as scratch, api_address(podman, scratch) as address:
        host = address.replace("/proc/self/", f"/proc/{os.getpid()}/")
        result = conformance(
            "run", "image", "--engine=docker", cwd=tmp_path, env={"DOCKER_HOST": host}
        )
    assert result.status == 77
    assert "talks to Podman" in result.run["reason"]


@pytest.mark.parametrize(
    ("networks", "says"),
    [
        (["--internal --disable-dns"], None),
        (["--internal"], "the host's services answer at the gateway"),
        (["", "--internal --disable-dns"], "it has a route to other networks"),
        (["--internal --disable-dns", ""], "it has a route to other networks"),
    ],
)
def test_every_network_that_is_joined_counts(podman, tmp_path, networks, says):
    (tmp_path / "conformance.toml").write_text('require = ["no-network"]\n')
    line = hardened("podman", tmp_path)
    with ExitStack() as stack:
        for options in networks:
            line += ["--network", name := f"test-{secrets.token_hex(6)}"]
            podman.run("network", "create", *options.split(), name)
            stack.callback(podman.run, "network", "rm", name)
        result = conformance("run", "--agent=none", "--", *line, ensure_base(podman), cwd=tmp_path)
    assert (result.status, result.failed) == ((1, {"no-network"}) if says else (0, set()))
    assert (says or "PASSED") in result.stdout
