"""Finds Compose, whose own `config` command is what reads a compose file."""

import re
import shutil
import subprocess

from conformance.base.errors import Blocked
from conformance.base.timeouts import timeout

_CANDIDATES = (["docker", "compose"], ["docker-compose"])
_FIX = (
    "install Compose 2 or later: the docker-compose-plugin package from Docker, "
    "or `conda install -c conda-forge docker-compose`; it needs no running daemon"
)


def find_compose() -> list[str]:
    """Gives the words that start Compose 2 or later, plugin or standalone, or raises Blocked."""
    reason = "Compose is not installed"
    for program in _CANDIDATES:
        version = _version(program)
        if version is None:
            continue
        # Some builds, conda-forge's among them, call their version "dev".
        if not re.search(r"^v?1\.| 1\.\d", version):
            return list(program)
        reason = f"`{' '.join(program)}` is Compose 1, which is too old"
    raise Blocked(reason, _FIX)


def _version(program: list[str]) -> str | None:
    if shutil.which(program[0]) is None:
        return None
    try:
        done = subprocess.run(
            [*program, "version", "--short"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout(30),
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.decode(errors="replace") if done.returncode == 0 else None
