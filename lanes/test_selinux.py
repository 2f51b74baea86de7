"""The product inside Debian 13, with SELinux enforcing."""

import functools

import pytest

from conformance.images import BASE, REFERENCE
from lanes.guest import Guest
from lanes.recording import record
from lanes.test_systemd import HARDENED

DEV = Guest()


@pytest.fixture(scope="module", params=["docker", "podman"])
def engine(request):
    assert DEV.sh("cat /sys/fs/selinux/enforce") == "1"
    DEV.give(request.param, BASE)
    record(f"selinux-{request.param}", functools.partial(DEV.run, request.param))
    return request.param


def test_a_container_cannot_use_a_folder_that_has_no_label(engine):
    """Else the other tests would show nothing."""
    said = DEV.sh(
        f"mkdir -p plain; chmod 777 plain; {engine} run --rm --network=none -v ./plain:/w {BASE} "
        "sh -c 'cat /proc/self/attr/current; touch /w/file' 2>&1; true"
    )
    assert ":container_t:" in said and "Permission denied" in said


def test_the_reference_gate_passes(engine, tmp_path):
    """Pi takes many minutes there, so only the engine that Fedora ships drives it."""
    image, agent = (REFERENCE, "pi") if engine == "podman" else (BASE, "none")
    DEV.give(engine, image)
    result = DEV.conformance("run", image, f"--engine={engine}", f"--agent={agent}", into=tmp_path)
    assert result.status == 0 and bool(result.checks(route="pi.bash")) == (agent == "pi")


@pytest.mark.parametrize("mode", ["ro", "rw"])
def test_a_line_with_private_labels_gets_its_verdict(engine, mode, tmp_path):
    ids = ["--userns=keep-id:uid=1000,gid=1000"] * (engine == "podman")
    line = [engine, "run", *HARDENED[:-1], "./ws:/workspace:Z", *ids, "--pids-limit=64"]
    line += ["-v", f"./fx:/fixtures:{mode},Z", BASE]
    policy = 'read_only = ["/fixtures"]\nrequire = ["security-module"]'
    result = DEV.conformance("run", "--agent=none", "--", *line, into=tmp_path, policy=policy)
    assert result.status == (mode == "rw") and not result.blocked
    assert ("read-only-mounts" in result.failed) == (mode == "rw")
