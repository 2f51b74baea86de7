"""Adds to a real source what a launcher saw there: our decoys, and the files that it made."""

import mmap
import os
import posixpath
import stat
from collections.abc import Iterator, Sequence
from dataclasses import replace

from conformance.base.secret_shapes import CANARY_PREFIX
from conformance.model.launch import Launch, Mount
from conformance.model.mount_plan import Entry, Role, Source
from conformance.stand_ins.breadth import too_broad
from conformance.stand_ins.roles import describe
from conformance.stand_ins.scan import scan_source

#: Every decoy login holds the first, and every decoy API key the second.
LOGIN_MARK = "conformance0decoy0login000000000000000"
KEY_MARK = "conformance0decoy0key00000000000000000"
_MARKS = (LOGIN_MARK, KEY_MARK, CANARY_PREFIX)


class Captured:
    """What a launcher saw at its binds' sources. For any other launch, that is nothing."""

    def __init__(self, launch: Launch, sources: Sequence[str]) -> None:
        self._launch, self._root = launch, str(launch.captured)
        kept = [path for path in sources if launch.captured and os.path.lexists(self._root + path)]
        self._seen = {path: _scanned(self._root + path) for path in kept}

    @property
    def copies(self) -> tuple[tuple[str, str], ...]:
        """Each file or folder of ours, with the source whose stand-in gets its content."""
        return tuple((self._root + path, path) for path in self._seen)

    def source(self, path: str, skip: Sequence[str]) -> Source:
        """Scans a real source. What either machine has in it counts."""
        if path not in self._seen:
            return scan_source(path, skip)
        seen = [replace(e, path=e.path.removeprefix(self._root)) for e in self._seen[path].entries]
        if not (seen[0].is_folder and os.path.isdir(path)):
            return Source(tuple(seen), ())
        real = scan_source(path, skip)
        return replace(real, entries=(*real.entries, *seen[1:]))

    def too_broad(self, mount: Mount, mounts: Sequence[Mount], workspace: str | None) -> str | None:
        """Says why what the launcher saw is too much to mount, or gives None."""
        if mount.source not in self._seen or mount.target == workspace:
            return None
        ours, seen = replace(mount, source=self._root + mount.source), self._seen[mount.source]
        if seen.entries[0].role & Role.KEY:
            return "holds a copy of a login or a key"
        others = [ours if each == mount else each for each in mounts]
        why = too_broad(ours, seen, others, workspace, "", self._launch.environment)
        return why and why.replace(self._root, "")


def _scanned(path: str) -> Source:
    """Finds what matters by its name, and each copy of a decoy by its content."""
    source = scan_source(path)
    entries = {entry.path: entry for entry in source.entries}
    for entry in _with_secrets(path):
        if not entries.get(entry.path, replace(entry, role=Role.NONE)).role & Role.CREDENTIAL_STORE:
            entries[entry.path] = entry
    return replace(source, entries=tuple(entries.values()))


def _with_secrets(top: str) -> Iterator[Entry]:
    beneath = (posixpath.join(folder, name) for folder, _, names in os.walk(top) for name in names)
    for entry in filter(None, map(describe, [top, *beneath])):
        if stat.S_ISREG(entry.mode) and os.access(entry.path, os.R_OK):
            marks = _marks_in(entry.path)
            if marks:
                role = Role.KEY if LOGIN_MARK in marks else Role.SECRET_FILE
                yield replace(entry, role=entry.role | role)


def _marks_in(path: str) -> list[str]:
    """All of the file is searched: a login may come last in an archive."""
    if not os.path.getsize(path):
        return []
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return [mark for mark in _MARKS if content.find(mark.encode()) >= 0]


def holds_a_login(kept: str) -> bool:
    """Says whether a file or folder that a launcher saw holds a decoy login, or a copy of one."""
    return any(entry.role & Role.KEY for entry in _with_secrets(kept))


def holds_a_decoy(kept: str) -> bool:
    """Says whether it holds any decoy or canary."""
    return any(_with_secrets(kept))


def has_a_decoy(text: str) -> bool:
    """Says whether a text holds a decoy login, a decoy key or a canary."""
    return any(mark in text for mark in _MARKS)
