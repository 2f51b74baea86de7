"""The project's sessions. None installs an engine: scripts/bootstrap does that."""

import sys
from importlib.metadata import distributions
from pathlib import Path

import nox

# In the project's own environment there is nothing more to install.
INSTALLED = any(distributions(name="boundary-conformance"))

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
