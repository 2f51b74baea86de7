"""Rootless Docker makes each user inside, but root, a subordinate id of whoever runs it."""

import getpass
import os
from contextlib import suppress
from pathlib import Path

from conformance.base.quoting import quoted


def granting(uid: int, folder: str | None) -> str:
    """Gives the command that lets a user inside write to a folder, and us to what it makes."""
    ids = (f"u:{_outside(uid)}:rwX", f"u:{os.getuid()}:rwX")
    rules = ",".join([*ids, *(f"d:{each}" for each in ids)])
    return f"setfacl -R -m {rules} {quoted(folder) if folder else 'FOLDER'}"


def _outside(uid: int) -> int | str:
    with suppress(OSError, ValueError, KeyError):
        for line in Path("/etc/subuid").read_text().splitlines():
            if line.partition(":")[0] in (getpass.getuser(), str(os.getuid())):
                return int(line.split(":")[1]) + uid - 1
    return f"FIRST_SUBUID+{uid - 1}"
