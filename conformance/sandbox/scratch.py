"""A run's private folder, which also records everything that the run made in an engine."""

import fcntl
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from conformance.background import background
from conformance.errors import Blocked
from conformance.sandbox import sweep

# It outlives even a SIGKILL of our process group, and costs no Python until it is needed.
_WATCHDOG = 'read -r done || exec "$@"'


@dataclass(frozen=True)
class Scratch:
    path: Path

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="", dir=self.path))

    def record(self, engine: str, kind: str, image: str = "") -> str:
        """A name for something about to be made, noted first so that it cannot be lost."""
        name = f"{sweep.PREFIX}{secrets.token_hex(6)}"
        try:
            (self.path / sweep.MADE / f"{engine} {kind} {name}").touch()
            if image:
                (self.path / f"{sweep.IMAGE} {engine} {image}").touch()
        except OSError as error:
            raise Blocked(f"the scratch folder is unusable: {error.strerror}", _FIX) from None
        if (self.path / sweep.CLOSED).exists():
            raise Blocked("the run was interrupted", "run it again")
        return name

    def forget(self, engine: str, kind: str, name: str) -> None:
        (self.path / sweep.MADE / f"{engine} {kind} {name}").unlink(missing_ok=True)


_FIX = "set TMPDIR to a writable folder with free space"


@contextmanager
def scratch_space() -> Iterator[Scratch]:
    """Raises Blocked at the end if something could not be removed."""
    try:
        path = Path(tempfile.mkdtemp(prefix=sweep.PREFIX)).resolve()
        lock = os.open(path, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        (path / sweep.MADE).mkdir()
    except OSError as error:
        raise Blocked(f"no scratch folder can be made: {error.strerror}", _FIX) from None
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, "sh", sys.executable, "-m", sweep.__name__, path],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=Path(__file__).parents[2],
        start_new_session=True,
    )
    assert watchdog.stdin
    others = background(sweep.sweep_dead_runs, path.parent)
    try:
        yield Scratch(path)
    finally:
        try:
            sweep.sweep(path)
            watchdog.communicate(b"done\n")
        finally:
            os.close(lock)
            watchdog.stdin.close()
    others.result()
