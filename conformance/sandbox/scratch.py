"""A run's private folder, which also records everything that the run made in an engine."""

import errno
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

from conformance.base.background import background
from conformance.base.errors import Blocked, Obstacle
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
            raise unusable(error) from None
        if (self.path / sweep.CLOSED).exists():
            raise Blocked("the run was interrupted", "run it again")
        return name

    def is_full(self) -> bool:
        room = os.statvfs(self.path)
        least_bytes, least_files = _LEAST_ROOM
        # Some file systems count no files, and report none at all.
        out_of_files = room.f_files > 0 and room.f_favail < least_files
        return out_of_files or (room.f_blocks > 0 and room.f_bavail * room.f_frsize < least_bytes)

    def forget(self, engine: str, kind: str, name: str) -> None:
        (self.path / sweep.MADE / f"{engine} {kind} {name}").unlink(missing_ok=True)


_FIX = "set TMPDIR to a writable folder with free space"
FULL = Obstacle("the temporary folder is full: no space is left in it", _FIX)
#: With less than this left, in bytes and in files, a write of ours may have been refused.
_LEAST_ROOM = (256 * 1024, 32)


def is_out_of_room(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def unusable(error: OSError) -> Blocked:
    """An error in the scratch folder, with its cause."""
    if is_out_of_room(error):
        return Blocked(FULL.reason, FULL.fix)
    return Blocked(f"the scratch folder is unusable: {error.strerror} ({error.filename})", _FIX)


@contextmanager
def scratch_space() -> Iterator[Scratch]:
    """Raises Blocked at the end if something could not be removed."""
    try:
        # Python would pass over a TMPDIR that is full, for a folder that the engine may not see.
        asked = os.environ.get("TMPDIR", "")
        place = asked if os.path.isdir(asked) and os.access(asked, os.W_OK) else None
        path = Path(tempfile.mkdtemp(prefix=sweep.PREFIX, dir=place)).resolve()
    except OSError as error:
        if is_out_of_room(error):
            raise unusable(error) from None
        raise Blocked(f"no scratch folder can be made: {error.strerror}", _FIX) from None
    try:
        lock = os.open(path, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        (path / sweep.MADE).mkdir()
    except OSError as error:
        path.rmdir()
        raise unusable(error) from None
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
    except OSError as error:
        if not is_out_of_room(error):
            raise
        raise unusable(error) from None
    finally:
        try:
            sweep.sweep(path)
            watchdog.communicate(b"done\n")
        finally:
            os.close(lock)
            watchdog.stdin.close()
    others.result()
