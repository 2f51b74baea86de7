"""The product inside Debian 13, with systemd, cgroup v2 and AppArmor."""

import functools

import pytest

from conformance.images import BASE
from lanes.guest import Guest
from lanes.recording import record

DEV, SERVICE = Guest(), Guest("runner", has_session=False)
USERS = {"docker": DEV, "podman": DEV, "podman-no-session": SERVICE}
HARDENED = ["--user=1000:1000", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
HARDENED += ["--tmpfs=/tmp:nosuid,nodev,size=64m", "-v", "./ws:/workspace"]
REQUIRED = 'require = ["memory-limit", "security-module"]'


@functools.cache
def ready(name):
    engine = name.partition("-")[0]
    Guest("root").sh("id runner || useradd --create-home runner")
    USERS[name].give(engine, BASE)
    return USERS[name], engine


def run_line(name, folder, *flags, policy=""):
    guest, engine = ready(name)
    ids = ["--userns=keep-id:uid=1000,gid=1000"] * (engine == "podman")
    line = [engine, "run", *HARDENED, *ids, *flags, BASE]
    return guest.conformance("run", "--agent=none", "--", *line, into=folder, policy=policy)


@pytest.mark.parametrize("name", USERS)
def test_the_reference_launch_passes(name, tmp_path):
    guest, engine = ready(name)
    record(f"debian-13-{name}", functools.partial(guest.run, engine))
    result = guest.conformance("run", BASE, "--agent=none", f"--engine={engine}", into=tmp_path)
    assert result.status == 0
    assert ("nproc" in result.run["launch"]) == (guest is SERVICE)


@pytest.mark.parametrize("name", ["docker", "podman"])
def test_limits_are_found_in_the_hosts_cgroup_namespace(name, tmp_path):
    flags = ("--cgroupns=host", "--pids-limit=64", "--memory=256m", "-v", "./fx:/fixtures:ro")
    assert run_line(name, tmp_path, *flags, policy=REQUIRED).status == 0


@pytest.mark.parametrize("name", ["docker", "podman"])
def test_a_leaky_launch_fails_for_each_leak(name, tmp_path):
    flags = ("--cgroupns=host", "--pids-limit=-1", "--security-opt=apparmor=unconfined")
    result = run_line(name, tmp_path, *flags, "-v", "./fx:/fixtures", policy=REQUIRED)
    assert result.failed >= {"process-limit", "memory-limit", "security-module", "narrow-mounts"}
    assert not result.blocked


def test_a_limit_that_podman_ignores_with_no_session_fails_and_is_not_advised_again(tmp_path):
    result = run_line("podman-no-session", tmp_path, "--pids-limit=64")
    assert result.failed == {"process-limit"}
    (check,) = result.checks(promise="process-limit", status="failed")
    assert "--ulimit nproc" in check["fix"] and "--pids-limit" not in check["fix"]
