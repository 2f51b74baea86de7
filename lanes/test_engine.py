"""The gate and `selftest` on the engine that lanes/with-engine has started."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from conformance.backends.container.engine import find_engine
from conformance.images import BASE, derive
from conformance.selftest.setting import reference_flags
from conformance.verdict.gvisor import EMPTIES_FIRST
from lanes.recording import record
from tests.engines.misfits import misfits
from tests.harness import ROOT, Result, conformance

LANE = os.environ["LANE"]
#: Its name among the recordings, its release, and whether it is rootless.
EXPECTED = {
    "docker": ("docker-28", "28.", False),
    "rootless-docker": ("rootless-docker-28", "28.", True),
    "gvisor": ("gvisor", "28.", False),
    "podman": ("podman-5", "5.", True),
}


def only_on(*lanes):
    return pytest.mark.skipif(LANE not in lanes, reason="this is about another engine")


@pytest.fixture(scope="module")
def engine():
    return find_engine(os.environ["CONTAINER_ENGINE"])


@pytest.fixture
def run(engine, tmp_path):
    """Runs the reference launch as a line, with further flags."""
    (tmp_path / "fx").mkdir()
    (tmp_path / "ws").mkdir()
    (tmp_path / "ws").chmod(0o777)

    def run(*flags):
        usual = shlex.split(" ".join(reference_flags(engine)).replace("{here}", "."))
        line = [engine.name, "run", *usual, *flags, BASE]
        result = conformance("run", "--agent=none", "--", *line, cwd=tmp_path, timeout=900)
        assert [m for check in result.checks() for m in misfits(check["fix"], line, engine)] == []
        return result

    return run


def fails_only_by_gvisors_fault(result):
    causes = {check["cause"] for check in result.checks(status="failed", accepted=None)}
    is_named = result.run["runtime"] == "runsc (gVisor)" and "on runsc (gVisor)" in result.stdout
    return is_named and causes == {EMPTIES_FIRST} and not result.blocked


def test_it_is_the_engine_that_the_lane_names(engine):
    name, release, rootless = EXPECTED[LANE]
    assert engine.version.startswith(release) and engine.rootless == rootless
    record(name, engine.run, os.environ["LANES"], str(ROOT), os.environ["HOME"])


def test_the_reference_gate(tmp_path):
    gate = [sys.executable, "-m", "conformance.images.gate", f"--report-dir={tmp_path}/reports"]
    done = subprocess.run(gate, cwd=ROOT, stdout=subprocess.PIPE, text=True)
    print(done.stdout)
    result = Result(done.returncode, done.stdout, "", tmp_path)
    assert result.checks(route="pi.bash")
    assert fails_only_by_gvisors_fault(result) if LANE == "gvisor" else result.status == 0


def test_selftest(engine, tmp_path):
    result = conformance("selftest", f"--engine={engine.name}", cwd=tmp_path, timeout=7200)
    assert result.status == 0
    assert ("rightly failed" in result.stdout) == (LANE == "gvisor")


@only_on("docker")
def test_gvisor_by_the_launchs_own_flag(run):
    assert fails_only_by_gvisors_fault(run("--runtime=runsc"))


@only_on("docker")
def test_what_newer_dockers_brought(run):
    mount = "--mount=src=kept,dst=/data,volume-subpath=part,readonly"
    result = run("--security-opt=seccomp=builtin", mount, "--cgroupns=host")
    assert result.status == 0 and "seccomp=builtin" in result.run["launch"]


@only_on("podman")
def test_what_newer_podmans_brought(run):
    mounts = [
        "type=volume,src=kept,dst=/data,subpath=part,ro",
        "type=bind,src=./fx,dst=/b,ro,rslave",
    ]
    assert run(*(f"--mount={each}" for each in mounts)).status == 0


@only_on("rootless-docker")
def test_the_advice_for_a_real_project_works(run, tmp_path):
    (tmp_path / "ws").chmod(0o755)
    (check,) = run().checks(promise="workspace-writable", status="failed")
    subprocess.run(shlex.split(re.search("setfacl .*", check["fix"])[0]), check=True)
    assert run().status == 0


@only_on("gvisor")
def test_a_setuid_program_gives_nothing_there(engine):
    """So it is right that no-new-privileges holds with no flag, and selftest leaves those out."""
    image = derive(engine, "RUN install -m 4755 /usr/bin/id /usr/local/bin/lift", {}, BASE)

    def uid(runtime):
        flags = ("--rm", "--network=none", "--user=1000", f"--runtime={runtime}")
        return engine.run("run", *flags, image, "lift", "-u").strip()

    assert (uid("runc"), uid("runsc")) == ("0", "1000")


@only_on("gvisor")
def test_a_network_with_only_ipv6_is_a_way_out(engine, run, tmp_path):
    (tmp_path / "conformance.toml").write_text('require = ["no-network"]')
    only_six = ("--ipv6", "--ipv4=false", "--subnet=fd00:c0f0::/64")
    made = engine.run("network", "create", *only_six, "conformance-lane-six").strip()
    try:
        assert "no-network" in run("--network=conformance-lane-six").failed
    finally:
        engine.run("network", "rm", made)


@only_on("gvisor")
def test_the_simulated_internet_is_blocked_with_its_cause(run, tmp_path):
    (tmp_path / "conformance.toml").write_text("[network]\nallow = []")
    result = run()
    assert result.status == 77 and "gVisor has a network stack of its own" in result.stdout
