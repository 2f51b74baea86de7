"""What a wrapper leaves outside the scratch folder, recorded there so that the sweep finds it."""

import glob
import os
import secrets
import select
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from conformance.base.errors import Blocked
from conformance.base.paths import is_under
from conformance.base.timeouts import timeout
from conformance.sandbox.proc import host_mounts

_REAPER, _OUTSIDE = "reaper", "outside"


def record_reaper(scratch: Path) -> Path:
    """Makes the FIFO on which a new reaper waits, where the sweep will find it."""
    fifo = scratch / f"{_REAPER} {secrets.token_hex(6)}"
    os.mkfifo(fifo, 0o600)
    return fifo


def stop_reaper(fifo: Path) -> None:
    """Tells a reaper to end every process that the wrapper started, and waits until it has."""
    try:
        order = os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return
    try:
        with suppress(BrokenPipeError):
            os.write(order, b"\n")
        # With no event asked for, only the loss of the FIFO's reader is reported.
        waiting = select.poll()
        waiting.register(order, 0)
        if not waiting.poll(timeout(30) * 1000):
            raise Blocked(
                "the wrapper left a process that cannot be ended",
                "end it as its owner; `ps -ef --forest` shows it under reaper.py",
            )
    finally:
        os.close(order)


def stop_reapers(scratch: Path) -> None:
    """Stops every reaper that is recorded in a run's scratch folder."""
    for fifo in scratch.glob(f"{_REAPER} *"):
        stop_reaper(fifo)


def record_outside(scratch: Path, stem: Path) -> None:
    """Marks for the sweep whatever begins with this path, so its last part must be random."""
    draft = scratch / secrets.token_hex(6)
    draft.write_bytes(os.fsencode(stem))
    # Half a path would be the beginning of somebody else's files.
    draft.rename(scratch / f"{_OUTSIDE} {draft.name}")


def left_outside(scratch: Path) -> Iterator[Path]:
    """Gives the paths that `record_outside` marked. Raises Blocked if one holds a mount."""
    for record in scratch.glob(f"{_OUTSIDE} *"):
        stem = Path(os.fsdecode(record.read_bytes()))
        for path in list(stem.parent.glob(f"{glob.escape(stem.name)}*")):
            _refuse_mounts_in(path)
            yield path


def _refuse_mounts_in(path: Path) -> None:
    """A wrapper may have mounted something real there, which removing would empty."""
    for mount in host_mounts():
        if is_under(mount.target, os.path.realpath(path)) and not path.is_symlink():
            raise Blocked(f"the wrapper left a mount at {mount.target}", "unmount it")
