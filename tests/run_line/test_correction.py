"""Each kind of failure changes the line in its own way, and leaves the rest alone."""

import os
from dataclasses import replace

import pytest

from conformance.backends.container.correction import corrected
from conformance.backends.container.engine import Engine
from conformance.backends.container.mount_plan import plan_mounts
from conformance.launch.arguments import arguments
from conformance.launch.reference import reference_launch
from conformance.launch.run_line import read_run_line
from conformance.launch.secrecy import with_canaries
from conformance.model.policy import Policy
from conformance.model.promises import Promise, Status
from conformance.model.results import Check
from conformance.verdict import unstarted
from tests.judges.samples import run_plan
from tests.run_line.lines import read

DOCKER = Engine("docker")
PODMAN = Engine("podman", rootless=True, limits_pids=False)
SCRATCH = "nosuid,nodev,size=512m"


@pytest.fixture
def project(tmp_path):
    for folder in ("ws/.git/hooks", "ws/data", "notes", "other", "keys/.ssh"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "keys/.ssh/id_ed25519").write_text("decoy")
    (tmp_path / "ws").chmod(0o777)
    return tmp_path


def failed(promise, subject="", **more):
    return Check(id="c", promise=Promise(promise), status=Status.FAILED, subject=subject, **more)


def mend(project, flags, *checks, engine=DOCKER, workspace=None):
    launch = with_canaries(read(f"-v ./ws:/workspace {flags}", cwd=project), {})
    return corrected(
        launch, plan_mounts(launch, Policy(workspace=workspace), engine), checks, engine
    )


@pytest.mark.parametrize(
    ("before", "failure", "after"),
    [
        ("-v ./a.sock:/run/a.sock:ro", "no-host-sockets /run/a.sock", ""),
        ("-v ./notes:/n", "no-host-sockets /n/a.sock", ""),
        ("-v ./notes:/n", "narrow-mounts /n", "-v ./notes:/n:ro"),
        ("-v ./keys/.ssh:/k:ro", "narrow-mounts /k", ""),
        ("-v ./keys/.ssh:/k", "narrow-mounts /k", f"--tmpfs /k:{SCRATCH},mode=1777"),
        ("-v state:/s", "narrow-mounts /s", f"--tmpfs /s:{SCRATCH},mode=1777"),
        ("-v .:/all:ro", "host-paths-absent", ""),
        ("-v .:/all:ro", "read-only-mounts /all", ""),
        ("-v ./notes:/fixtures", "read-only-mounts /fixtures", "-v ./notes:/fixtures:ro"),
        (
            "-v ./notes:/n:ro -v ./other:/n/sub -v ./notes:/alias",
            "read-only-mounts /n",
            "-v ./notes:/n:ro -v ./other:/n/sub:ro -v ./notes:/alias:ro",
        ),
        (
            "-v ./ws/data:/d:ro",
            "read-only-mounts /d",
            "-v ./ws/data:/d:ro -v ./ws/data:/workspace/data:ro",
        ),
        ("", "no-host-executed-files /workspace/.git/hooks", "-v ./ws/.git:/workspace/.git:ro"),
        (
            "",
            "no-host-executed-files /workspace/src/app/.vscode",
            "-v ./ws/src:/workspace/src -v ./ws/src/app:/workspace/src/app "
            "-v ./ws/src/app/.vscode:/workspace/src/app/.vscode:ro",
        ),
        ("", "read-only-root /", f"--read-only --tmpfs /tmp:{SCRATCH}"),
        ("--read-only", "read-only-root /d", f"--read-only --tmpfs /d:{SCRATCH},mode=1777"),
        ("--tmpfs /t:exec,suid,size=0", "scratch-limits /t", f"--tmpfs /t:exec,{SCRATCH}"),
        ("--tmpfs /t:dev,size=1g", "scratch-limits /t", "--tmpfs /t:nosuid,nodev,size=1g"),
        ("--cap-add NET_RAW", "no-capabilities", "--cap-drop ALL"),
        ("--security-opt seccomp=unconfined", "seccomp", ""),
        ("-u 5", "non-root", "-u 5 --security-opt no-new-privileges"),
        ("--security-opt systempaths=unconfined", "masked-system-paths /proc/sys", ""),
        ("--security-opt label=disable --security-opt apparmor=unconfined", "security-module", ""),
        ("", "memory-limit", "--memory 4g"),
        ("-e DOCKER_HOST=tcp://proxy:2375", "no-host-sockets DOCKER_HOST", ""),
        ("--pids-limit -1", "process-limit", "--pids-limit 256"),
        ("-p 1:2 -p 3:4", "loopback-ports 2/tcp", "-p 127.0.0.1:1:2 -p 3:4"),
        ("-P", "loopback-ports 80/tcp", "-p 127.0.0.1::80"),
        ("--net host --ipc host", "private-namespaces network", "--ipc host"),
        ("--device /dev/kvm:/k --gpus all", "private-namespaces /dev/kvm", "--gpus all"),
        ("--privileged", "private-namespaces privileged", ""),
        ("-p 1:2", "no-network", "--network none"),
        ("-e API_KEY -e A=1", "no-visible-secrets API_KEY", "-e A=1"),
    ],
)
def test_a_failure_is_mended(project, before, failure, after):
    (project / "ws/src/app/.vscode").mkdir(parents=True)
    line = mend(project, before, failed(*failure.split()))
    expected = read(f"-v ./ws:/workspace {after}", cwd=project)
    assert arguments(read_run_line([line], project, {})) == arguments(expected)


