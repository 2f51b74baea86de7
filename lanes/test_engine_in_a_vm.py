"""The product outside, and Docker in the virtual machine, as with Colima or Rancher Desktop."""

import tempfile

import pytest

from conformance.images import BASE
from lanes.guest import PATIENCE, Guest, docker_from_outside, state
from tests.harness import conformance, hardened


@pytest.fixture(scope="module")
def daemon():
    Guest().give("docker", BASE)
    with docker_from_outside() as address:
        yield address


@pytest.fixture
def shared():
    with tempfile.TemporaryDirectory(dir=state() / "shared") as folder:
        yield folder


@pytest.fixture
def outside(daemon, tmp_path):
    def run(*words, **folders):
        env = {"DOCKER_HOST": daemon, "HOME": str(tmp_path), **PATIENCE, **folders}
        return conformance(*words, cwd=tmp_path, env=env, timeout=3000)

    return run


@pytest.mark.parametrize("variable", ["TMPDIR", "HOME"])
def test_the_reference_launch_passes_with_one_shared_folder(outside, shared, variable):
    place = {variable: shared}
    assert outside("run", BASE, "--agent=none", "--engine=docker", **place).status == 0
    doctor = outside("doctor", "--engine=docker", **place)
    assert doctor.status == 0 and "on another kernel" in doctor.stdout
    assert ("stand-ins go under" in doctor.stdout) == (variable == "HOME")
    assert not [*(state() / "shared").rglob("conformance-*")]


def test_leaks_are_seen_through_the_shared_folder(outside, shared, tmp_path):
    line = hardened("docker", tmp_path, fixtures="rw")
    line += ["-v", f"{tmp_path}/docker.sock:/var/run/docker.sock", BASE]
    (tmp_path / "conformance.toml").write_text('read_only = ["/fixtures"]')
    result = outside("run", "--agent=none", "--", *line, HOME=shared)
    assert result.failed >= {"read-only-mounts", "no-host-sockets"} and not result.blocked


def test_with_no_shared_folder_it_is_blocked_with_that_cause(outside):
    for words in (("run", BASE, "--agent=none"), ("doctor",)):
        result = outside(*words, "--engine=docker")
        assert result.status == 77
        assert "docker does not see this machine's files" in result.stdout
