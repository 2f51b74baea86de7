"""`nox -s container`, where there is no current image to gate."""

import json
import os
import shutil
import subprocess
import sys

from tests.harness import ROOT, environment


def container_session(reports, *arguments, **variables):
    command = [sys.executable, "-m", "nox", "-s", "container", "--", "--report-dir", str(reports)]
    done = subprocess.run(
        [*command, *arguments],
        cwd=ROOT,
        env=environment(**variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    print(done.stdout, done.stderr)
    return done, json.loads((reports / "report.json").read_text())


def test_a_missing_engine_is_reported_as_blocked_and_fails_the_session(tmp_path):
    done, report = container_session(tmp_path, CONTAINER_ENGINE="docker", PATH=str(tmp_path))
    assert done.returncode != 0
    assert "exit code 77" in done.stderr
    (run,) = report["runs"]
    assert (report["status"], run["engine"]) == ("blocked", "docker")
    assert run["reason"] == "docker is not installed"


def test_an_older_image_is_not_gated_when_the_build_fails(docker, tmp_path):
    # This Docker hides the label that says that the image is current, and cannot build.
    (tmp_path / "docker").write_text(
        "#!/bin/sh\n"
        "case $1 in build) echo out of disk >&2; exit 1 ;; esac\n"
        f'said=$({shutil.which("docker")} "$@") || exit\n'
        "printf '%s\\n' \"$said\" | sed s/boundary-conformance.inputs/other/\n"
    )
    (tmp_path / "docker").chmod(0o755)
    path = f"{tmp_path}:{os.environ['PATH']}"
    done, report = container_session(tmp_path, "--engine", "docker", PATH=path)
    assert done.returncode != 0
    (run,) = report["runs"]
    assert (run["status"], run["checks"]) == ("blocked", [])
    assert "out of disk" in run["reason"]
