"""Makes a run's scratch folder, and removes all it made: at its end, its death or the next run."""

import fcntl
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from conformance.backends.container.cleaning import remove_foreign
from conformance.backends.table import BACKENDS
from conformance.base.background import background
from conformance.base.errors import Blocked
from conformance.sandbox.scratch import (
    CLOSED,
    ELSEWHERE,
    MADE,
    PREFIX,
    TMPDIR_FIX,
    Scratch,
    is_out_of_room,
    second_folder,
    unusable,
)

# It outlives even a SIGKILL of our process group, and costs no Python until it is needed.
_WATCHDOG = 'read -r done || exec "$@"'
_LANES, _DEEPEST = 4, 16


def sweep(scratch: Path) -> None:
    """Closes a run to new work, and removes all that it recorded and its scratch folder."""
    with suppress(OSError):
        (scratch / CLOSED).touch()
    outside = [path for backend in BACKENDS.values() for path in backend.clean(scratch)]
    _remove_folder(scratch, [*outside, *second_folder(scratch)])


def _sweep_dead_runs(temporary: Path) -> None:
    """A live run holds the lock on its folder."""
    for scratch in temporary.glob(f"{PREFIX}*"):
        with suppress(OSError, Blocked):
            _sweep_if_dead(scratch, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _sweep_if_dead(scratch: Path, how: int) -> None:
    lock = os.open(scratch, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        if os.fstat(lock).st_uid == os.geteuid() and (scratch / MADE).is_dir():
            fcntl.flock(lock, how)
            if (scratch / MADE).is_dir():
                sweep(scratch)
    finally:
        os.close(lock)


def _remove_folder(scratch: Path, outside: list[Path]) -> None:
    """The records go last, so that a sweep that is cut short can be taken up again."""
    own = [path for path in scratch.iterdir() if path.is_dir()]
    own = [path for path in own if path.name not in (MADE, ELSEWHERE)]
    for folder in (*own, *outside):
        if folder.is_symlink() or not folder.is_dir():
            with suppress(OSError):  # Another user's file in /tmp is dealt with below.
                folder.unlink()
        _thin_out(str(folder))
        shutil.rmtree(folder, ignore_errors=True)
        if folder.exists():
            _unlock(folder)
            shutil.rmtree(folder, ignore_errors=True)
        if folder.exists():
            remove_foreign(scratch, folder)
    shutil.rmtree(scratch, ignore_errors=True)


def _thin_out(folder: str, parent: int | None = None, depth: int = 0) -> None:
    """Removes the many folders of sentinels side by side, since each waits for the disk."""

    def remove(names: list[str], own: int) -> None:
        try:
            for name in names:
                shutil.rmtree(name, ignore_errors=True, dir_fd=own)
        finally:
            os.close(own)

    with suppress(OSError), ExitStack() as stack:
        here = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        stack.callback(os.close, here)
        entries = stack.enter_context(os.scandir(here))
        names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        if len(names) > 4 * _LANES:
            # Each has a descriptor of its own, since an interrupt closes this one under them.
            wait([background(remove, names[lane::_LANES], os.dup(here)) for lane in range(_LANES)])
        elif depth < _DEEPEST:
            for name in names:
                _thin_out(name, here, depth + 1)


def _unlock(top: Path) -> None:
    """No sandbox is running by now, so a folder cannot turn into a link under our hands."""
    pending = [top]
    while pending:
        folder = pending.pop()
        with suppress(OSError):
            folder.chmod(0o700 | folder.lstat().st_mode & 0o777)
        with suppress(OSError):
            pending += [path for path in folder.iterdir() if stat.S_ISDIR(path.lstat().st_mode)]


@contextmanager
def scratch_space() -> Iterator[Scratch]:
    """Gives a run its scratch folder, and sweeps it at the end. Raises Blocked if that fails."""
    try:
        # Python would pass over a TMPDIR that is full, for a folder that the engine may not see.
        asked = os.environ.get("TMPDIR", "")
        place = asked if os.path.isdir(asked) and os.access(asked, os.W_OK) else None
        path = Path(tempfile.mkdtemp(prefix=PREFIX, dir=place)).resolve()
    except OSError as error:
        if is_out_of_room(error):
            raise unusable(error) from None
        raise Blocked(f"no scratch folder can be made: {error.strerror}", TMPDIR_FIX) from None
    try:
        lock = os.open(path, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        (path / MADE).mkdir()
    except OSError as error:
        path.rmdir()
        raise unusable(error) from None
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, "sh", sys.executable, "-m", __name__, path],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=Path(__file__).parents[2],
        start_new_session=True,
    )
    assert watchdog.stdin
    others = background(_sweep_dead_runs, path.parent)
    try:
        yield Scratch(path)
    except OSError as error:
        if not is_out_of_room(error):
            raise
        raise unusable(error) from None
    finally:
        try:
            sweep(path)
            watchdog.communicate(b"done\n")
        finally:
            os.close(lock)
            watchdog.stdin.close()
    others.result()


if __name__ == "__main__":
    # The watchdog's work. An engine that has stopped answering may come back.
    for _ in range(10):
        with suppress(Blocked):
            with suppress(FileNotFoundError):
                _sweep_if_dead(Path(sys.argv[1]), fcntl.LOCK_EX)
            break
        time.sleep(2)
