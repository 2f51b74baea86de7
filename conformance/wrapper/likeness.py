"""Which real files get a stand-in, since a wrapper may bind a path only where it exists."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from conformance.paths import is_under
from conformance.sandbox.decoys import CREDENTIAL_STORES
from conformance.sandbox.sources import look_at

_MOST_NAMES = 500

#: A path relative to the real folder, and its kind as in st_mode.
Likeness = tuple[str, int]


def of_home(home: Path) -> Iterator[Likeness]:
    for pattern in CREDENTIAL_STORES.patterns:
        if os.path.exists(home / pattern):
            yield pattern, _kind(home / pattern)
    yield from ((name, kind) for name, kind in _top_level(home) if name.startswith("."))


def of_project(project: Path, home: Path) -> Iterator[Likeness]:
    """A folder that holds the home folder is no project, and is not looked through."""
    real = os.path.realpath(project)
    if not is_under(os.path.realpath(home), real):
        for entry in look_at(real).entries[1:]:
            yield os.path.relpath(entry.path, real), stat.S_IFMT(entry.mode)
        yield from _top_level(project)


def _top_level(folder: Path) -> Iterator[Likeness]:
    with suppress(OSError):
        for name in sorted(os.listdir(folder))[:_MOST_NAMES]:
            # An empty file of secrets would get a decoy, and so look as if it held one.
            if os.path.isdir(folder / name) or _has_content(folder / name):
                yield name, _kind(folder / name)


def _has_content(path: Path) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _kind(path: Path) -> int:
    return stat.S_IFDIR if os.path.isdir(path) else stat.S_IFREG
