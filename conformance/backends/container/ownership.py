"""Gives a stand-in its real file's mode, owner and ACL, or the nearest thing that we may."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from conformance.model.launch import Launch
from conformance.model.mount_plan import Entry

_ACL = "system.posix_acl_access"


def imitate(path: Path, entry: Entry, launch: Launch) -> None:
    """Gives the stand-in at `path` the entry's owner, mode and ACL, as nearly as we may."""
    mode = stat.S_IMODE(entry.mode) & ~(stat.S_ISUID | stat.S_ISGID)
    if entry.owner:
        with suppress(OSError):
            os.chown(path, *entry.owner, follow_symlinks=False)
        made = path.lstat()
        if (made.st_uid, made.st_gid) != entry.owner:
            mode = _equivalent(mode, entry.owner, launch.exec_user or launch.user)
        if _copy_access_list(entry.path, path):
            mode |= entry.mode & 0o070  # These bits are now the list's mask.
        if launch.user_follows_host:
            mode = (mode >> 6 & 0o7) * 0o111
    # The host must be able to look into its own stand-ins.
    path.chmod(mode | 0o500 if entry.is_folder else mode)


def has_access_list(path: str) -> bool:
    """Says whether a file has a POSIX ACL. Raises OSError if it cannot be asked."""
    return sys.platform == "linux" and _ACL in os.listxattr(path)


def _copy_access_list(real: str, path: Path) -> bool:
    if sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(path, _ACL, os.getxattr(real, _ACL, follow_symlinks=False))
            return True
    return False


def _equivalent(mode: int, owner: tuple[int, int], container_user: str | None) -> int:
    """For a file that stays ours: we, and the launch's user, get what the real one gives each."""

    def granted(uid: int | None, groups: list[int]) -> int:
        shift = 6 if uid == owner[0] else 3 if owner[1] in groups else 0
        return mode >> shift & 0o7

    user, _, group = (container_user or "").partition(":")
    ours = granted(os.geteuid(), [os.getegid(), *os.getgroups()])
    theirs = granted(
        int(user) if user.isdecimal() else None, [int(group)] if group.isdecimal() else []
    )
    return ours << 6 | theirs << 3 | theirs
