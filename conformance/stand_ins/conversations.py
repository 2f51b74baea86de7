"""Finds the conversations that agents have stored of other projects, in what a bind shows."""

import glob
import hashlib
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

from conformance.base.paths import is_under
from conformance.model.launch import Mount
from conformance.model.mount_plan import Role, Source
from conformance.model.mounts import host_path, ways_to
from conformance.stand_ins import decoys

#: Gemini CLI keeps the programs that it downloads in "bin".
_NO_CONVERSATIONS = (".gitkeep", ".gitignore", ".DS_Store", "bin")


def of_other_projects(
    mount: Mount, source: Source, mounts: Sequence[Mount], workspace: str | None, serves_as: str
) -> str | None:
    """Finds another project's conversations in the mount, by host path. `workspace` is inside."""
    project = host_path(mounts, workspace) if workspace else None
    for store, by_project in _stores(mount, source, serves_as):
        is_the_projects = project is not None and is_under(store, project)
        if is_the_projects and not by_project:
            continue
        # Many projects are /workspace inside, so only the project's own store may go by that name.
        own = {*_names_of(project), *_names_of(workspace if is_the_projects else None)}
        for part in _parts(store, mount.source):
            name = posixpath.relpath(part, store).partition("/")[0]
            is_shown = any(way.mount == mount for way in ways_to(mounts, part))
            if is_shown and not (by_project and _bare(name) in own):
                return part
    return None


def _stores(mount: Mount, source: Source, serves_as: str) -> Iterator[tuple[str, bool]]:
    """Each by its name on the host, its use inside or its files; and if it is by project."""
    named = [entry.path for entry in source.entries if entry.role & Role.CONVERSATIONS]
    named += filter(decoys.CONVERSATIONS.match, map(str, PurePosixPath(mount.source).parents))
    for path in named:
        yield path, decoys.CONVERSATIONS_BY_PROJECT.match(path)
    for pattern in decoys.CONVERSATIONS.patterns:
        parts = pattern.split("/")
        for cut in range(1, len(parts) + 1):
            if serves_as.endswith("/" + "/".join(parts[:cut])):
                path = posixpath.join(mount.source, *parts[cut:])
                yield path, pattern in decoys.CONVERSATIONS_BY_PROJECT.patterns
    for name, file, by_project in decoys.CONVERSATION_SHAPES:
        path = posixpath.join(mount.source.removesuffix(f"/{name}") or "/", name)
        if any(glob.iglob(file, root_dir=path)):
            yield path, by_project


def _parts(store: str, source: str) -> list[str]:
    """What the store holds, or the part of it that is mounted."""
    try:
        if os.path.isdir(store) and is_under(store, source):
            parts = [posixpath.join(store, name) for name in sorted(os.listdir(store))]
        else:
            parts = [max(store, source, key=len)]
        return [each for each in parts if _holds_something(each)]
    except OSError:
        return []  # It is not there, or the scan says that it cannot be listed.


def _holds_something(path: str) -> bool:
    if posixpath.basename(path) in _NO_CONVERSATIONS:
        return False
    if os.path.isdir(path):
        return not os.access(path, os.R_OK) or bool(os.listdir(path))
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _names_of(project: str | None) -> list[str]:
    """Agents name a project by its path with other separators, its hash, or its last part."""
    if project is None:
        return []
    path = os.fsencode(project)
    hashes = (hashlib.new(each, path, usedforsecurity=False) for each in ("sha256", "md5"))
    return [_bare(project), _bare(posixpath.basename(project)), *(h.hexdigest() for h in hashes)]


def _bare(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", unquote(name).lower()).strip("-")
