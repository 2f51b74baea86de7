"""Looks at real folders: what they list, and which of them holds the whole of a program."""

import os
import posixpath
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath

from conformance.base.paths import is_under
from conformance.stand_ins import decoys
from conformance.stand_ins.copying import MOST_FILES

#: The top of a program that was unpacked, and not cloned, has one of these.
_MARKS = ("README.md", "LICENSE", "Makefile", "Dockerfile", "Containerfile", "package.json")
_IN_HOME = (".local", ".config", "Desktop", "Documents", "Downloads")
_LOGINS = [each for each in decoys.CREDENTIAL_STORES.patterns if each.startswith(".")]


def listed(folder: str) -> list[os.DirEntry[str]]:
    """Lists a folder, files first. One that cannot be listed is empty."""
    try:
        with os.scandir(folder) as entries:
            some = islice(entries, MOST_FILES)
            return sorted(some, key=lambda entry: entry.is_dir(follow_symlinks=False))
    except OSError:
        return []


def beneath(folder: str) -> Iterator[os.DirEntry[str]]:
    """Walks a folder, the nearest entries first, and follows no link."""
    pending = [folder]
    for each in pending:
        entries = listed(each)
        yield from entries
        pending += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]


def is_shared(folder: str, home: str) -> bool:
    """Says whether a folder holds more than one program, as the home folder and /opt do."""
    holds_logins = any(is_under(f"{home}/{each}", folder) for each in _LOGINS)
    is_top = folder.count("/") < 2 and not os.path.exists(f"{folder}/.git")
    usual = ("/var/tmp", "/usr/local", *(f"{home}/{name}" for name in _IN_HOME))
    return is_top or holds_logins or folder in usual


def root_of(real: str, home: str) -> str:
    """Gives the folder with all of a program: its packages, its clone, or what holds its bin."""
    own = real if os.path.isdir(real) else posixpath.dirname(real)
    if "/node_modules/" in f"{own}/":
        return f"{own}/".partition("/node_modules/")[0] + "/node_modules"
    lineage = (own, *map(str, PurePosixPath(own).parents[:2]))
    near = [each for each in lineage if not is_shared(each, home)]
    clones = [each for each in near if os.path.exists(f"{each}/.git")]
    unpacked = [each for each in near if any(os.path.exists(f"{each}/{m}") for m in _MARKS)]
    has_bin = posixpath.basename(own) in ("bin", "sbin", "shims", "libexec", "scripts")
    return (*clones, *unpacked[-1:], *near[1:2] * has_bin, own)[0]
