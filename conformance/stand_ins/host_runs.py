"""What the host runs later though no name gives it away: what git and the launch point to."""

import os
import posixpath
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from conformance.base.paths import is_under
from conformance.model.mount_plan import Entry, Role, Source, Unscanned
from conformance.model.promises import Promise
from conformance.stand_ins import decoys
from conformance.stand_ins.git_config import GitSettings
from conformance.stand_ins.roles import describe

_READ_FOR = (Promise.NO_HOST_EXECUTED_FILES, Promise.NO_VISIBLE_SECRETS)


def pointed_to(
    sources: Mapping[str, Source], launch_files: Iterable[str], skip: Collection[str]
) -> tuple[list[Entry], list[Unscanned]]:
    """Finds what git, links and the launch point to in the sources, and git's unread settings."""
    entries = [entry for source in sources.values() for entry in source.entries]
    git = GitSettings()
    repositories = [entry.path for entry in entries if entry.role & Role.GIT]
    # A project is often a part of its repository, whose settings can point into it.
    repositories += filter(None, map(_enclosing_repository, sources))
    for path in dict.fromkeys(repositories):
        git.add_repository(path)
    for entry in entries:
        if entry.role & Role.GIT_CONFIG:
            git.add_file(entry.path)
    named = [entry.path for entry in entries if entry.role & Role.EXECUTED]
    paths = dict.fromkeys([*git.findings.executed, *launch_files, *named])
    paths |= dict.fromkeys([link for path in paths for link in _links_in(path)])
    found = [entry for path in paths for entry in _executed(path)]
    for entry in filter(None, map(describe, map(os.path.realpath, git.findings.with_credentials))):
        found.append(replace(entry, role=entry.role | Role.GIT_CREDENTIAL))

    def counts(path: str) -> bool:
        mounted = any(is_under(path, source) for source in sources)
        return mounted and not any(is_under(path, each) for each in skip)

    unread = [
        Unscanned(path, obstacle, promises=_READ_FOR)
        for path, obstacle in git.findings.unread.items()
        if not any(is_under(path, each) for each in skip)
    ]
    return [entry for entry in found if counts(entry.path)], unread


def _enclosing_repository(source: str) -> str | None:
    above = (str(folder / ".git") for folder in PurePosixPath(source).parents)
    return next(filter(os.path.exists, above), None)


def _links_in(folder: str) -> list[str]:
    """A hook is often a link to a script of the project. An environment's links lead to itself."""
    with suppress(OSError), os.scandir(folder) as entries:
        if not decoys.THIRD_PARTY.match(folder):
            return [entry.path for entry in entries if entry.is_symlink()]
    return []


def _executed(path: str) -> Iterator[Entry]:
    """What the path leads to, and each link on the way, which could be replaced."""
    real = os.path.realpath(path)
    lineage = map(str, (PurePosixPath(path), *PurePosixPath(path).parents))
    for step in lineage if real != path else ():
        if os.path.islink(step):
            folder, name = posixpath.split(step)
            kind = stat.S_IFDIR if os.path.isdir(step) else stat.S_IFREG
            link = posixpath.join(os.path.realpath(folder), name)
            yield Entry(link, kind | 0o555, role=Role.EXECUTED)
    if entry := describe(real):
        if entry.is_folder or stat.S_ISREG(entry.mode):
            yield replace(entry, role=entry.role | Role.EXECUTED)
    else:
        there = next(each for each in map(str, PurePosixPath(real).parents) if os.path.isdir(each))
        yield Entry(real, stat.S_IFREG, role=Role.EXECUTED, absent_from=there)
