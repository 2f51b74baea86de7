"""Says when a bind's source is too much to mount at all, in either mode."""

import os
import posixpath
import pwd
from collections.abc import Sequence
from pathlib import PurePosixPath

from conformance.base.paths import is_under, rebase
from conformance.model.launch import Mount, Variable
from conformance.model.mount_plan import Role, Source
from conformance.model.mounts import mount_at, ways_to
from conformance.stand_ins import decoys
from conformance.stand_ins.conversations import of_other_projects


def too_broad(
    mount: Mount,
    source: Source,
    mounts: Sequence[Mount],
    workspace: str | None,
    spelled: str = "",
    environment: Sequence[Variable] = (),
) -> str | None:
    """Says why a source is too much to mount, in words to follow its name, or gives None.

    `workspace` is a path inside. `spelled` is the source before links were followed.
    """
    path = mount.source
    is_workspace = bool(workspace) and mount == mount_at(mounts, workspace or "")
    if mount.planted:
        return None
    if path == "/":
        return "is the host's root"
    if path == "/proc" or (path.startswith("/proc/") and path.split("/")[2].isdecimal()):
        return "shows the host's processes"
    shown = [
        entry
        for entry in source.entries
        if entry.role and any(way.mount == mount for way in ways_to(mounts, entry.path))
    ]
    homes = _homes() | {posixpath.dirname(e.path) for e in shown if e.role & Role.HOME_MARK}
    if path in homes:
        return "is a home folder"
    if held := sorted(home for home in homes if is_under(home, path)):
        return f"holds the home folder {held[0]}"
    if names_credentials(path) or names_credentials(spelled):
        return "is a credential store"
    serves_as = _usual_place(mount.target, environment)
    if not is_workspace and _serves_as_credentials(path, serves_as, source.missing):
        return "serves as a credential store"
    roles = Role.CREDENTIAL_STORE if is_workspace else Role.CREDENTIAL_STORE | Role.KEY
    for entry in shown:
        if entry.role & roles and not (is_workspace and decoys.ALSO_IN_PROJECTS.match(entry.path)):
            name = posixpath.relpath(entry.path, path)
            return "is a private key" if name == "." else f"holds credentials ({name})"
    if part := of_other_projects(mount, source, mounts, workspace, serves_as):
        where = "" if part == path else f" ({posixpath.relpath(part, path)})"
        return f"holds an agent's conversations that are not known to be this project's{where}"
    return None


def names_credentials(path: str) -> bool:
    """Whether a path, by name alone, is in a credential store or is mounted for its token."""
    lineage = (path, *map(str, PurePosixPath(path).parents))
    in_store = any(map(decoys.CREDENTIAL_STORES.match, lineage))
    return (in_store and not decoys.HARMLESS.match(path)) or decoys.MOUNTED_FOR_A_TOKEN.match(path)


def _usual_place(target: str, environment: Sequence[Variable]) -> str:
    """The target, by the name that it would have if no variable had moved an agent's folder."""
    for variable in environment:
        moved_to = posixpath.normpath(variable.value or ".")
        if variable.name in decoys.AGENT_FOLDERS and is_under(target, moved_to):
            return rebase(target, moved_to, f"/{decoys.AGENT_FOLDERS[variable.name]}")
    return target


def _serves_as_credentials(source: str, target: str, is_missing: bool) -> bool:
    """Whatever the host calls it, it is put where programs look for them. A mask is empty."""
    is_store = names_credentials(target)
    try:
        if not os.path.isdir(source):
            return is_store and os.path.getsize(source) > 0
        counts = names_credentials if is_store else decoys.CREDENTIAL_STORES.match
        return any(counts(f"{target}/{name}") for name in os.listdir(source))
    except FileNotFoundError:
        # Otherwise a launcher made it, and it is judged where that is kept.
        return is_store and is_missing
    except OSError:
        return is_store


def holds_a_home(folder: str) -> bool:
    """Says whether a folder is somebody's home, or lies above one."""
    return any(is_under(home, os.path.realpath(folder)) for home in _homes())


def _homes() -> set[str]:
    people = [user for user in pwd.getpwall() if user.pw_uid == 0 or 500 <= user.pw_uid < 60000]
    homes = {os.path.expanduser("~"), *(user.pw_dir for user in people)}
    return {os.path.realpath(home) for home in homes if home.startswith("/")} - {"/"}
