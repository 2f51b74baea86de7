"""Removes what a run made: at its end, after its death, or at the start of the next one."""

import fcntl
import os
import shutil
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

from conformance.base.errors import Blocked
from conformance.base.quoting import quoted
from conformance.sandbox.engine import ENGINES, Engine, EngineRefused
from conformance.wrapper.leftovers import left_outside, stop_keepers

PREFIX = "conformance-"
MADE, IMAGE, CLOSED = "made-by-conformance", "image", "closed"
KINDS = ("container", "volume", "network")
_GONE = ("no such", "not found")


def remove(engine: Engine, kind: str, names: list[str]) -> None:
    """What is already gone is no error. What another process is removing is waited for."""
    for tries_left in reversed(range(50)):
        try:
            if kind == "container":
                engine.remove_containers(*names)
            else:
                engine.run(kind, "rm", *names, timeout=30)
        except EngineRefused as error:
            if len(names) > 1:
                for name in names:
                    remove(engine, kind, [name])
            elif not any(words in error.reason.lower() for words in _GONE):
                if not tries_left:
                    raise
                time.sleep(0.1)
                continue
        return


def sweep(scratch: Path) -> None:
    with suppress(OSError):
        (scratch / CLOSED).touch()
    stop_keepers(scratch)
    if _remove_recorded(scratch):
        # An engine finishes a `create` whose client was killed, so that one can appear late.
        time.sleep(1)
        _remove_recorded(scratch)
    _remove_folder(scratch)


def sweep_dead_runs(temporary: Path) -> None:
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


def _remove_recorded(scratch: Path) -> bool:
    records = [record.name.split(" ") for record in (scratch / MADE).iterdir()]
    for kind in KINDS:
        for engine in ENGINES:
            names = [each[-1] for each in records if each[:2] == [engine, kind]]
            if names := [name for name in names if name.startswith(PREFIX)]:
                remove(Engine(engine), kind, names)
    return bool(records)


def _remove_folder(scratch: Path) -> None:
    """The records go last, so that a sweep that is cut short can be taken up again."""
    own = [path for path in scratch.iterdir() if path.is_dir() and path.name != MADE]
    for folder in (*own, *left_outside(scratch)):
        if folder.is_symlink() or not folder.is_dir():
            folder.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        if folder.exists():
            _unlock(folder)
            shutil.rmtree(folder, ignore_errors=True)
        if folder.exists():
            _remove_foreign(scratch, folder)
    shutil.rmtree(scratch, ignore_errors=True)


def _unlock(top: Path) -> None:
    """No sandbox is running by now, so a folder cannot turn into a link under our hands."""
    pending = [top]
    while pending:
        folder = pending.pop()
        with suppress(OSError):
            folder.chmod(0o700 | folder.lstat().st_mode & 0o777)
        with suppress(OSError):
            pending += [path for path in folder.iterdir() if stat.S_ISDIR(path.lstat().st_mode)]


def _remove_foreign(scratch: Path, folder: Path) -> None:
    """Files of another uid can be removed only by the engine that made them."""
    for record in scratch.glob(f"{IMAGE} *"):
        _, name, image = record.name.split(" ")
        with suppress(EngineRefused):
            if name == "podman" and os.geteuid() != 0:
                Engine(name).run("unshare", "rm", "-rf", "--", str(folder))
            else:
                Engine(name).run(
                    *("run", "--rm", "--pull=never", "--network=none", "--user=0", "--read-only"),
                    *("--cap-drop=ALL", "--cap-add=DAC_OVERRIDE", "--cap-add=FOWNER"),
                    *(f"--volume={folder}:/leftovers", "--entrypoint=rm", image),
                    *("-rf", "/leftovers"),
                )
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
    raise Blocked(
        f"{folder} holds files that cannot be removed", f"sudo rm -r {quoted(str(folder))}"
    )


if __name__ == "__main__":
    # The watchdog's work. An engine that has stopped answering may come back.
    for _ in range(10):
        with suppress(Blocked):
            with suppress(FileNotFoundError):
                _sweep_if_dead(Path(sys.argv[1]), fcntl.LOCK_EX)
            break
        time.sleep(2)
