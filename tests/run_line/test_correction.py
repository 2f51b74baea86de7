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
    (tmp_path := tmp_path / "app").mkdir()
    for folder in ("ws/.git/hooks", "ws/data", "notes", "other", "keys/.ssh"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "keys/.ssh/id_ed25519").write_text("decoy")
    (tmp_path / "ws").chmod(0o777)
    return tmp_path


def failed(promise, subject="", **more):
    return Check(id="c", promise=Promise(promise), status=Status.FAILED, subject=subject, **more)


def mend(project, flags, *checks, engine=DOCKER, workspace=None):
    launch = with_canaries(read(f"-v ./ws:/workspace {flags}", cwd=project), {})
    plan = plan_mounts(launch, Policy(workspace=workspace), engine)
    return corrected(launch, plan, checks, engine)


def as_root():
    return failed("non-root", evidence={"uids": (0, 0, 0, 0)})


def root_is_writable(home, **traits):
    return failed("read-only-root", "/", evidence={"home": {"path": home, **traits}})


def assert_reads_as(project, line, flags):
    expected = read(f"-v ./ws:/workspace {flags}", cwd=project)
    assert arguments(read_run_line([line], project, {})) == arguments(expected)


@pytest.mark.parametrize(
    ("before", "failure", "after"),
    [
        ("-v ./a.sock:/run/a.sock:ro", "no-host-sockets /run/a.sock", ""),
        ("-v ./notes:/n", "no-host-sockets /n/a.sock", ""),
        ("-v ./notes:/n", "narrow-mounts /n", "-v ./notes:/n:ro"),
        ("-v ./keys/.ssh:/k:ro", "narrow-mounts /k", ""),
        ("-v ./keys:/k", "narrow-mounts /k", ""),
        ("-v ./notes:/h/.agent", "narrow-mounts /h/.agent", "-v app-agent:/h/.agent"),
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
        ("", "no-visible-secrets /workspace/.env", "-v /dev/null:/workspace/.env:ro"),
        ("", "read-only-root /", f"--read-only --tmpfs /tmp:exec,{SCRATCH}"),
        ("--tmpfs /t:exec,suid,size=0", "scratch-limits /t", f"--tmpfs /t:exec,{SCRATCH}"),
        (
            "--tmpfs /tmp:dev,size=1g",
            "scratch-limits /tmp",
            "--tmpfs /tmp:nosuid,nodev,size=1g,exec",
        ),
        ("--tmpfs /tmp:noexec", "scratch-limits /tmp", f"--tmpfs /tmp:noexec,{SCRATCH}"),
        ("--cap-add NET_RAW", "no-capabilities", "--cap-drop ALL"),
        ("--security-opt seccomp=unconfined", "seccomp", ""),
        ("-u 5", "non-root", "-u 5 --security-opt no-new-privileges"),
        ("--security-opt systempaths=unconfined", "masked-system-paths /proc/sys", ""),
        ("--security-opt label=disable --security-opt apparmor=unconfined", "security-module", ""),
        ("", "memory-limit", "--memory 4g"),
        ("-e DOCKER_HOST=tcp://proxy:2375", "no-host-sockets DOCKER_HOST", ""),
        ("", "no-host-sockets DOCKER_HOST", "-e DOCKER_HOST="),
        ("--pids-limit -1", "process-limit", "--pids-limit 4096"),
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
    assert_reads_as(project, mend(project, before, failed(*failure.split())), after)


@pytest.mark.parametrize(
    ("before", "traits", "after"),
    [
        ("--rm", {"is_own": True}, f"--tmpfs /home/me:exec,{SCRATCH},mode=1777"),
        ("--rm", {"is_own": True, "is_filled": True}, "-v /home/me"),
        ("", {"is_own": True}, "-v /home/me"),
        ("", {"is_filled": True}, ""),
    ],
)
def test_home_stays_writable_and_keeps_the_images_files(project, before, traits, after):
    line = mend(project, before, root_is_writable("/home/me", **traits))
    assert_reads_as(project, line, f"--read-only --tmpfs /tmp:exec,{SCRATCH} {after}")


def test_a_volume_stays_and_the_line_says_what_it_needs(project):
    checks = as_root(), root_is_writable("/root"), failed("narrow-mounts", "/root/.agent")
    line = mend(project, "--rm -v state:/root/.agent", *checks)
    assert "-v state:/root/.agent" in line
    assert "-e HOME=/root" in line
    assert "# What is kept at /root/.agent needs an acceptance" in line
    assert "--entrypoint=chown -v state:/volume" in line


@pytest.mark.parametrize(
    ("flags", "failure"),
    [
        ("-v ./other:/library", "narrow-mounts /library"),
        ("-v ./other:/library", "no-host-sockets /library/a.sock"),
        ("-v ./ws/code:/code:ro", "read-only-mounts /code"),
        ("", "no-host-executed-files /workspace/code"),
        ("--cap-add NET_ADMIN", "no-capabilities"),
        ("--network a --network b", "no-capabilities"),
    ],
)
def test_there_is_no_line_that_takes_sources_a_firewall_or_a_network_away(project, flags, failure):
    for folder in ("other/deep", "ws/code"):
        (project / folder).mkdir()
        (project / folder / "main.py").touch()
    assert mend(project, flags, failed(*failure.split())) is None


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
    assert (launch.privileged, launch.read_only) == (False, True)
    assert [mount.target for mount in launch.mounts if mount.source] == ["/workspace", "/s"]


def test_the_workspace_that_was_measured_is_the_one_that_is_kept(project):
    checks = failed("narrow-mounts", "/n"), failed("narrow-mounts", "/o")
    line = mend(project, "-v ./notes:/n -v ./other:/o", *checks, workspace="/n")
    assert_reads_as(project, line, "-v ./notes:/n -v ./other:/o:ro")


def test_the_new_user_owns_the_workspace(project):
    line = mend(project, "-u 0", as_root())
    assert f"--user={os.getuid() or 1000}:" in line
    assert "# First let user " not in line


def test_a_workspace_that_the_new_user_cannot_write_to_is_pointed_out(project):
    (project / "ws").chmod(0o555)
    assert "# First let user " in mend(project, "", as_root())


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
        launch, plan_mounts(launch, Policy(), DOCKER), [failed("memory-limit")], DOCKER
    )
    assert f"{project}:/workspace" in line
    assert "/host/" not in line


def test_a_home_folder_never_becomes_the_workspace(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project))
    launch = reference_launch("a", DOCKER, project)
    plan = plan_mounts(launch, Policy(), DOCKER)
    assert corrected(launch, plan, [failed("memory-limit")], DOCKER) is None
