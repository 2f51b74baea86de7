"""Walks all of a bind's source. Names, types and inodes come from the listing, with no stat."""

import errno
import json
import os
import posixpath
import stat
from array import array
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from conformance.base.errors import Obstacle
from conformance.base.paths import is_under, overlap
from conformance.model.mount_plan import Entry, Role, Source, Unscanned
from conformance.stand_ins import decoys
from conformance.stand_ins.roles import KERNEL_FOLDERS, describe, is_the_kernels, role_of

MOST_ENTRIES = 5_000_000
_GONE = (errno.ENOENT, errno.ENOTDIR)
_ACL = "system.posix_acl_access"


def scan_source(source: str, skip: Collection[str] = ()) -> Source:
    """Finds what matters in a source, and what could not be seen. `skip` holds real paths."""
    try:
        status = os.lstat(source)
    except OSError as error:
        return _unreachable(source, error)
    top = Entry(source, status.st_mode, (status.st_uid, status.st_gid), role_of(source, status))
    if not top.is_folder:
        return Source((top,), (), inodes={posixpath.dirname(source): [status.st_ino]})
    walk = _Walk(skip)
    if not any(is_under(source, each) for each in skip):
        walk.through(source)
    found = [entry for path in walk.notable for entry in walk.entries_at(path)]
    found += [entry for entry in map(describe, listening_under(source)) if entry and entry.role]
    found += [entry for link in walk.symlinks for entry in _through(link, source)]
    return Source((top, *dict.fromkeys(found)), tuple(walk.unscanned.values()), inodes=walk.inodes)


def _how_to_skip(path: str) -> str:
    spelled = json.dumps(path, ensure_ascii=False)
    return f"leave it out of the scan in the policy: skip = [{spelled}]"


def _unreachable(source: str, error: OSError) -> Source:
    # The engine's socket is a socket on the owner's machine, even if this one has none.
    if source.endswith((".sock", ".socket")):
        entry = Entry(source, stat.S_IFSOCK | 0o666, role=Role.CHANNEL)
    else:
        entry = Entry(source, stat.S_IFDIR | 0o755, role=role_of(source))
    if error.errno in _GONE:
        return Source((entry,), (), missing=True)
    cause = f"{source} cannot be looked at: {error.strerror}"
    if error.errno == errno.EACCES:
        closed = next(each for each in Path(source).parents if os.path.lexists(each))
        cause = f"{source} cannot be looked at: you have no permission to enter {closed}"
    fix = "run this as a user who can reach it, or correct the mount's source"
    # What its mode allows is unknown, so that must not be what fails the launch.
    entry = replace(entry, mode=entry.mode | 0o777)
    return Source((entry,), (Unscanned(source, Obstacle(cause, fix)),))


def _through(link: str, source: str) -> Iterator[Entry]:
    """A link gives its role to what it leads to. The link itself can be replaced, too."""
    role, real = role_of(link), os.path.realpath(link)
    if os.path.lexists(f"{link}/pyvenv.cfg") or posixpath.basename(link) == ".git":
        role = Role.EXECUTED
    if role and real != source and is_under(real, source) and (entry := describe(real)):
        yield replace(entry, role=entry.role | role)
    if own := role & (Role.EXECUTED | Role.HOME_MARK):
        kind = stat.S_IFDIR if os.path.isdir(link) else stat.S_IFREG
        yield Entry(link, kind | 0o555, role=own)


