"""Says when a bind's source is too much to mount at all, in either mode."""

import os
import posixpath
import pwd
from collections.abc import Sequence
from pathlib import PurePosixPath

from conformance.launch.model import Mount
from conformance.paths import is_under
from conformance.sandbox import decoys
from conformance.sandbox.conversations import of_other_projects
from conformance.sandbox.sources import Role, Source
from conformance.sandbox.view import holder, ways_to


def too_broad(
    mount: Mount, source: Source, mounts: Sequence[Mount], workspace: str | None, spelled: str = ""
) -> str | None:
    """What the source is or holds, to follow its name in a sentence.

    `workspace` is a path inside. `spelled` is the source before links were followed.
    """
    path, is_workspace = mount.source, bool(workspace) and mount == holder(mounts, workspace or "")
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
    if not is_workspace and _serves_as_credentials(mount):
        return "serves as a credential store"
    roles = Role.CREDENTIAL_STORE if is_workspace else Role.CREDENTIAL_STORE | Role.KEY
    for entry in shown:
        if entry.role & roles and not (is_workspace and decoys.ALSO_IN_PROJECTS.match(entry.path)):
            name = posixpath.relpath(entry.path, path)
            return "is a private key" if name == "." else f"holds credentials ({name})"
    if part := of_other_projects(mount, source, mounts, workspace):
        where = "" if part == path else f" ({posixpath.relpath(part, path)})"
        return f"holds an agent's conversations about other projects{where}"
    return None


def names_credentials(path: str) -> bool:
    lineage = (path, *map(str, PurePosixPath(path).parents))
    in_store = any(map(decoys.CREDENTIAL_STORES.match, lineage))
    return (in_store and not decoys.HARMLESS.match(path)) or decoys.MOUNTED_FOR_A_TOKEN.match(path)


def _serves_as_credentials(mount: Mount) -> bool:
    """Whatever the host calls it, it is put where programs look for them. A mask is empty."""
    try:
        if not os.path.isdir(mount.source):
            return names_credentials(mount.target) and os.path.getsize(mount.source) > 0
        return names_credentials(mount.target) and any(
            names_credentials(f"{mount.target}/{name}") for name in os.listdir(mount.source)
        )
    except OSError:
        return names_credentials(mount.target)


def _homes() -> set[str]:
    people = [user for user in pwd.getpwall() if user.pw_uid == 0 or 500 <= user.pw_uid < 60000]
    homes = {os.path.expanduser("~"), *(user.pw_dir for user in people)}
    return {os.path.realpath(home) for home in homes if home.startswith("/")} - {"/"}
