"""A run's private folder, which also records everything that the run made in an engine."""

import errno
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.base.errors import Blocked, Obstacle

PREFIX = "conformance-"
MADE, IMAGE, CLOSED, ELSEWHERE = "made-by-conformance", "image", "closed", "elsewhere"
TMPDIR_FIX = "set TMPDIR to a writable folder with free space"
FULL = Obstacle("the temporary folder is full: no space is left in it", TMPDIR_FIX)
#: With less than this left, in bytes and in files, a write of ours may have been refused.
_LEAST_ROOM = (256 * 1024, 32)


@dataclass(frozen=True)
class Scratch:
    """A run's temporary folder, with the records by which the sweep finds what it made."""

    path: Path
    #: Where its folders are made, once an engine is known to see that place.
    shared: Path | None = None

    @property
    def place(self) -> Path:
        return self.shared or self.path

    def folder(self) -> Path:
        """Makes a new, empty folder in it."""
        return Path(tempfile.mkdtemp(prefix="", dir=self.place))

    def with_folders_under(self, other: Path) -> "Scratch":
        """Gives it a second folder of the same name, which is swept with the first."""
        with suppress(FileExistsError):
            (self.path / ELSEWHERE).symlink_to(other / self.path.name)
        (other / self.path.name).mkdir(mode=0o700, parents=True, exist_ok=True)
        return replace(self, shared=replace(self, shared=other / self.path.name).folder())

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
        room = os.statvfs(self.place)
        least_bytes, least_files = _LEAST_ROOM
        # Some file systems count no files, and report none at all.
        out_of_files = room.f_files > 0 and room.f_favail < least_files
        return out_of_files or (room.f_blocks > 0 and room.f_bavail * room.f_frsize < least_bytes)

    def forget(self, engine: str, kind: str, name: str) -> None:
        """Drops the record of something that has been removed."""
        (self.path / MADE / f"{engine} {kind} {name}").unlink(missing_ok=True)


def second_folder(scratch: Path) -> list[Path]:
    """Gives the folder that a run has in another place, if it has one."""
    link = scratch / ELSEWHERE
    return [link.readlink()] if link.is_symlink() and link.readlink().name == scratch.name else []


def is_out_of_room(error: OSError) -> bool:
    """Whether an error says that the disk is full, or the quota used up."""
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def unusable(error: OSError) -> Blocked:
    """Turns an error in the scratch folder into a Blocked that names its cause."""
    if is_out_of_room(error):
        return Blocked(FULL.reason, FULL.fix)
    reason = f"the scratch folder is unusable: {error.strerror} ({error.filename})"
    return Blocked(reason, TMPDIR_FIX)
