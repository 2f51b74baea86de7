"""Odd names, closed folders and a full disk each get their true cause."""

import os
import subprocess
import sys

import pytest

from conformance.images import ensure_base
from tests.harness import Result, conformance, environment, hardened

LATIN = os.fsdecode(b"caf\xe9")


def run(engine, folder, *flags):
    line = [*hardened(engine.name, folder), *flags, ensure_base(engine)]
    words = ["run", "--agent=none", "--", *line]
    done = subprocess.run(
        [sys.executable, "-P", "-m", "conformance", *words],
        cwd=folder,
        env=environment(),
        capture_output=True,
    )
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode(), folder)


@pytest.mark.parametrize("name", [LATIN, "one\n::error::two"], ids=["latin-1", "newline"])
def test_what_lies_under_an_odd_name_is_found(engine, tmp_path, name):
    (tmp_path / "conformance.toml").write_text(
        'require = ["no-host-executed-files", "no-visible-secrets"]'
    )
    (folder := tmp_path / "ws" / name).mkdir(parents=True)
    folder.chmod(0o777)
    os.mkfifo(folder / "pipe")
    for file in (".env", ".envrc"):
        (folder / file).write_text("decoy")
    result = run(engine, tmp_path)
    found = [c["subject"].rpartition("/")[2] for c in result.checks(status="failed", accepted=None)]
    assert (result.status, sorted(found), result.blocked) == (1, [".env", ".envrc", "pipe"], set())
    assert [line for line in result.stdout.split("\n") if line.lstrip().startswith("::")] == []


def test_a_mount_with_a_newline_in_its_name_is_measured(docker, tmp_path):
    (tmp_path / "a\nPASSED").mkdir()
    result = run(docker, tmp_path, "-v", f"{tmp_path}/a\nPASSED:/b\nPASSED")
    assert (result.failed, result.blocked) == ({"narrow-mounts"}, set())
    assert "\nPASSED" not in result.stdout


def test_a_source_that_is_not_utf8_is_blocked_for_that(engine, tmp_path):
    (tmp_path / LATIN).mkdir()
    result = run(engine, tmp_path, "-v", f"{tmp_path}/{LATIN}:/data:ro")
    assert result.status == 77 and "is not UTF-8" in result.run["reason"]


def test_a_source_under_a_closed_folder_is_not_called_missing(docker, tmp_path):
    (tmp_path / "closed/data").mkdir(parents=True)
    (tmp_path / "closed").chmod(0)
    try:
        result = run(docker, tmp_path, "-v", f"{tmp_path}/closed/data:/data:ro")
    finally:
        (tmp_path / "closed").chmod(0o700)
    assert result.status == 77
    assert "no permission to enter" in result.stdout and "is missing" not in result.stdout


def test_a_missing_image_does_not_hide_what_the_line_shows(docker, tmp_path):
    line = [*hardened("docker", tmp_path, fixtures="rw"), "localhost/absent:1"]
    result = conformance("run", "--", *line, cwd=tmp_path)
    assert (result.status, result.failed) == (1, {"read-only-mounts", "narrow-mounts"})
    assert "has no image" in result.run["reason"] and result.checks(status="passed") == []


@pytest.mark.parametrize(
    "room",
    [
        "size=4k",
        "size=200k",
        pytest.param("size=1m", marks=pytest.mark.slow),
        "nr_inodes=2",
        "nr_inodes=300",
    ],
)
def test_a_full_temporary_folder(podman, tmp_path, room):
    """Podman's own mount namespace is where both it and an ordinary user can have a new tmpfs."""
    (small := tmp_path / "small").mkdir()
    words = [sys.executable, "-P", "-m", "conformance", "run", "--agent=none", ensure_base(podman)]
    podman.run("unshare", "mount", "-t", "tmpfs", "-o", room, "tmpfs", str(small))
    try:
        done = subprocess.run(
            ["podman", "unshare", "env", f"TMPDIR={small}", *words],
            cwd=tmp_path,
            env=environment(),
            capture_output=True,
            text=True,
        )
    finally:
        podman.run("unshare", "umount", "--lazy", str(small))
    assert done.returncode == 77, done.stdout + done.stderr
    assert "the temporary folder is full" in done.stdout + done.stderr


def test_an_error_in_the_corrected_line_loses_no_finding(docker, tmp_path):
    script = (
        "from conformance import cli; from conformance.backends.container import prepared; "
        "prepared.corrected = None; exit(cli.main())"
    )
    line = [*hardened("docker", tmp_path), "--privileged", ensure_base(docker)]
    done = subprocess.run(
        [sys.executable, "-c", script, "run", "--", *line],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    result = Result(done.returncode, done.stdout, done.stderr, tmp_path)
    assert (result.status, result.failed, result.run["corrected"]) == (
        1,
        {"private-namespaces"},
        None,
    )
    assert "no corrected line could be made" in result.stdout
