"""Copies the real files that a policy lists under `copy` into their stand-ins."""

import os
import shutil
import stat
from collections.abc import Container
from pathlib import Path

from conformance.base.errors import Blocked
from conformance.model.mount_plan import Role
from conformance.stand_ins.roles import role_of

MOST_BYTES = 512 * 1024 * 1024
MOST_FILES = 100_000
_SECRET = Role.CREDENTIAL_STORE | Role.KEY | Role.SECRET_FILE


def copy_into(real: Path, stand_in: Path, secret: Container[Path]) -> None:
    """Copies a real file or folder into its stand-in. Links are copied, and never followed.

    Secrets keep their decoys. `secret` holds the stand-ins of those that no name gives away.
    """
    pending, size, count = [(real, stand_in)], 0, 0
    while pending:
        source, target = pending.pop()
        try:
            status = source.lstat()
            size, count = size + status.st_size, count + 1
            if size > MOST_BYTES or count > MOST_FILES:
                raise Blocked(
                    f"{real} is too much to copy (over 512 MB or {MOST_FILES:,} files)",
                    "list only what the launch needs in order to start under `copy`",
                )
            is_secret = role_of(str(source), status) & _SECRET or target in secret
            if not is_secret and not target.is_symlink():
                names = _copy(source, target, status)
                pending += [(source / name, target / name) for name in names]
        except OSError as error:
            raise Blocked(
                f"{source} cannot be copied: {error.strerror}", "correct `copy` in the policy"
            ) from None


def _copy(source: Path, target: Path, status: os.stat_result) -> list[str]:
    """Copies one entry, and gives the names in it."""
    if stat.S_ISDIR(status.st_mode):
        if not target.exists():
            target.mkdir()
            target.chmod(status.st_mode & 0o777 | 0o755)
        return os.listdir(source)
    if stat.S_ISREG(status.st_mode):
        shutil.copyfile(source, target)
        # The copy is ours, so whoever could read the original reads it as "others".
        target.chmod(status.st_mode & 0o777 | status.st_mode >> 6 & 0o5)
    elif stat.S_ISLNK(status.st_mode) and not target.exists():
        target.symlink_to(source.readlink())
    return []
