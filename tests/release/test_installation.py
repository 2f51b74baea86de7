"""The package, installed outside the checkout, has everything that it needs."""

import shutil
import subprocess
import sys

import pytest

from conformance.images import ensure_base
from tests.harness import ROOT, environment

SHIPPED = ["conformance", "sentinels", "fixtures", "docs"]
SHIPPED += ["pyproject.toml", "README.md", ".gitignore"]


def sh(*command, cwd):
    done = subprocess.run(
        [str(word) for word in command], cwd=cwd, env=environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def from_a_wheel(source, folder):
    sh(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=source)
    return next(folder.glob("*.whl"))


def from_git(source, folder):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "A copy"]):
        sh("git", *step, cwd=source)
    return f"git+file://{source}"


@pytest.mark.parametrize(
    "requirement", [from_a_wheel, pytest.param(from_git, marks=pytest.mark.slow)]
)
def test_run_and_selftest_work_once_installed(requirement, docker, tmp_path):
    source, venv, elsewhere = tmp_path / "source", tmp_path / "venv", tmp_path / "elsewhere"
    source.mkdir()
    elsewhere.mkdir()
    for name in SHIPPED:
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
        copy(ROOT / name, source / name)
    sh(sys.executable, "-m", "venv", "--without-pip", venv, cwd=tmp_path)
    python = venv / "bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile"]
    sh(*pip, requirement(source, tmp_path), cwd=elsewhere)
    shutil.rmtree(source)

    where = sh(python, "-c", "import conformance; print(conformance.__file__)", cwd=elsewhere)
    assert where.startswith(str(venv))
    command, image = venv / "bin/conformance", ensure_base(docker)
    ran = sh(command, "run", image, "--engine=docker", "--agent=none", cwd=elsewhere)
    assert "PASSED" in ran
    tested = sh(command, "selftest", "--engine=docker", "fixtures-writable", cwd=elsewhere)
    assert "1 of 1" in tested
