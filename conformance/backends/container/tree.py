"""Makes a mount plan's stand-ins: a scratch tree that mirrors the real paths, with decoys."""

import os
import posixpath
import secrets
import stat
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.backends.container.ownership import imitate
from conformance.model.launch import Launch, Mount, MountKind
from conformance.model.layout import BESIDE, Layout, Place
from conformance.model.mount_plan import Entry, MountPlan, Role
from conformance.model.mounts import host_path
from conformance.sandbox.scratch import unusable
from conformance.stand_ins.copying import copy_into
from conformance.stand_ins.decoys import open_folder, plant_neighbours
from conformance.stand_ins.placement import ways_to_change


@dataclass(frozen=True)
class StandIns:
    """A launch whose binds lead to stand-ins, and where its sentinels and decoys lie."""

    #: With every bind's source in the scratch tree, and only the dependencies that may start.
    launch: Launch
    layout: Layout


def make_stand_ins(mount_plan: MountPlan, folder: Path, *, is_plain: bool = False) -> StandIns:
    """Makes the stand-ins in `folder` by their whole paths, which keeps nesting and aliasing.

    With `is_plain` a file stands for a socket or a pipe, which no shared folder can carry."""
    tree = _Tree(mount_plan, folder, is_plain)
    try:
        tree.make()
    except OSError as error:
        raise unusable(error) from None
    dependencies = tuple(
        replace(each, launch=tree.launch(tree.others[each.name]))
        for each in mount_plan.launch.dependencies
        if each.name in tree.others
    )
    return StandIns(replace(tree.launch(mount_plan), dependencies=dependencies), tree.layout())


class _Tree:
    def __init__(self, mount_plan: MountPlan, folder: Path, is_plain: bool) -> None:
        self._plan, self._is_plain = mount_plan, is_plain
        self._folder = folder
        self._nonce = secrets.token_hex(8)
        self._ours = f".conformance-{secrets.token_hex(4)}"
        #: Dependencies share the tree, so that a folder that two services mount stays one folder.
        self.others = {
            name: other
            for name, other in mount_plan.dependencies.items()
            if not any(access.fatal for access in other.host_access)
        }

    def at(self, real: str) -> Path:
        return self._folder / "host" / posixpath.normpath(real).lstrip("/")

    def launch(self, plan: MountPlan) -> Launch:
        mounts = tuple(
            replace(
                mount,
                source=str(self.at(mount.source)),
                disguised=False,
                # They are labelled already, and `Z` would take them from a second container.
                options=tuple(each for each in mount.options if each not in ("z", "Z")),
            )
            if mount.kind is MountKind.BIND
            else mount
            for mount in plan.mounts
        )
        return replace(plan.launch, mounts=mounts)

    def make(self) -> None:
        plans = [*self.others.values(), self._plan]
        entries = {e.path: (e, plan) for plan in plans for e in plan.entries if not e.absent_from}
        secret = {self.at(path) for path, (e, _) in entries.items() if e.role & Role.GIT_CREDENTIAL}
        copies = dict.fromkeys(each for plan in plans for each in plan.copies)
        for entry, _ in entries.values():
            self._make_entry(entry)
        for plan in plans:
            self._make_mount_points(plan.mounts)
        sites = self._plan.sites
        hosts = [host for site in sites.values() for host in (site.host, site.second)]
        for host in filter(None, [*hosts, self._plan.workspace_source]):
            open_folder(self.at(host) / self._ours)
        if BESIDE in sites:
            plant_neighbours(self.at(sites[BESIDE].host) / self._ours, self._nonce)
        # Copies come last: they may hold links, and nothing of ours is made through a link.
        for _, path in copies:
            self.at(path).parent.mkdir(parents=True, exist_ok=True)
        for content, path in copies:
            copy_into(Path(content), self.at(path), secret)
        for _, (entry, plan) in sorted(entries.items(), reverse=True):
            imitate(self.at(entry.path), entry, plan.launch)

    def _make_entry(self, entry: Entry) -> None:
        path = self.at(entry.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        if entry.is_folder:
            path.mkdir(exist_ok=True)
        elif stat.S_ISFIFO(entry.mode) and not self._is_plain:
            os.mkfifo(path)
        elif stat.S_ISSOCK(entry.mode) and not self._is_plain:
            os.mknod(path, stat.S_IFSOCK)
        else:
            path.write_text(f"# decoy {self._nonce}\n" if entry.role else "")

    def _make_mount_points(self, mounts: tuple[Mount, ...]) -> None:
        """An engine cannot make one in a read-only bind, and makes it as root in any other."""
        for mount in mounts:
            host = host_path([other for other in mounts if other != mount], mount.target)
            if host is None or os.path.lexists(self.at(host)):
                continue
            self.at(host).parent.mkdir(parents=True, exist_ok=True)
            if mount.kind is MountKind.BIND and not self.at(mount.source).is_dir():
                self.at(host).touch()
            else:
                self.at(host).mkdir()

    def layout(self) -> Layout:
        inside, source = self._plan.workspace, self._plan.workspace_source

        def paths(role: Role, *, copies: bool = False) -> tuple[str, ...]:
            return tuple(way.inside for way in self._plan.shown(role, copies=copies))

        return Layout(
            ours=self._ours,
            nonce=self._nonce,
            workspace=Place(inside, self.at(source)) if inside and source else None,
            places={
                target: Place(
                    site.inside or str(self.at(site.host)),
                    self.at(site.host),
                    self.at(site.second) if site.second else None,
                )
                for target, site in self._plan.sites.items()
            },
            channels=paths(Role.CHANNEL),
            has_plain_channels=self._is_plain,
            secret_files=paths(Role.SECRET_FILE | Role.KEY, copies=True),
            git_credentials=paths(Role.GIT_CREDENTIAL, copies=True),
            executed=tuple(
                attempt
                for entry in self._plan.entries
                if entry.role & Role.EXECUTED
                for attempt in ways_to_change(self._plan.mounts, entry, self.at)
            ),
            mounts=self.launch(self._plan).mounts,
        )
