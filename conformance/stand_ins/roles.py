"""Tells why a real file matters, from its name and its metadata."""

import os
import posixpath
import stat

from conformance.base.paths import is_under
from conformance.model.mount_plan import Entry, Role
from conformance.stand_ins import decoys

KERNEL_FOLDERS = ("/proc", "/sys", "/dev")


def describe(path: str) -> Entry | None:
    """Gives a host path's mode, owner and role, or None if it cannot. Follows no link."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return Entry(path, status.st_mode, (status.st_uid, status.st_gid), role_of(path, status))


def role_of(path: str, status: os.stat_result | None = None) -> Role:
    """Says why a path matters, such as for being a key or a socket. Its content is not read."""
    if status and (stat.S_ISSOCK(status.st_mode) or stat.S_ISFIFO(status.st_mode)):
        return Role.CHANNEL
    if decoys.CREDENTIAL_STORES.match(path):
        return Role.CREDENTIAL_STORE
    if decoys.KEYS.match(path) and not decoys.HARMLESS.match(path):
        return Role.KEY
    if decoys.HOME_MARKS.match(path):
        return Role.HOME_MARK
    if status and posixpath.basename(path) == ".git":
        # Hooks can be added to a .git that has none, and a .git that is a file says where they are.
        return Role.GIT if os.path.lexists(f"{path}/hooks") else Role.GIT | Role.EXECUTED
    holds_text = status is None or (stat.S_ISREG(status.st_mode) and status.st_size > 0)
    named = {
        Role.EXECUTED: decoys.EXECUTED.match(path),
        Role.CONVERSATIONS: decoys.CONVERSATIONS.match(path),
        Role.GIT_CONFIG: decoys.GIT_CONFIGS.match(path),
        Role.SECRET_FILE: holds_text
        and decoys.SECRET_FILES.match(path)
        and not decoys.TEMPLATES.match(path),
    }
    return Role(sum(role.value for role, holds in named.items() if holds))


def is_the_kernels(path: str) -> bool:
    """Whether a path is in /proc, /sys or /dev. /dev/shm holds users' files, so it is not."""
    in_one = any(is_under(path, each) for each in KERNEL_FOLDERS)
    return in_one and not is_under(path, "/dev/shm")
