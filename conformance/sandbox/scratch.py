"""A run's private folder, which also records everything that the run made in an engine."""

import errno
import os
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path

from conformance.base.errors import Blocked, Obstacle

PREFIX = "conformance-"
MADE, IMAGE, CLOSED = "made-by-conformance", "image", "closed"
TMPDIR_FIX = "set TMPDIR to a writable folder with free space"
FULL = Obstacle("the temporary folder is full: no space is left in it", TMPDIR_FIX)
#: With less than this left, in bytes and in files, a write of ours may have been refused.
_LEAST_ROOM = (256 * 1024, 32)


@dataclass(frozen=True)
class Scratch:
    """A run's temporary folder, with the records by which the sweep finds what it made."""

    path: Path

    def folder(self) -> Path:
        """Makes a new, empty folder in it."""
        return Path(tempfile.mkdtemp(prefix="", dir=self.path))

    def record(self, engine: str, kind: str, image: str = "") -> str:
        """Gives a name for something about to be made, noted first so that it cannot be lost."""
        name = f"{PREFIX}{secrets.token_hex(6)}"
        try:
            (self.path / MADE / f"{engine} {kind} {name}").touch()
            if image:
                (self.path / f"{IMAGE} {engine} {image}").touch()
        except OSError as error:
            raise unusable(error) from None
        if (self.path / CLOSED).exists():
            raise Blocked("the run was interrupted", "run it again")
        return name

    def is_full(self) -> bool:
        """Whether so little room is left that a write of ours may have been refused."""
        room = os.statvfs(self.path)
        least_bytes, least_files = _LEAST_ROOM
        # Some file systems count no files, and report none at all.
        out_of_files = room.f_files > 0 and room.f_favail < least_files
        return out_of_files or (room.f_blocks > 0 and room.f_bavail * room.f_frsize < least_bytes)

    def forget(self, engine: str, kind: str, name: str) -> None:
        """Drops the record of something that has been removed."""
        (self.path / MADE / f"{engine} {kind} {name}").unlink(missing_ok=True)


def is_out_of_room(error: OSError) -> bool:
    """Whether an error says that the disk is full, or the quota used up."""
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def unusable(error: OSError) -> Blocked:
    """Turns an error in the scratch folder into a Blocked that names its cause."""
    if is_out_of_room(error):
        return Blocked(FULL.reason, FULL.fix)
    reason = f"the scratch folder is unusable: {error.strerror} ({error.filename})"
    return Blocked(reason, TMPDIR_FIX)
