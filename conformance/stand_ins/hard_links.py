"""Finds a file of a read-only path that has another name in a writable mount."""

import os
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress

from conformance.base.paths import is_under
from conformance.model.launch import Mount
from conformance.model.mount_plan import Source
from conformance.model.mounts import binds, mount_at, ways_to

Identity = tuple[int, int]
Inodes = Mapping[str, Sequence[int]]


def hard_linked(
    mounts: Sequence[Mount], sources: Mapping[str, Source], path: str, writable: Mount
) -> bool:
    """Whether a file that shows under the read-only path has another name in the writable mount."""
    theirs, holder = sources[writable.source], mount_at(mounts, path)
    if not any(theirs.inodes.values()):
        return False
    showing = [m for m in binds(mounts) if m == holder or is_under(m.target, path)]
    # A folder in both scans has the same names in each, so it counts for the narrower mount alone.
    guarded = [
        (source, _without(source.inodes, theirs.inodes if is_wider and _is_folder(theirs) else ()))
        for mount in showing
        for source, is_wider in [(sources[mount.source], is_under(writable.source, mount.source))]
    ]
    ours = {folder for source, folders in guarded if _is_folder(source) for folder in folders}
    elsewhere = _without(theirs.inodes, ours if _is_folder(theirs) else ())
    shared = _shared([i for _, folders in guarded for i in folders.values()], [*elsewhere.values()])
    names: defaultdict[Identity, list[str]] = defaultdict(list)
    for source, folders in guarded:
        for identity, name in _files(source, folders, shared):
            names[identity].append(name)
    return any(
        name != other
        and any(is_under(way.inside, path) for way in ways_to(mounts, name))
        and any(way.mount == writable for way in ways_to(mounts, other))
        for identity, other in _files(theirs, elsewhere, shared)
        for name in names.get(identity, ())
    )


def _without(folders: Inodes, others: Container[str]) -> Inodes:
    return {folder: inodes for folder, inodes in folders.items() if folder not in others}


def _is_folder(source: Source) -> bool:
    return source.entries[0].is_folder


def _shared(one: list[Sequence[int]], other: list[Sequence[int]]) -> set[int]:
    """The inodes on both sides. Only the smaller side is held as a set."""
    small, large = sorted((one, other), key=lambda side: sum(map(len, side)))
    known = {inode for inodes in small for inode in inodes}
    return {inode for inodes in large for inode in known.intersection(inodes)} if known else known


def _files(source: Source, folders: Inodes, wanted: set[int]) -> Iterator[tuple[Identity, str]]:
    """The files with those inodes. Two file systems use the same numbers, so these get a stat."""
    for folder, inodes in folders.items() if wanted else ():
        if wanted.isdisjoint(inodes):
            continue
        paths = [source.entries[0].path]
        if _is_folder(source):
            paths = []
            with suppress(OSError), os.scandir(folder) as entries:
                paths = [entry.path for entry in entries if entry.inode() in wanted]
        for path in paths:
            with suppress(OSError):
                status = os.lstat(path)
                yield (status.st_dev, status.st_ino), path
