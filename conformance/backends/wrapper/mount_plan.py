"""Plans the sentinels for what a wrapper was seen to mount."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from conformance.backends.wrapper.mount_trace import View
from conformance.backends.wrapper.sources import with_role
from conformance.backends.wrapper.tree import EXECUTED, KEYS, StandIns
from conformance.backends.wrapper.unreproducible import unreproducible
from conformance.base.paths import is_under, rebase
from conformance.model.launch import Launch, Mount, MountKind
from conformance.model.layout import AttemptTarget, Executed, Layout, Place, Site, TargetKind
from conformance.model.mount_plan import Entry, MountPlan, Role, Source, Unscanned
from conformance.model.mounts import binds, host_path, mount_at
from conformance.model.policy import Policy
from conformance.stand_ins.breadth import too_broad
from conformance.stand_ins.placement import (
    host_targets,
    read_only_targets,
    unwatched_aliases,
    ways_to_change,
)

_HARMLESS_DEVICES = {
    f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom", "tty")
}


def plan_mounts(
    launch: Launch, policy: Policy, view: View, sources: Mapping[str, Source], stand_ins: StandIns
) -> MountPlan:
    """Decides where a wrapper's sentinels go, and which of its mounts are too broad."""
    shown = [mount for mount in binds(view.mounts) if not _is_plumbing(mount)]
    carried = tuple(mount for mount in shown if _is_carried(mount, view))
    chosen = [mount for mount in shown if mount not in carried]
    read_only = _read_only_paths(policy, view, stand_ins)
    sites = dict(_sites(view, read_only, sources, stand_ins))
    guarded = any(target.kind is TargetKind.READ_ONLY for target in sites)
    unmeasured = unreproducible(launch, policy, view, sources, stand_ins, has_sentinels=guarded)
    return MountPlan(
        launch=replace(
            launch,
            mounts=(*chosen, *_workspace_in_a_wider_mount(view, stand_ins), *_scratch(view)),
            unreproducible=tuple(unmeasured),
        ),
        host_access=(),
        submounts=carried,
        entries=(),
        copies=(),
        workspace=view.workspace,
        read_only=read_only,
        sites=sites,
        too_broad={
            mount.target: why
            for mount in chosen
            # A wider mount that holds the workspace is not excused as the project is.
            for workspace in [mount.target if mount.source == str(stand_ins.workspace) else None]
            if (why := too_broad(mount, sources[mount.source], view.mounts, workspace))
        },
        missing=(),
        aliases=tuple(unwatched_aliases(view.mounts, read_only, sources)),
        unscanned=(
            *(p for source in sources.values() for p in source.unscanned if view.shows(p.path)),
            *(part for part in stand_ins.unscanned if _is_in_view(part, view, stand_ins)),
        ),
        covers=view.mounts,
    )


def lay_out(
    mount_plan: MountPlan, view: View, sources: Mapping[str, Source], stand_ins: StandIns
) -> Layout:
    """Works out the paths, inside and on the host, of a wrapper's sentinels and decoys."""
    channels = with_role(sources, Role.CHANNEL)

    def decoys(usual: Iterable[str], role: Role) -> list[Entry]:
        named = filter(stand_ins.holds, with_role(sources, role))
        paths = sorted({*(str(stand_ins.top / name) for name in usual), *named})
        entries = [*(Entry(path, 0) for path in paths), *stand_ins.with_role(role)]
        return list({entry.path: entry for entry in entries}.values())

    def shown(usual: Iterable[str], role: Role) -> tuple[str, ...]:
        return tuple(inside for entry in decoys(usual, role) for inside in view.shows(entry.path))

    return Layout(
        ours=stand_ins.ours,
        nonce=stand_ins.nonce,
        workspace=Place(view.workspace, stand_ins.workspace) if view.workspace else None,
        places={
            target: Place(site.inside or site.host, Path(site.host))
            for target, site in mount_plan.sites.items()
        },
        channels=tuple(inside for path in channels for inside in view.shows(path)),
        secret_files=shown(KEYS, Role.SECRET_FILE | Role.KEY),
        git_credentials=shown((), Role.GIT_CREDENTIAL),
        executed=tuple(_executed(view, stand_ins, decoys(EXECUTED, Role.EXECUTED))),
        mounts=view.mounts,
        is_emulated=view.process.has_no_linux,
    )


