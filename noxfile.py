"""The project's sessions. Only the lanes set engines up; for the rest, scripts/bootstrap does."""

import sys
from importlib.metadata import distributions
from pathlib import Path

import nox

# In the project's own environment there is nothing more to install.
INSTALLED = any(distributions(name="boundary-conformance"))

_ENGINES = ("docker", "rootless-docker", "podman", "gvisor", "agentos")
_IN_A_MACHINE = {"apparmor": ("systemd", "engine_in_a_vm"), "selinux": ("selinux",)}

nox.options.default_venv_backend = "none" if INSTALLED else "venv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["lint", "tests"]


def python(session: nox.Session, *arguments: str) -> None:
    session.run(sys.executable if INSTALLED else "python", "-m", *arguments)


def install(session: nox.Session, requirement: str) -> None:
    if not INSTALLED:
        session.install("--editable", requirement)


@nox.session
def container(session: nox.Session) -> None:
    """Build the reference image if it changed, and gate it on CONTAINER_ENGINE."""
    install(session, ".")
    python(session, "conformance.images.gate", *session.posargs)


@nox.session
def tests(session: nox.Session) -> None:
    """Run the project's own tests, which need both engines."""
    install(session, ".[dev]")
    python(session, "pytest", "-n", "3", *session.posargs)


@nox.session
def slow(session: nox.Session) -> None:
    """Run the tests that are too slow for every change."""
    install(session, ".[dev]")
    python(session, "pytest", "-n", "3", "-m", "slow", *session.posargs)


@nox.session
@nox.parametrize("lane", [nox.param(each, id=each) for each in _ENGINES])
def engines(session: nox.Session, lane: str) -> None:
    """Run the gate and selftest on a newer or another engine, which is set up here. Needs sudo."""
    if lane == "agentos":
        lane_tests(session, ("scripts/bootstrap", "--for-tests"), "agentos")
    else:
        lane_tests(session, ("lanes/with-engine", lane), "engine")


@nox.session
@nox.parametrize("module", [nox.param(each, id=each) for each in _IN_A_MACHINE])
def vm(session: nox.Session, module: str) -> None:
    """Boot Debian 13 with that security module, and test in it and beside it. Needs sudo."""
    lane_tests(session, ("lanes/with-vm", module), *_IN_A_MACHINE[module])


def lane_tests(session: nox.Session, set_up: tuple[str, ...], *names: str) -> None:
    files = [f"lanes/test_{name}.py" for name in names]
    session.run(*set_up, "pytest", "-v", *files, *session.posargs, external=True)


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff, mypy and the import contracts."""
    install(session, ".[dev]")
    python(session, "ruff", "check")
    python(session, "ruff", "format", "--check")
    python(session, "mypy")
    folder = Path(sys.executable).parent if INSTALLED else Path(session.bin)
    session.run(str(folder / "lint-imports"), "--no-logo", "--no-cache")


@nox.session
def bench(session: nox.Session) -> None:
    """Run the benchmarks."""
    install(session, ".[dev]")
    python(session, "benchmarks", *session.posargs)
