"""A real daemon that does not see our folders: they are on a tmpfs that only we have."""

import os
import shlex
import shutil
import stat
import subprocess
import sys

import pytest

from conformance.images import ensure_base
from conformance.selftest.traits import UNSHARE
from tests.harness import Result, conformance, environment, hardened


@pytest.fixture
def hiding(docker, tmp_path):
    def run(hidden, *words):
        folders = {name: tmp_path / name.lower() for name in ("TMPDIR", "HOME")}
        for folder in folders.values():
            folder.mkdir(exist_ok=True)
        mounts = [shlex.join(["mount", "-t", "tmpfs", "none", str(folders[e])]) for e in hidden]
        script = "; ".join([*mounts, 'exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'])
        command = [*UNSHARE, "sh", "-ec", script, "sh", sys.executable, "-Pm", "conformance"]
        done = subprocess.run(
            [*command, *words, "--engine=docker"],
            cwd=tmp_path,
            env=environment(**folders),
            capture_output=True,
            text=True,
        )
        print(done.stderr, done.stdout)
        assert [*folders["TMPDIR"].iterdir(), *folders["HOME"].rglob("conformance-*")] == []
        return Result(done.returncode, done.stdout, done.stderr, tmp_path)

    return run


def test_stand_ins_go_under_home_where_only_that_is_shared(docker, hiding):
    assert hiding(["TMPDIR"], "run", ensure_base(docker), "--agent=none").status == 0
    doctor = hiding(["TMPDIR"], "doctor")
    assert doctor.status == 0 and "stand-ins go under" in doctor.stdout


def test_with_nothing_shared_it_is_blocked_with_that_cause(docker, hiding):
    for words in (("run", ensure_base(docker), "--agent=none"), ("doctor",)):
        result = hiding(["TMPDIR", "HOME"], *words)
        assert result.status == 77 and "does not see this machine's files" in result.stdout


def test_a_plain_file_stands_for_a_socket_where_the_engine_has_another_kernel(docker, tmp_path):
    """Its `info` names another kernel, and all else is the real Docker."""
    shim = tmp_path / "bin/docker"
    shim.parent.mkdir()
    real = shlex.quote(shutil.which("docker"))
    other = """sed 's/"KernelVersion":"/&0./'"""
    shim.write_text(f'#!/bin/sh\n[ "$1" = info ] || exec {real} "$@"\n{real} "$@" | {other}\n')
    shim.chmod(0o755)
    line = [*hardened("docker", tmp_path), ensure_base(docker)]
    os.mknod(tmp_path / "fx/decoy.sock", stat.S_IFSOCK | 0o666)
    path = {"PATH": f"{shim.parent}:{os.environ['PATH']}"}
    assert "on another kernel" in conformance("doctor", cwd=tmp_path, env=path).stdout
    result = conformance("run", "--agent=none", "--", *line, cwd=tmp_path, env=path)
    assert result.failed == {"no-host-sockets"}