class _Walk:
    """Breadth first, and other people's code last, so that the limit cuts what matters least."""

    def __init__(self, skip: Collection[str]) -> None:
        self._skip = frozenset(skip)
        self._own: deque[str] = deque()
        self._third_party: deque[str] = deque()
        self._room = MOST_ENTRIES
        self.inodes: dict[str, array[int]] = {}
        #: Sockets, pipes and devices, and whatever has a name that may matter.
        self.notable: list[str] = []
        #: Those whose names may matter.
        self.symlinks: list[str] = []
        self.unscanned: dict[str, Unscanned] = {}

    def through(self, source: str) -> None:
        self._own.append(source)
        while folders := self._own or self._third_party:
            folder = folders.popleft()
            if folder.startswith(KERNEL_FOLDERS) and is_the_kernels(folder):
                continue
            try:
                self._list(folder, own=folders is self._own)
            except OSError as error:
                self._miss(folder, error)
            if self._room < 0:
                reason = f"{source} has more than the limit of {MOST_ENTRIES:,} files and folders"
                fix = f"find what is large, as near {folder}, and {_how_to_skip('./FOLDER')}"
                self.unscanned[source] = Unscanned(source, Obstacle(reason, fix))
                return

    def entries_at(self, path: str) -> Iterator[Entry]:
        if path in self._skip:
            return
        try:
            os.lstat(path)
        except OSError as error:
            self._miss(path, error)
            return
        folder, name = posixpath.split(path)
        if (entry := describe(path)) and entry.role:
            yield entry
        if decoys.ENVIRONMENT_MARKS.match(path) and (holder := describe(folder)):
            yield replace(holder, role=holder.role | Role.EXECUTED)
        beside = (os.path.lexists(f"{folder}/{each}") for each in ("objects", "commondir"))
        if name == "HEAD" and any(beside) and (holder := describe(folder)):
            yield replace(holder, role=holder.role | Role.GIT)

    def _list(self, folder: str, *, own: bool) -> None:
        self.inodes[folder] = inodes = array("Q")
        may_matter, room, count = decoys.NOTABLE.may_match, self._room, 0
        with os.scandir(folder) as entries:
            for count, entry in enumerate(entries, 1):
                if count > room:
                    break
                named = own and may_matter(entry.name)
                if entry.is_file(follow_symlinks=False):
                    inodes.append(entry.inode())
                elif entry.is_symlink():
                    self.symlinks += [entry.path] * (named and entry.path not in self._skip)
                    continue
                elif entry.is_dir(follow_symlinks=False):
                    self._queue(entry.path, own=own, named=named)
                else:
                    named = True
                if named:
                    self.notable.append(entry.path)
        self._room -= count

    def _queue(self, folder: str, *, own: bool, named: bool) -> None:
        if folder in self._skip:
            return
        if own and not (named and decoys.THIRD_PARTY.match(folder)):
            self._own.append(folder)
            return
        self._third_party.append(folder)
        if own:
            marks = (posixpath.basename(each) for each in decoys.ENVIRONMENT_MARKS.patterns)
            self.notable += [f"{folder}/{mark}" for mark in marks]

    def _miss(self, path: str, error: OSError) -> None:
        if error.errno in _GONE:
            return
        closed = None
        if error.errno == errno.EACCES:
            # A folder can be listed and not entered, and then it is the one that keeps us out.
            path = path if os.path.lexists(path) else posixpath.dirname(path)
            closed = None if _has_access_list(path) else describe(path)
        reason = f"{path} cannot be listed: {error.strerror}"
        fix = f"let this user list it, or {_how_to_skip(path)}"
        self.unscanned[path] = Unscanned(path, Obstacle(reason, fix), closed)


def _has_access_list(path: str) -> bool:
    try:
        return hasattr(os, "listxattr") and _ACL in os.listxattr(path)
    except OSError:
        return False


def listening_under(source: str) -> list[str]:
    """Gives the bound sockets that the kernel lists under a path, even where no walk goes."""
    try:
        table = Path("/proc/net/unix").read_text(errors="surrogateescape")
    except OSError:
        return []
    rows = (line.split(None, 7) for line in table.split("\n"))
    bound = {os.path.realpath(row[7]) for row in rows if len(row) == 8 and row[7][0] == "/"}
    return sorted(path for path in bound if is_under(path, source))


def skipped(skip: Iterable[str], sources: Collection[str]) -> list[str]:
    """Gives a sentence for each skipped path that overlaps a source."""
    return [
        f"what lies in {path}: the policy skips it"
        for path in skip
        if any(overlap(path, source) for source in sources)
    ]
