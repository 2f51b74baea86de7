"""Starts a wrapper, and can end all that it started: reaper.py FIFO CLOSED COMMAND...

No engine knows a wrapper's processes, and one that leaves its session is lost to any signal. So
this adopts every orphan, and ends them all once a byte arrives on the FIFO. It is run by its
path, with nothing of the package, and outlives the run so that the sweep can send that byte.
"""

import ctypes
import fcntl
import os
import select
import signal
import sys
import termios
import time

NAME = "conformance-rpr"
_SET_NAME, _SET_CHILD_SUBREAPER = 15, 36
#: Seconds for a wrapper whose shell has ended to do its own clean-up.
_GRACE = 2


def run(fifo: str, closed: str, command: list[str]) -> None:
    """Starts the command unless `closed` exists, and reaps. A byte on the FIFO ends it all."""
    os.setsid()
    if os.isatty(0):
        # As in a user's shell. The terminal's hang-up must not end the reaper before its work.
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGHUP, lambda *_: None)
    libc = ctypes.CDLL(None)
    libc.prctl(_SET_NAME, NAME.encode(), 0, 0, 0)
    libc.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    order = os.open(fifo, os.O_RDWR)
    if os.path.exists(closed):
        return
    woken, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    wrapper = os.posix_spawnp(command[0], command, os.environ, setsigdef=ignored_by_python)
    # Whoever talks to the wrapper must see its end when it ends.
    os.closerange(0, 3)
    while _reap():
        if order in select.select([order, woken], [], [])[0]:
            _end_all(wrapper)
            return
        os.read(woken, 4096)


def _reap() -> bool:
    """Whether any child is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _end_all(wrapper: int) -> None:
    """Only children are killed: a child's pid cannot be another's until we have reaped it."""
    deadline = time.monotonic() + _GRACE
    while _reap():
        children = _children()
        if wrapper not in children or time.monotonic() > deadline:
            for child in children:
                # A child of another user stays, and the sweep says that it does.
                ctypes.CDLL(None).kill(child, signal.SIGKILL)
        time.sleep(0.005)


def _children() -> list[int]:
    return [int(pid) for pid in os.listdir("/proc") if pid.isdecimal() and _is_child(pid)]


def _is_child(pid: str) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid()
    except (OSError, IndexError):
        return False


if __name__ == "__main__" and os.fork() == 0:
    try:
        run(sys.argv[1], sys.argv[2], sys.argv[3:])
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
