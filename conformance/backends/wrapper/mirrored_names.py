"""Which real files get a stand-in, since a wrapper may bind a path only where it exists."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from conformance.base.paths import is_under
from conformance.model.mount_plan import Entry, Unscanned
from conformance.stand_ins.decoys import CONVERSATIONS, CREDENTIAL_STORES
from conformance.stand_ins.host_runs import pointed_to
from conformance.stand_ins.scan import scan_source

#: A path relative to the real folder, and its kind as in st_mode.
MirroredName = tuple[str, int]


def of_home(home: Path) -> Iterator[MirroredName]:
    """Gives the names to mirror from a home folder: credentials, conversations and dotfiles."""
    for pattern in CREDENTIAL_STORES.patterns:
        if os.path.exists(home / pattern):
            yield pattern, _kind(home / pattern)
    for pattern in CONVERSATIONS.patterns:
        if os.path.isdir(home / pattern):
            yield f"{pattern}/another-project/decoy", stat.S_IFREG
        elif os.path.exists(home / pattern):
            yield pattern, stat.S_IFREG
    yield from ((name, kind) for name, kind in _top_level(home) if name.startswith("."))


def of_project(
    project: Path, home: Path, skip: Sequence[str]
) -> tuple[list[Entry], list[Unscanned]]:
    """Gives what matters in the project, by relative paths, and what could not be looked at."""
    real = os.path.realpath(project)
    if is_under(os.path.realpath(home), real):
        return [], []  # A folder that holds the home folder is no project.
    source = scan_source(real, skip)
    further, unread = pointed_to({real: source}, (), skip)
    entries = [
        replace(
            entry,
            path=os.path.relpath(entry.path, real),
            absent_from=entry.absent_from and os.path.relpath(entry.absent_from, real),
        )
        for entry in (*source.entries[1:], *further)
    ]
    entries += [Entry(name, kind) for name, kind in _top_level(project)]
    return entries, [*source.unscanned, *unread]


def _top_level(folder: Path) -> Iterator[MirroredName]:
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            # An empty file of secrets would get a decoy, and so look as if it held one.
            if os.path.isdir(folder / name) or _has_content(folder / name):
                yield name, _kind(folder / name)


def _has_content(path: Path) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _kind(path: Path) -> int:
    return stat.S_IFDIR if os.path.isdir(path) else stat.S_IFREG
