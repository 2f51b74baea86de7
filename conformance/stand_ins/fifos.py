"""FIFOs in the stand-in workspace, by which the host talks to a process inside."""

import os
from pathlib import Path

from conformance.stand_ins import watch


def make_fifo(folder: Path, name: str, mode: int) -> int:
    """Makes a FIFO that every user may open, and opens it without waiting for its other end."""
    with watch.opened(folder) as opened:
        os.mkfifo(name, dir_fd=opened)
    end = open_fifo(folder, name, mode)
    os.fchmod(end, 0o666)
    return end


def open_fifo(folder: Path, name: str, mode: int) -> int:
    """Opens one more end of such a FIFO. An end for writing alone needs a reader first."""
    with watch.opened(folder) as opened:
        end = os.open(name, mode | os.O_NONBLOCK | os.O_NOFOLLOW, dir_fd=opened)
    os.set_blocking(end, True)
    return end
