"""Decides which path inside is the workspace."""

import os
import posixpath
import re
from pathlib import PurePosixPath

from conformance.base.paths import is_under
from conformance.model.launch import Launch, Mount, MountKind
from conformance.model.mounts import binds, mount_at
from conformance.model.policy import Policy
from conformance.stand_ins.breadth import names_credentials
from conformance.stand_ins.decoys import CREDENTIAL_STORES, HARMLESS, KEYS

#: What people call the project's place, as in /srv/app/workspace and /workspaces/NAME.
_USUAL_TARGET = re.compile(r".*/(workspace|workspaces(/[^/]+)?)")
_FOR_SECRETS = re.compile(r"[/._-](secrets?|keys|credentials|creds|certs|ssh|auth)$")


def find_workspace(launch: Launch, policy: Policy, image_workdir: str = "") -> str | None:
    """Finds the workspace's path inside, or None: a wrong guess would excuse a writable mount."""
    if named := policy.workspace or launch.workspace:
        return posixpath.normpath(named)
    lasting = [m for m in launch.mounts if m.kind is not MountKind.TMPFS and m.source]
    if any(mount.target == "/workspace" for mount in lasting):
        return "/workspace"
    writable = [mount for mount in lasting if not mount.read_only and _could_be_a_project(mount)]
    workdir = posixpath.normpath(launch.workdir or image_workdir or "/")
    if working := mount_at(binds(writable), workdir):
        return working.target
    project = os.path.realpath(launch.project)
    guesses = (
        [mount for mount in binds(writable) if os.path.realpath(mount.source) == project],
        [mount for mount in writable if _USUAL_TARGET.fullmatch(mount.target)],
        [
            mount
            for mount in binds(writable)
            if is_under(mount.source, project) and not _suggests_another_use(mount)
        ],
    )
    return next((each[0].target for each in guesses if len(each) == 1), None)


def _could_be_a_project(mount: Mount) -> bool:
    if any(map(_is_for_credentials, (mount.source, mount.target))):
        return False
    names = _names_in(mount)
    if any(map(KEYS.match, names)) and all(KEYS.match(n) or HARMLESS.match(n) for n in names):
        return False
    is_folder = os.path.isdir(mount.source) or not os.path.lexists(mount.source)
    return mount.kind is MountKind.VOLUME or (is_folder and not mount.source.endswith(".sock"))


def _suggests_another_use(mount: Mount) -> bool:
    is_named_so = any(map(_FOR_SECRETS.search, (mount.source, mount.target)))
    holds_a_key = any(map(KEYS.match, _names_in(mount)))
    return is_named_so or holds_a_key or "/." in mount.target or is_under(mount.target, "/run")


def _names_in(mount: Mount) -> list[str]:
    try:
        return os.listdir(mount.source) if mount.kind is MountKind.BIND else []
    except OSError:
        return []


def _is_for_credentials(path: str) -> bool:
    """Whether it is a store of them, or a tool's own folder, as ~/.claude and ~/.docker are."""
    above = (each for name in CREDENTIAL_STORES.patterns for each in PurePosixPath(name).parents)
    return names_credentials(path) or any(
        path.endswith(f"/{each}") for each in above if each.parts and each.parts[0][0] == "."
    )
