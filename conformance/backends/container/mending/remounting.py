"""Mends a launch's mounts. A method takes the path inside that a failed check is about."""

import os
import posixpath
import re
from dataclasses import replace
from pathlib import PurePosixPath

from conformance.backends.container.host_mounts import inherits_read_only
from conformance.backends.container.mending.folders import holds_sources, holds_state
from conformance.backends.container.mending.room import scratch
from conformance.backends.container.mending.state import Mending
from conformance.base.paths import is_under, overlap, rebase
from conformance.launch.reference import SCRATCH_OPTIONS
from conformance.model.launch import Mount, MountKind
from conformance.model.mount_plan import Role
from conformance.model.mounts import binds, host_path, mount_at, ways_to, writes_through
from conformance.model.promises import Promise

_BOUND = re.compile(r"(size|nr_blocks)=0*[1-9].*")
_HAS_SOURCES = "{} holds source code, which the agent may be meant to edit"


class Remounting:
    """Mounts that are being mended. The workspace always stays: it is the owner's choice."""

    def __init__(self, mending: Mending) -> None:
        self._mending = mending
        self._plan = plan = mending.mount_plan
        self._given = mending.launch.mounts
        self._project = mount_at(self._given, plan.workspace) if plan.workspace else None

    @property
    def _mounts(self) -> tuple[Mount, ...]:
        return self._mending.launch.mounts

    def remove_socket(self, path: str) -> None:
        """Removes the mount that shows a socket, unless the project or other code comes with it."""
        mount = mount_at(self._given, path)
        if mount is None or not mount.source:
            return
        if self._is_in_project(mount) or holds_sources(mount.source):
            why = "it lies among the project's files, and a mask would take its place on the host"
            self._leave(Promise.NO_HOST_SOCKETS, path, why)
        elif mount.target == path:
            self._remove(mount, f"whatever used {path} inside no longer has it")
        else:
            self._remove(mount, f"{mount.source} no longer shows at {mount.target}")

    def narrow(self, path: str) -> None:
        """Removes a host folder's mount, or makes it read-only, or puts a volume in its place."""
        mount, measured = mount_at(self._given, path), mount_at(self._plan.mounts, path)
        if not (mount and measured and measured.kind is MountKind.BIND) or measured.planted:
            return
        is_broad = mount.target in self._plan.too_broad
        if mount == self._project:
            self._hide_credentials(path)
        elif mount not in self._mounts:
            return
        elif writes_through(mount) and holds_state(measured.source, mount.target):
            self._as_volume(mount, measured.source)
        elif is_broad or self._overlaps_project(measured):
            self._remove(mount, f"{measured.source} no longer shows at {mount.target}")
        elif holds_sources(measured.source):
            self._leave(Promise.NARROW_MOUNTS, path, _HAS_SOURCES.format(measured.source))
        else:
            self._make_read_only(mount)

    def hide_neighbours(self, subject: str) -> None:
        """Removes the binds that show the folders above the workspace, or narrows its own."""
        workspace = self._plan.workspace
        if not (workspace and (source := host_path(self._given, workspace))):
            return
        for mount in binds(self._mounts):
            if source == mount.source or not is_under(source, mount.source):
                continue
            if mount == self._project and os.path.lexists(f"{mount.source}/.git"):
                why = f"{mount.source} is the repository, and git would not work without it"
                self._leave(Promise.HOST_PATHS_ABSENT, subject, why)
                continue
            self._remove(mount, f"{mount.source} no longer shows at {mount.target}")
            if mount == self._project:
                self._project = replace(mount, target=workspace, source=source)
                self._mending.put(workspace, self._project)

    def protect(self, path: str) -> None:
        """Makes a path read-only, with what is mounted under it and its other names."""
        measured, given = mount_at(self._plan.mounts, path), mount_at(self._mounts, path)
        if not (measured and given) or mount_at(self._given, path) not in self._mounts:
            return
        source = host_path(self._plan.mounts, path)
        if source and is_under(self._plan.workspace_source or "", source):
            if given != self._project:
                self._remove(given, f"{source} no longer shows at {path}")
            return
        is_named = path != given.target
        if source and not is_named and self._overlaps_project(measured) and holds_sources(source):
            self._leave(Promise.READ_ONLY_MOUNTS, path, _HAS_SOURCES.format(source))
            return
        self._cover(path, source)
        for beneath in self._plan.submounts:
            carrier = mount_at(self._mounts, beneath.target)
            if not carrier or carrier.kind is not MountKind.BIND or beneath.read_only:
                continue
            if is_under(beneath.target, path) and not inherits_read_only(
                carrier, self._mending.engine
            ):
                self._mending.put(carrier.target, replace(carrier, recursive=False))
                self._mending.note(f"the host's mount at {beneath.source} no longer shows inside")

    def protect_executed(self, subject: str) -> None:
        """Covers the file, or the tool's hidden folder that it is in. Sources stay writable."""
        mount = mount_at(self._mounts, subject)
        if mount and mount.kind is MountKind.TMPFS and mount.target == subject:
            if self._mending.engine.flavour.copies_into_tmpfs:
                self._mending.put(subject, replace(mount, options=(*mount.options, "notmpcopyup")))
            if beneath := mount_at(binds(self._mounts), subject):
                self._pin_folders_above(subject, beneath)
            return
        if not (mount and mount.kind is MountKind.BIND and not mount.read_only):
            return
        path = re.sub(r"(/\.[^/]+)/.*", r"\1", rebase(subject, mount.target, "/"))
        source = rebase(path, "/", mount.source)
        if not os.path.exists(source):
            if self._is_in_project(mount) and not posixpath.basename(mount.source).startswith("."):
                why = f"{source} is not there, so nothing can be mounted over it; create it first"
                self._leave(Promise.NO_HOST_EXECUTED_FILES, subject, why)
            else:
                self._make_read_only(mount)
            return
        if holds_sources(source):
            self._leave(Promise.NO_HOST_EXECUTED_FILES, subject, _HAS_SOURCES.format(source))
            return
        self._pin_folders_above(rebase(path, "/", mount.target), mount)
        self._cover(rebase(path, "/", mount.target), source)
        if path.endswith("/.git"):
            self._mending.note("with .git read-only, the agent edits and you commit")

    def hide_file(self, path: str) -> None:
        """Masks a file of secrets, or removes the mount of it. Git cannot work without its own."""
        mount = mount_at(self._mounts, path)
        if mount is None:
            return
        if "/.git/" in path:
            self._leave(Promise.NO_VISIBLE_SECRETS, path, "git needs that file")
        elif mount.target == path:
            self._remove(mount, f"{path} is no longer there")
        else:
            self._mask(mount.target if mount.kind is MountKind.TMPFS else path)

    def bound_scratch(self, path: str) -> None:
        """Gives the tmpfs at the path a size, nosuid and nodev. An empty path means each one."""
        for mount in self._mounts:
            if mount.kind is MountKind.TMPFS and path in ("", mount.target):
                kept = [o for o in mount.options if not re.match("suid|dev|size=|nr_blocks=", o)]
                sizes = [o for o in mount.options if o.startswith(("size=", "nr_blocks="))]
                size = sizes[-1] if sizes and _BOUND.fullmatch(sizes[-1]) else SCRATCH_OPTIONS[-1]
                options = tuple(dict.fromkeys([*kept, "nosuid", "nodev", size]))
                self._mending.put(mount.target, replace(mount, options=options))

    def open_workspace(self, _: str) -> None:
        """Makes the workspace's mount writable, with writes that reach its source."""
        if self._project and self._project.source and not writes_through(self._project):
            self._project = _with_mode(self._project, read_only=False)
            self._mending.put(self._project.target, self._project)
            self._mending.note(f"the agent can now change {self._project.source}")

    def _pin_folders_above(self, path: str, mount: Mount) -> None:
        """A folder can be renamed, unless it is a mount too."""
        for folder in reversed(PurePosixPath(rebase(path, mount.target, "/")).parents[:-1]):
            inside, host = (rebase(str(folder), "/", each) for each in (mount.target, mount.source))
            if not mount.read_only:
                self._mending.put(inside, Mount(MountKind.BIND, inside, host))

    def _cover(self, path: str, source: str | None) -> None:
        holder = mount_at(self._mounts, path)
        real = {mount.target: mount.source for mount in self._plan.mounts}
        for mount in self._mounts:
            if mount.kind is MountKind.BIND:
                is_alias = bool(source and is_under(real.get(mount.target, mount.source), source))
            else:
                is_alias = bool(holder and mount.source and mount.source == holder.source)
            if (is_under(mount.target, path) or is_alias) and mount != self._project:
                self._make_read_only(mount)
        mounts = [replace(m, source=real.get(m.target, m.source)) for m in self._mounts]
        for way in ways_to(mounts, source) if source else ():
            if not way.mount.read_only and way.inside != self._plan.workspace:
                self._make_read_only(Mount(MountKind.BIND, way.inside, str(source)))

    def _hide_credentials(self, subject: str) -> None:
        why = self._plan.too_broad.get(subject, "")
        if not why.startswith("holds credentials"):
            said = f"the workspace {why}, and only you know which folder is the project"
            self._leave(Promise.NARROW_MOUNTS, subject, said)
            return
        shown = [way.inside for way in self._plan.shown(Role.CREDENTIAL_STORE, copies=True)]
        for path in shown:
            is_first = not any(path != other and is_under(path, other) for other in shown)
            if is_first and is_under(path, subject):
                self._mask(path)

    def _mask(self, path: str) -> None:
        source = host_path([m for m in self._given if m.kind is MountKind.BIND], path) or ""
        mask = Mount(MountKind.BIND, path, "/dev/null", read_only=True)
        if os.path.isdir(source):
            empty = ("notmpcopyup",) * self._mending.engine.flavour.copies_into_tmpfs
            mask = Mount(MountKind.TMPFS, path, options=(*scratch(path).options, *empty))
        self._mending.put(path, mask)
        self._mending.note(f"{path} is empty inside, and stays as it is on the host")

    def _as_volume(self, mount: Mount, source: str) -> None:
        words = (self._mending.launch.project.name, *mount.target.split("/")[-1:])
        name = re.sub(r"[^a-z0-9]+", "-", "-".join(words).lower()).strip("-")
        taken = {each.source for each in self._mounts}
        name = next(
            n for at in ("", *range(2, len(taken) + 3)) if (n := f"{name}{at}") not in taken
        )
        self._mending.put(mount.target, Mount(MountKind.VOLUME, mount.target, name or "state"))
        self._mending.note(
            f"{mount.target} no longer shows {source}, which stays as it is. It starts empty, "
            "so log in, or copy what the agent needs, once"
        )

    def _make_read_only(self, mount: Mount) -> None:
        if not mount.read_only:
            self._mending.put(mount.target, _with_mode(mount, read_only=True))
            self._mending.note(f"the agent can no longer write to {mount.target}")

    def _remove(self, mount: Mount, cost: str) -> None:
        self._mending.put(mount.target, None)
        self._mending.note(cost)

    def _leave(self, promise: Promise, subject: str, why: str) -> None:
        self._mending.left[promise, subject] = why

    def _is_in_project(self, mount: Mount) -> bool:
        project = self._project
        is_part = project and os.path.isdir(mount.source) and is_under(mount.source, project.source)
        return mount == project or bool(is_part)

    def _overlaps_project(self, mount: Mount) -> bool:
        """Such a mount would not be read-only in fact: the workspace is another way to it."""
        source = self._plan.workspace_source
        return bool(source and overlap(source, mount.source))


def _with_mode(mount: Mount, *, read_only: bool) -> Mount:
    options = tuple(option for option in mount.options if option != "O")
    return replace(mount, read_only=read_only, options=options)