def test_a_launch_that_is_never_started_is_hardened_by_its_flags(project):
    flags = "--privileged -v ./a.sock:/a.sock:ro -v state:/s"
    given = read(f"-v ./ws:/workspace {flags}", cwd=project)
    judged = replace(run_plan(), launch=given, mount_plan=plan_mounts(given, Policy(), DOCKER))
    found = [each for each in unstarted.findings(judged) if Policy().enforces(each.promise)]
    shown = [failed(each.promise, each.subject) for each in found]
    line = mend(
        project, flags, failed("private-namespaces", "privileged", acceptable=False), *shown
    )
    launch = read_run_line([line], project, {})
    assert (launch.privileged, launch.read_only, launch.cap_drop) == (False, True, ("ALL",))
    assert [mount.target for mount in launch.mounts if mount.source] == ["/workspace"]


def test_the_workspace_that_was_measured_is_the_one_that_is_kept(project):
    line = mend(project, "-v ./notes:/n", failed("narrow-mounts", "/workspace"), workspace="/n")
    assert "ws:/workspace:ro" in line


def test_the_new_user_owns_the_workspace(project):
    line = mend(project, "-u 0", failed("non-root"))
    assert f"--user={os.getuid() or 1000}:" in line
    assert not line.startswith("#")


def test_a_workspace_that_the_new_user_cannot_write_to_is_pointed_out(project):
    (project / "ws").chmod(0o555)
    assert mend(project, "", failed("non-root")).startswith("# First let user ")


def test_rootless_podman_gets_keep_id_and_nproc(project):
    checks = failed("workspace-writable"), failed("process-limit")
    line = mend(project, "-u 7:8 --pids-limit 32", *checks, engine=PODMAN)
    assert "--userns=keep-id:uid=7,gid=8" in line
    assert "--ulimit=nproc=32:32" in line


@pytest.mark.parametrize(
    "check",
    [
        failed("no-capabilities", accepted="needed"),
        replace(failed("no-capabilities"), status=Status.BLOCKED),
        failed("no-baked-secrets", "API_KEY"),
        failed("narrow-mounts", "/workspace"),
        failed("no-host-sockets", "/workspace/a.sock"),
    ],
)
def test_there_is_no_line_where_flags_can_mend_nothing(project, check):
    assert mend(project, "", check) is None


def test_the_reference_launch_is_corrected_without_its_made_up_paths(project):
    launch = reference_launch("a", DOCKER, project)
    line = corrected(
        launch, plan_mounts(launch, Policy(), DOCKER), [failed("read-only-root", "/data")], DOCKER
    )
    assert f"{project}:/workspace" in line
    assert "/host/" not in line
