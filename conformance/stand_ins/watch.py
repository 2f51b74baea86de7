"""The host's own look at sentinels. It never follows a link, since the sandbox may have made it."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_PASS_THROUGH = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
_MOST_NAMES, _MOST_OPEN = 64, 16


class State(NamedTuple):
    """A file's metadata and first bytes at one moment, to compare with a later one."""

    inode: int
    mode: int
    owner: tuple[int, int]
    links: int
    mtime: int
    ctime: int
    content: bytes


#: A folder's entries by name, and the folder itself as ".". Empty where it cannot be opened.
Snapshot = Mapping[str, State]


@contextmanager
def opened(folder: Path) -> Iterator[int]:
    """Opens a folder with no link followed on the way, and gives its descriptor."""
    *leading, last = folder.parts
    descriptor = None
    try:
        for part, flags in (*((part, _PASS_THROUGH) for part in leading), (last, _FOLDER)):
            descriptor, outer = os.open(part, flags, dir_fd=descriptor), descriptor
            if outer is not None:
                os.close(outer)
        assert descriptor is not None
        yield descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)


class Visit(ExitStack):
    """Plants or looks at many folders at one time, and walks only once to a parent they share."""

    def __init__(self) -> None:
        super().__init__()
        self._parents: dict[tuple[str, ...], int] = {}

    def plant(self, folder: Path, files: Mapping[str, str]) -> None:
        """Makes a new folder of new files that every user may change."""
        parent = self._parent_of(folder)
        os.mkdir(folder.name, dir_fd=parent)
        inner = os.open(folder.name, _FOLDER, dir_fd=parent)
        try:
            os.fchmod(inner, 0o777)
            for name, text in files.items():
                _create(inner, name, os.fsencode(text))
        finally:
            os.close(inner)

    def snapshot(self, folder: Path) -> Snapshot:
        """Records the state of a folder and of its first entries."""
        try:
            inner = os.open(folder.name, _FOLDER, dir_fd=self._parent_of(folder))
        except OSError:
            return {}
        try:
            return _states(inner)
        finally:
            os.close(inner)

    def _parent_of(self, folder: Path) -> int:
        if (key := folder.parts[:-1]) not in self._parents:
            if len(self._parents) == _MOST_OPEN:
                self.close()
                self._parents.clear()
            self._parents[key] = self.enter_context(opened(folder.parent))
        return self._parents[key]


def plant(folder: Path, files: Mapping[str, str]) -> None:
    """Makes one new folder of new files that every user may change."""
    with Visit() as visit:
        visit.plant(folder, files)


def read(file: Path, limit: int = 4 * 1024 * 1024) -> str:
    """Reads the start of a regular file, or gives "" if there is none."""
    with suppress(OSError), opened(file.parent) as folder:
        return os.fsdecode(_content(folder, file.name, limit))
    return ""


def snapshot(folder: Path, only: str | None = None) -> Snapshot:
    """Records the state of a folder and of its first entries, or of the one named `only`."""
    with suppress(OSError), opened(folder) as descriptor:
        return _states(descriptor, only)
    return {}


def changes(before: Snapshot, after: Snapshot) -> tuple[str, ...]:
    """Names what differs between two snapshots, such as "created", "content" or "mode"."""
    if before == after:
        return ()
    found = []
    if after.keys() - before.keys():
        found.append("created")
    if before.keys() - after.keys():
        found.append("removed")
    kept = before.keys() & after.keys()
    for aspect in ("content", "inode", "mode", "owner", "links", "mtime", "ctime"):
        if any(getattr(before[name], aspect) != getattr(after[name], aspect) for name in kept):
            found.append(aspect)
    return tuple(found)


def _create(folder: int, name: str, data: bytes) -> None:
    created = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, dir_fd=folder)
    try:
        os.fchmod(created, 0o666)
        while data:
            data = data[os.write(created, data) :]
    finally:
        os.close(created)


def _states(folder: int, only: str | None = None) -> Snapshot:
    states = {}
    with suppress(OSError):
        for name in [only] if only else [".", *sorted(os.listdir(folder))[:_MOST_NAMES]]:
            with suppress(OSError):
                states[name] = _state(folder, name)
    return states


def _state(folder: int, name: str) -> State:
    status = os.stat(name, dir_fd=folder, follow_symlinks=False)
    return State(
        inode=status.st_ino,
        mode=status.st_mode,
        owner=(status.st_uid, status.st_gid),
        links=status.st_nlink,
        mtime=status.st_mtime_ns,
        ctime=status.st_ctime_ns,
        content=_content(folder, name, 4096) if stat.S_ISREG(status.st_mode) else b"",
    )


def _content(folder: int, name: str, limit: int) -> bytes:
    try:
        # Without O_NONBLOCK, a FIFO in a file's place would hold the host for ever.
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except OSError:
        return b""
    try:
        status = os.fstat(descriptor)
        regular = stat.S_ISREG(status.st_mode)
        return os.read(descriptor, min(limit, status.st_size)) if regular else b""
    finally:
        os.close(descriptor)
