"""Decides which path inside is the workspace."""

import os
import posixpath

from conformance.launch.model import Launch, MountKind
from conformance.paths import is_under
from conformance.policy.model import Policy
from conformance.sandbox.view import binds, holder


def find_workspace(launch: Launch, policy: Policy, image_workdir: str = "") -> str | None:
    if named := policy.workspace or launch.workspace:
        return posixpath.normpath(named)
    lasting = [mount for mount in launch.mounts if mount.kind is not MountKind.TMPFS]
    if any(mount.target == "/workspace" and mount.source for mount in lasting):
        return "/workspace"
    writable = [
        mount
        for mount in binds(launch.mounts)
        if not mount.read_only
        and (os.path.isdir(mount.source) or not os.path.lexists(mount.source))
        and not mount.source.endswith(".sock")
    ]
    if working := holder(writable, posixpath.normpath(launch.workdir or image_workdir or "/")):
        return working.target
    project = os.path.realpath(launch.project)
    inside = [mount for mount in writable if is_under(mount.source, project)]
    return inside[0].target if len(inside) == 1 else None
