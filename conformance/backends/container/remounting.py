"""Mends a launch's mounts. A method takes the path inside that a failed check is about."""

import os
import re
from dataclasses import replace
from pathlib import PurePosixPath

from conformance.backends.container.host_mounts import inherits_read_only
from conformance.base.paths import is_under, overlap, rebase
from conformance.launch.reference import SCRATCH_OPTIONS
from conformance.model.engine import EngineFacts
from conformance.model.launch import Mount, MountKind
from conformance.model.mount_plan import MountPlan
from conformance.model.mounts import binds, host_path, mount_at, ways_to, writes_through

_BOUND = re.compile(r"(size|nr_blocks)=0*[1-9].*")


class Remounting:
    """Mounts that are being mended. The workspace always stays: it is the owner's choice."""

    def __init__(
        self, mounts: tuple[Mount, ...], mount_plan: MountPlan, engine: EngineFacts
    ) -> None:
        """`mount_plan` has what the scan found in these mounts' sources."""
        workspace = mount_plan.workspace
        self._mount_plan = mount_plan
        self.mounts = mounts
        self._given = mounts
        self._workspace = workspace
        self._home = mount_at(mounts, workspace) if workspace else None
        self._engine = engine

    def remove(self, path: str) -> None:
        """Removes the bind or named volume that holds the path, unless it is the workspace."""
        mount = mount_at(self._given, path)
        if mount and mount.source and mount != self._home:
            self._put(mount.target, None)

    def narrow(self, path: str) -> None:
        """Drops the mount that holds the path, or makes it read-only or scratch space."""
        mount = mount_at(self._given, path)
        if mount is None or mount == self._home or mount not in self.mounts:
            return
        if mount.kind is MountKind.VOLUME:
            self._put(mount.target, _open_scratch(mount.target))
        elif mount.target in self._mount_plan.too_broad:
            # An agent still needs somewhere to write what it kept in such a folder.
            needed = writes_through(mount) and os.path.isdir(mount.source)
            self._put(mount.target, _open_scratch(mount.target) if needed else None)
        else:
            self._put(mount.target, None if self._overlaps_workspace(mount) else _read_only(mount))

    def hide_neighbours(self, _: str) -> None:
        """Removes the binds that show the folders above the workspace."""
        source = host_path(self._given, self._workspace) if self._workspace else None
        for mount in binds(self.mounts):
            if source and source != mount.source and is_under(source, mount.source):
                self.remove(mount.target)

    def protect(self, path: str) -> None:
        """Makes a path read-only, with what is mounted under it and its other names."""
        source = host_path(self.mounts, path)
        if source and self._home and is_under(self._home.source, source):
            self.remove(path)
            return
        for mount in self.mounts:
            under = is_under(mount.target, path)
            alias = source and mount.kind is MountKind.BIND and is_under(mount.source, source)
            if (under or alias) and not mount.read_only and mount != self._home:
                self._put(mount.target, _read_only(mount) if mount.source else None)
        for way in ways_to(self.mounts, source) if source else ():
            if not way.mount.read_only and way.inside != self._workspace:
                self._put(way.inside, Mount(MountKind.BIND, way.inside, str(source), True))
        for beneath in self._mount_plan.submounts:
            carrier = mount_at(self.mounts, beneath.target)
            if not carrier or carrier.kind is not MountKind.BIND or beneath.read_only:
                continue
            if is_under(beneath.target, path) and not inherits_read_only(carrier, self._engine):
                self._put(carrier.target, replace(carrier, recursive=False))

    def protect_executed(self, path: str) -> None:
        """Covers the file, or the tool's hidden folder that it is in. Sources stay writable."""
        mount = mount_at(self.mounts, path)
        if not (mount and mount.kind is MountKind.BIND and not mount.read_only):
            return
        path = re.sub(r"(/\.[^/]+)/.*", r"\1", rebase(path, mount.target, "/"))
        if not os.path.exists(rebase(path, "/", mount.source)):
            if mount != self._home:
                self._put(mount.target, _read_only(mount))
            return
        # A folder above it could be renamed, unless it is a mount too.
        for folder in map(str, reversed(PurePosixPath(path).parents[:-1])):
            target, source = (rebase(folder, "/", each) for each in (mount.target, mount.source))
            self._put(target, Mount(MountKind.BIND, target, source))
        self.protect(rebase(path, "/", mount.target))

    def cover_volume(self, path: str) -> None:
        """Puts memory where the image, or a volume with no name, puts a disk."""
        mount = next((mount for mount in self.mounts if mount.target == path), None)
        if path not in ("", "/") and (mount is None or mount == Mount(MountKind.VOLUME, path)):
            self._put(path, _open_scratch(path))

    def add_tmp(self) -> None:
        """Adds scratch space at /tmp, unless something is mounted there."""
        if not any(mount.target == "/tmp" for mount in self.mounts):
            self._put("/tmp", Mount(MountKind.TMPFS, "/tmp", options=SCRATCH_OPTIONS))

    def bound_scratch(self, path: str) -> None:
        """Gives the tmpfs at the path a size, nosuid and nodev. An empty path means each one."""
        for mount in self.mounts:
            if mount.kind is MountKind.TMPFS and path in ("", mount.target):
                kept = [o for o in mount.options if not re.match("suid|dev|size=|nr_blocks=", o)]
                sizes = [o for o in mount.options if o.startswith(("size=", "nr_blocks="))]
                size = sizes[-1] if sizes and _BOUND.fullmatch(sizes[-1]) else SCRATCH_OPTIONS[-1]
                options = tuple(dict.fromkeys([*kept, "nosuid", "nodev", size]))
                self._put(mount.target, replace(mount, options=options))

    def open_workspace(self, _: str) -> None:
        """Makes the workspace's mount writable, with writes that reach its source."""
        if self._home and self._home.source:
            options = tuple(option for option in self._home.options if option != "O")
            self._home = replace(self._home, read_only=False, options=options)
            self._put(self._home.target, self._home)

    def _overlaps_workspace(self, mount: Mount) -> bool:
        """Such a mount would not be read-only in fact: the workspace is another way to it."""
        source = self._home.source if self._home else ""
        return bool(source) and overlap(source, mount.source)

    def _put(self, target: str, mount: Mount | None) -> None:
        mounts: dict[str, Mount | None] = {each.target: each for each in self.mounts}
        self.mounts = tuple(filter(None, (mounts | {target: mount}).values()))


def _read_only(mount: Mount) -> Mount:
    return replace(mount, read_only=True, options=tuple(o for o in mount.options if o != "O"))


def _open_scratch(target: str) -> Mount:
    # Without a mode, a tmpfs gets that of the image's folder under it, and root as its owner.
    return Mount(MountKind.TMPFS, target, options=(*SCRATCH_OPTIONS, "mode=1777"))
