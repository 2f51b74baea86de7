"""Works out, from a launch's mounts, where sentinels go and by which paths they are attempted."""

import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from conformance.base.paths import is_under, overlap, rebase
from conformance.model.launch import Mount, MountKind
from conformance.model.layout import (
    ABOVE,
    BESIDE,
    AttemptTarget,
    Coverage,
    Executed,
    Place,
    Site,
    TargetKind,
)
from conformance.model.mount_plan import Entry, Source
from conformance.model.mounts import binds, host_path, is_guarded, mount_at, ways_to, writes_through
from conformance.stand_ins.hard_links import hard_linked


def read_only_targets(
    mounts: Sequence[Mount],
    paths: Sequence[str],
    sources: Mapping[str, Source],
    workspace: str | None,
) -> Iterator[tuple[AttemptTarget, Site]]:
    """Gives the attempt targets for read-only paths: each itself, and each writable way to it."""
    files = _files(sources)
    writable = [mount for mount in binds(mounts) if writes_through(mount)]
    shown = {
        mount: [mount.target, *(way.inside for way in ways_to(mounts, mount.source))]
        for mount in writable
    }
    coverage = Coverage.THOROUGH
    for path in paths:
        host = host_path(mounts, path)
        if host is None:
            continue
        if host not in files:
            yield AttemptTarget(TargetKind.READ_ONLY, path, coverage, source=host), Site(path, host)
            coverage = Coverage.BRIEF
        # A mounted file has no room for sentinels, so its folder stands in for it.
        folder = posixpath.dirname(host) if host in files else host
        for way in ways_to(mounts, host):
            if way.mount in shown and way.inside != path and way.mount.source not in files:
                inside = posixpath.dirname(way.inside) if host in files else way.inside
                site = Site(inside, folder)
                yield AttemptTarget(TargetKind.READ_ONLY, path, via=way.inside), site
        for mount in writable:
            if mount.source in files or mount.source == host:
                continue
            if any(is_guarded(inside, path, workspace) for inside in shown[mount]):
                if mount.target != path:
                    site = Site(mount.target, mount.source)
                    yield AttemptTarget(TargetKind.READ_ONLY, path, via=mount.target), site
            elif hard_linked(mounts, sources, path, mount):
                link = AttemptTarget(TargetKind.READ_ONLY, path, Coverage.HARD_LINK, mount.target)
                yield link, Site(mount.target, folder, second=mount.source)


def unwatched_aliases(
    mounts: Sequence[Mount], paths: Sequence[str], sources: Mapping[str, Source]
) -> Iterator[tuple[str, str]]:
    """Pairs a read-only path with each writable mount of its files that can hold no sentinel."""
    files = _files(sources)
    writable = list(filter(writes_through, mounts))
    for path in paths:
        for mount in writable:
            if is_under(mount.target, path):
                continue
            if mount.kind is MountKind.VOLUME and mount.source:
                same = [each for each in mounts if each.source == mount.source]
                same = [e for e in same if overlap(f"/{e.subpath}", f"/{mount.subpath}")]
                shared = mount_at(mounts, path) in same and mount_at(mounts, path) != mount
            elif mount.kind is MountKind.BIND and mount.source in files:
                shared = any(is_under(way.inside, path) for way in ways_to(mounts, mount.source))
                shared = shared or hard_linked(mounts, sources, path, mount)
            else:
                shared = False
            if shared:
                yield path, mount.target


def _files(sources: Mapping[str, Source]) -> set[str]:
    return {path for path, source in sources.items() if not source.entries[0].is_folder}


def host_targets(mounts: Sequence[Mount], workspace: str) -> Iterator[tuple[AttemptTarget, Site]]:
    """Gives the attempt targets beside and above the workspace's host path, by each way in."""
    beside = posixpath.dirname(workspace)
    for target, host in ((BESIDE, beside), (ABOVE, posixpath.dirname(beside))):
        yield target, Site(None, host)
        for way in ways_to(mounts, host):
            site = Site(way.inside, host)
            yield AttemptTarget(TargetKind.HOST, target.name, via=way.inside), site


def ways_to_change(
    mounts: Sequence[Mount], entry: Entry, stand_in: Callable[[str], Path]
) -> Iterator[Executed]:
    """Says how each mount could change an entry. Masking does not stop a move of its folder."""
    there = entry.absent_from or entry.path
    shown = [way.inside for way in ways_to(mounts, entry.path)]
    for mount in binds(mounts):
        if not is_under(there, mount.source):
            continue
        inside, written = (rebase(each, mount.source, mount.target) for each in (entry.path, there))
        cover = mount_at(mounts, inside) or mount
        if cover == mount:
            yield Executed(inside, Place(written, stand_in(there)), _movable(mounts, written))
        elif inside not in shown and (movable := _movable(mounts, cover.target)):
            yield Executed(inside, None, movable)


def _movable(mounts: Sequence[Mount], inside: str) -> tuple[str, ...]:
    targets = {mount.target for mount in mounts}
    lineage = (inside, *map(str, PurePosixPath(inside).parents))
    return tuple(path for path in lineage if path not in targets and host_path(mounts, path))