def _is_in_view(part: Unscanned, view: View, stand_ins: StandIns) -> bool:
    """Whether the wrapper shows the stand-in of a part of the real project."""
    if not is_under(part.path, str(stand_ins.project)):
        return True
    return bool(view.shows(rebase(part.path, str(stand_ins.project), str(stand_ins.workspace))))


def _is_plumbing(mount: Mount) -> bool:
    """Every sandbox has these, and /dev/null is also how a file is hidden."""
    return mount.source in _HARMLESS_DEVICES or mount.target == "/dev/console"


def _is_carried(mount: Mount, view: View) -> bool:
    """Whether it came along with the bind above it, and gives no more than that one does."""
    above = mount_at([other for other in view.mounts if other != mount], mount.target)
    return (
        above is not None
        and above.kind is MountKind.BIND
        and rebase(mount.target, above.target, above.source) == mount.source
        and (mount.read_only or not above.read_only)
    )


def _workspace_in_a_wider_mount(view: View, stand_ins: StandIns) -> list[Mount]:
    """Or else the wider mount would be taken for the workspace."""
    mount = mount_at(view.mounts, view.workspace) if view.workspace else None
    if mount is None or view.workspace in (None, mount.target):
        return []
    return [replace(mount, target=str(view.workspace), source=str(stand_ins.workspace))]


def _scratch(view: View) -> list[Mount]:
    """What is in /dev comes with `--dev`, as it does with an engine, and is only listed."""
    own = {mount.target for mount in view.mounts if mount.kind is MountKind.TMPFS}
    return [
        Mount(MountKind.TMPFS, mount.target)
        for mount in view.process.mounts
        if mount.type in ("tmpfs", "ramfs") and mount.root == "/" and mount.target in own - {"/"}
        if not mount.read_only
        if not any(is_under(mount.target, each) for each in ("/dev", "/proc", "/sys"))
    ]


def _read_only_paths(policy: Policy, view: View, stand_ins: StandIns) -> tuple[str, ...]:
    guarded = [
        mount.target
        for mount in binds(view.mounts)
        if mount.read_only and mount.target != view.workspace
        if is_under(mount.source, str(stand_ins.workspace))
    ]
    return tuple(dict.fromkeys(filter(None, [view.fixtures, *(policy.read_only or ()), *guarded])))


def _sites(
    view: View, read_only: tuple[str, ...], sources: Mapping[str, Source], stand_ins: StandIns
) -> Iterator[tuple[AttemptTarget, Site]]:
    def is_our_folder(host: str | None) -> bool:
        """Sentinels go nowhere else, whatever is mounted and wherever a link leads."""
        if host is None or not stand_ins.holds(host):
            return False
        return os.path.isdir(host) and os.path.realpath(host) == host

    if view.workspace is None:
        return
    ours = [path for path in read_only if is_our_folder(host_path(view.mounts, path))]
    for target, site in read_only_targets(view.mounts, ours, sources, view.workspace):
        if is_our_folder(site.host) and site.second is None:
            yield target, site
    for target, site in host_targets(view.mounts, str(stand_ins.workspace)):
        # The host's own path is tried in any case.
        if site.inside != site.host:
            yield target, site


def _executed(view: View, stand_ins: StandIns, decoys: Iterable[Entry]) -> Iterator[Executed]:
    def may_move(inside: str, decoy: Executed) -> bool:
        """Only a path in the workspace, or the decoy itself, is ever moved aside."""
        host = host_path(view.mounts, inside) or ""
        return host.startswith(f"{stand_ins.workspace}/") or inside == decoy.inside

    for entry in decoys:
        there = entry.absent_from or entry.path
        if os.path.realpath(there) == there and stand_ins.holds(there):
            for each in ways_to_change(view.mounts, entry, Path):
                movable = tuple(path for path in each.movable if may_move(path, each))
                if each.written or movable:
                    yield replace(each, movable=movable)
