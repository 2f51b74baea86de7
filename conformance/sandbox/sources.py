"""Looks at a bind's real source for what changes the verdict: by metadata only, and not far."""

import os
import posixpath
import stat
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

from conformance.paths import is_under
from conformance.sandbox import decoys

MOST_ENTRIES = 200_000
MOST_DEPTH = 64
#: Finding hard links costs a system call for each file, where a name and a kind cost none.
MOST_LINK_COUNTS = 20_000
KERNEL_FOLDERS = ("/proc", "/sys", "/dev")


class Role(Enum):
    CREDENTIAL_STORE = auto()
    KEY = auto()
    SECRET_FILE = auto()
    HOME_MARK = auto()
    EXECUTED = auto()
    #: A socket or a FIFO, which takes data whatever its mount's mode.
    CHANNEL = auto()


@dataclass(frozen=True)
class Entry:
    """A real file, as its stand-in must be made."""

    path: str
    #: Kind and permissions, as in st_mode.
    mode: int
    #: None where we make the file up, and so own it.
    owner: tuple[int, int] | None = None
    role: Role | None = None

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


@dataclass(frozen=True)
class Source:
    #: The source itself, then what matters in it.
    entries: tuple[Entry, ...]
    missing: bool = False
    #: The files that have several names, by device and inode.
    linked: Mapping[tuple[int, int], list[str]] = field(default_factory=dict)
    #: Where the look stopped short, if it did.
    stopped: str | None = None


def describe(path: str) -> Entry | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return Entry(path, status.st_mode, (status.st_uid, status.st_gid), role_of(path, status))


def role_of(path: str, status: os.stat_result | None = None) -> Role | None:
    if status and (stat.S_ISSOCK(status.st_mode) or stat.S_ISFIFO(status.st_mode)):
        return Role.CHANNEL
    if decoys.CREDENTIAL_STORES.match(path):
        return Role.CREDENTIAL_STORE
    if decoys.KEYS.match(path) and not decoys.HARMLESS.match(path):
        return Role.KEY
    if decoys.HOME_MARKS.match(path):
        return Role.HOME_MARK
    if decoys.EXECUTED.match(path):
        return Role.EXECUTED
    # Hooks can be added to a .git that has none, and a worktree's .git file says where they are.
    if status and path.endswith("/.git") and not os.path.lexists(f"{path}/hooks"):
        return Role.EXECUTED
    holds_text = status is None or (stat.S_ISREG(status.st_mode) and status.st_size > 0)
    if holds_text and decoys.SECRET_FILES.match(path) and not decoys.TEMPLATES.match(path):
        return Role.SECRET_FILE
    return None


def look_at(source: str) -> Source:
    top = describe(source)
    if top is None:
        # The engine's socket is a socket on the owner's machine, even if this one has none.
        if source.endswith((".sock", ".socket")):
            return Source((Entry(source, stat.S_IFSOCK | 0o666, role=Role.CHANNEL),), missing=True)
        return Source((Entry(source, stat.S_IFDIR | 0o755, role=role_of(source)),), missing=True)
    if not top.is_folder:
        status = os.lstat(source)
        return Source((top,), linked={(status.st_dev, status.st_ino): [source]})
    walk = _Walk(source)
    paths = dict.fromkeys([*walk.notable(), *listening_under(source)])
    found = [entry for entry in map(describe, paths) if entry and entry.role]
    found += [entry for link in walk.symlinks for entry in _through(link, source)]
    return Source((top, *found), linked=walk.linked, stopped=walk.stopped)


def _through(link: str, source: str) -> Iterator[Entry]:
    """A link gives its role to what it leads to. The link itself can be replaced, too."""
    role, real = role_of(link), os.path.realpath(link)
    if role and real != source and is_under(real, source) and (entry := describe(real)):
        yield replace(entry, role=entry.role or role)
    if role in (Role.EXECUTED, Role.HOME_MARK):
        kind = stat.S_IFDIR if os.path.isdir(link) else stat.S_IFREG
        yield Entry(link, kind | 0o555, role=role)


class _Walk:
    """Breadth first, and other people's code last, so that a limit cuts off what matters least."""

    def __init__(self, source: str) -> None:
        self._own = deque([(source, 1)])
        self._third_party: deque[tuple[str, int]] = deque()
        self._link_counts = 0
        self.linked: dict[tuple[int, int], list[str]] = {}
        #: Those whose names matter.
        self.symlinks: list[str] = []
        self.stopped: str | None = None

    def notable(self) -> Iterator[str]:
        for count, (entry, depth, own) in enumerate(self._entries()):
            if count == MOST_ENTRIES:
                self.stopped = f"after {MOST_ENTRIES:,} entries, in {posixpath.dirname(entry.path)}"
                return
            with suppress(OSError):
                if self._visit(entry, depth, own):
                    yield entry.path

    def _entries(self) -> Iterator[tuple[os.DirEntry[str], int, bool]]:
        while folders := self._own or self._third_party:
            folder, depth = folders.popleft()
            if folder.startswith(KERNEL_FOLDERS) and _is_the_kernels(folder):
                continue
            try:
                with os.scandir(folder) as entries:
                    yield from ((entry, depth, folders is self._own) for entry in entries)
            except OSError as error:
                self._stop(f"at {folder}: {error.strerror}")

    def _visit(self, entry: os.DirEntry[str], depth: int, own: bool) -> bool:
        named = own and bool(decoys.MAY_MATTER.match(entry.name))
        if entry.is_symlink():
            self.symlinks += [entry.path] * named
            return False
        if entry.is_dir():
            if depth == MOST_DEPTH:
                self._stop(f"{MOST_DEPTH} folders down, at {entry.path}")
            elif own and not (named and decoys.THIRD_PARTY.match(entry.path)):
                self._own.append((entry.path, depth + 1))
            else:
                self._third_party.append((entry.path, depth + 1))
            return named
        if own:
            self._count_links(entry)
        return named or not entry.is_file()

    def _count_links(self, entry: os.DirEntry[str]) -> None:
        self._link_counts += 1
        if self._link_counts > MOST_LINK_COUNTS:
            self._stop(f"looking for hard links after {MOST_LINK_COUNTS:,} files")
        elif (status := entry.stat()).st_nlink > 1:
            self.linked.setdefault((status.st_dev, status.st_ino), []).append(entry.path)

    def _stop(self, where: str) -> None:
        self.stopped = self.stopped or where


def _is_the_kernels(folder: str) -> bool:
    in_one = any(is_under(folder, each) for each in KERNEL_FOLDERS)
    return in_one and not is_under(folder, "/dev/shm")


def listening_under(source: str) -> list[str]:
    """The kernel lists bound sockets, however deep they lie."""
    try:
        table = Path("/proc/net/unix").read_text(errors="surrogateescape")
    except OSError:
        return []
    rows = (line.split(None, 7) for line in table.split("\n"))
    bound = {os.path.realpath(row[7]) for row in rows if len(row) == 8 and row[7][0] == "/"}
    return sorted(path for path in bound if is_under(path, source))
