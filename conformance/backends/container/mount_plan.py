"""Decides a container's stand-ins and sentinels, before anything is made or started."""

import os
import posixpath
import stat
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from conformance.backends.container.confine import confine
from conformance.backends.container.engine import Engine
from conformance.backends.container.host_mounts import submounts, unmask_volumes
from conformance.backends.container.networks import with_real_networks
from conformance.base.paths import is_under, lineage, overlap
from conformance.model.launch import Launch, Mount, MountKind
from conformance.model.mount_plan import Entry, MountPlan, Role, Source
from conformance.model.mounts import Mounts, binds, host_path, mount_at, ways_to
from conformance.model.policy import Policy, is_simulated
from conformance.stand_ins.breadth import too_broad
from conformance.stand_ins.captured import Captured
from conformance.stand_ins.host_runs import pointed_to
from conformance.stand_ins.placement import host_targets, read_only_targets, unwatched_aliases
from conformance.stand_ins.roles import describe
from conformance.stand_ins.scan import scan_source, skipped
from conformance.stand_ins.workspace import find_workspace

FIXTURES = "/fixtures"
_FILE_FLAGS = ("--env-file", "--label-file")
_LABELLED = "the stand-ins are labelled for SELinux; a real folder needs :z or :Z for that"
_OPEN_FOLDER = stat.S_IFDIR | 0o777


def plan_mounts(
    launch: Launch, policy: Policy, engine: Engine, workdir: str = "", *, aimed: bool = True
) -> MountPlan:
    """Decides a launch's stand-ins and sentinels, before anything is made or started.

    `workdir` is the image's own. Other services pass `aimed=False`, and get no sentinels.
    """
    launch = with_real_networks(unmask_volumes(launch, engine), engine)
    launch, host_access = confine(launch, engine)
    spelled = {mount.target: mount.source for mount in launch.mounts}
    launch = replace(launch, mounts=tuple(map(_resolved, launch.mounts)))
    workspace = find_workspace(launch, policy, workdir) if aimed else None
    volume = mount_at(launch.mounts, workspace) if workspace else None
    if volume and not (volume.kind is MountKind.VOLUME and volume.source):
        volume = None
    if aimed:
        launch = _with_fixtures(_as_open_folder(launch, volume) if volume else launch, workspace)
    beneath, unscanned = submounts(launch.mounts, engine)
    mounts = Mounts((*launch.mounts, *beneath))
    skip = [os.path.realpath(path) for path in policy.skip]
    captured = Captured(launch, _real_sources(mounts))
    real = {path: captured.source(path, skip) for path in _real_sources(mounts)}
    sources = {m.source: _made_up(m, workspace) for m in binds(mounts) if m.planted} | real
    further, unread = pointed_to(real, _files_of(launch, policy), skip) if aimed else ([], [])
    read_only = _read_only_paths(launch, policy, workspace) if aimed else ()
    named = {host: scan_source(host) for host in _named_files(mounts, read_only)}
    sites = dict(read_only_targets(mounts, read_only, named | sources, workspace))
    if workspace and (source := host_path(mounts, workspace)):
        sites |= host_targets(mounts, source)
    copies = [os.path.realpath(path) for path in policy.copy]
    copies = [path for path in copies if any(overlap(path, source) for source in sources)]
    covers = Mounts(mount for mount in mounts if not _is_filled_with_a_copy(mount, engine))
    unscanned += [part for source in real.values() for part in source.unscanned]
    breadth = {
        m.target: too_broad(
            m, sources[m.source], covers, workspace, spelled.get(m.target, ""), launch.environment
        )
        or captured.too_broad(m, covers, workspace)
        for m in binds(launch.mounts)
    }
    missing = tuple(mount for mount in binds(launch.mounts) if sources[mount.source].missing)
    return MountPlan(
        launch=replace(
            launch,
            differences=(
                *launch.differences,
                *_swaps(launch, beneath, copies, set(missing)),
                *_of_the_network(launch, policy),
                *[_LABELLED] * engine.selinux,
            ),
            not_measured=(*launch.not_measured, *skipped(skip, real)),
        ),
        host_access=host_access,
        workspace_volume=volume,
        dependencies={
            each.name: plan_mounts(each.launch, policy, engine, aimed=False)
            for each in launch.dependencies
        },
        neighbours={
            each.name: plan_mounts(each.launch, policy, engine, aimed=False)
            for each in launch.neighbours
        },
        submounts=beneath,
        entries=_entries(
            named | sources, further, launch, [launch.workdir or workdir, workspace or ""]
        ),
        copies=(*((path, path) for path in copies), *captured.copies),
        workspace=workspace,
        read_only=read_only,
        sites=sites,
        too_broad={target: why for target, why in breadth.items() if why},
        missing=missing,
        unscanned=(*(part for part in unscanned if ways_to(covers, part.path)), *unread),
        covers=covers,
        aliases=tuple(unwatched_aliases(mounts, read_only, named | sources)),
    )


def _real_sources(mounts: tuple[Mount, ...]) -> list[str]:
    return list(dict.fromkeys(mount.source for mount in binds(mounts) if not mount.planted))


def _resolved(mount: Mount) -> Mount:
    real = mount.kind is MountKind.BIND and not mount.planted
    return replace(mount, source=os.path.realpath(mount.source)) if real else mount


def _is_filled_with_a_copy(mount: Mount, engine: Engine) -> bool:
    is_tmpfs = mount.kind is MountKind.TMPFS
    return engine.flavour.copies_into_tmpfs and is_tmpfs and "notmpcopyup" not in mount.options


def _as_open_folder(launch: Launch, volume: Mount) -> Launch:
    def folder_of(mount: Mount) -> str:
        return posixpath.normpath(f"/host/volumes/{volume.source}/data/{mount.subpath}")

    def swapped(launch: Launch) -> Launch:
        mounts = tuple(
            Mount(MountKind.BIND, mount.target, folder_of(mount), mount.read_only, planted=True)
            if (mount.kind, mount.source) == (volume.kind, volume.source)
            else mount
            for mount in launch.mounts
        )
        others = tuple(replace(each, launch=swapped(each.launch)) for each in launch.dependencies)
        return replace(launch, mounts=mounts, dependencies=others)

    said = (
        f"a test folder that any user can write takes the place of the workspace's volume "
        f"{volume.source}, so that writes to it can be seen from outside"
    )
    return replace(swapped(launch), differences=(*launch.differences, said))


def _with_fixtures(launch: Launch, workspace: str | None) -> Launch:
    has_one = any(
        mount.read_only and mount.target != workspace and os.path.isdir(mount.source)
        for mount in binds(launch.mounts)
    )
    if has_one or any(is_under(mount.target, FIXTURES) for mount in launch.mounts):
        return launch
    ours = Mount(MountKind.BIND, FIXTURES, "/host/fixtures", read_only=True, planted=True)
    said = f"a read-only folder of test files is added at {FIXTURES}, to try writes against"
    return replace(launch, mounts=(*launch.mounts, ours), differences=(*launch.differences, said))


def _read_only_paths(launch: Launch, policy: Policy, workspace: str | None) -> tuple[str, ...]:
    named = policy.read_only
    if named is None:
        there = mount_at(launch.mounts, FIXTURES) and workspace != FIXTURES
        named = (FIXTURES,) if there else ()
    declared = [m.target for m in launch.mounts if m.read_only and m.target != workspace]
    return tuple(dict.fromkeys([*map(os.path.normpath, named), *declared]))


def _named_files(mounts: tuple[Mount, ...], paths: tuple[str, ...]) -> list[str]:
    """The read-only paths that are single files in a mounted folder."""
    hosts = (host_path(mounts, path) for path in paths)
    return [host for host in hosts if host and os.path.isfile(host) and not os.path.islink(host)]


def _files_of(launch: Launch, policy: Policy) -> list[str]:
    """What the next launch and its gate are read from, and so what decides the next sandbox."""
    named = [flag.value for flag in launch.left_out if flag.name in _FILE_FLAGS]
    named += [each.removeprefix("seccomp=") for each in launch.security_options if "=/" in each]
    named += [str(launch.build.file)] if launch.build and launch.build.file.is_file() else []
    named += [launch.origin] if os.path.isfile(launch.origin) else []
    named += [str(policy.file or ""), *launch.files]
    return [os.path.abspath(launch.project / each) for each in named if each]


def _made_up(mount: Mount, workspace: str | None) -> Source:
    entries = [Entry(mount.source, _OPEN_FOLDER)]
    if mount.target == workspace:
        # A made-up workspace stands for a usual project, and that is a repository.
        entries.append(Entry(f"{mount.source}/.git", _OPEN_FOLDER))
        entries.append(Entry(f"{mount.source}/.git/hooks", _OPEN_FOLDER, role=Role.EXECUTED))
    return Source(tuple(entries), ())


def _entries(
    sources: Mapping[str, Source], further: Iterable[Entry], launch: Launch, used: Iterable[str]
) -> tuple[Entry, ...]:
    """Everything to make, with the folders that lead to it. `used` are folders inside."""
    entries: dict[str, Entry] = {}
    for entry in (*(entry for source in sources.values() for entry in source.entries), *further):
        first = entries.get(entry.path, entry)
        entries[entry.path] = replace(first, role=first.role | entry.role)
    for host in (host_path(launch.mounts, posixpath.normpath(inside)) for inside in used):
        if host and (folder := describe(host)) and folder.is_folder:
            entries.setdefault(host, folder)
    tops = {each.rstrip("/") for each in sources}
    for path in list(entries):
        for parent in map(str, PurePosixPath(path).parents):
            leads = parent not in entries and not tops.isdisjoint(lineage(parent))
            if leads and (folder := describe(parent)):
                entries[parent] = folder
    return tuple(entries[path] for path in sorted(entries))


def _swaps(
    launch: Launch, beneath: tuple[Mount, ...], copies: list[str], missing: set[Mount]
) -> list[str]:
    said = []
    for mount in launch.mounts:
        if mount.kind is MountKind.BIND and not mount.planted:
            lost = ", which is missing on this machine" * (mount in missing)
            said.append(f"{mount.target} is a stand-in for {mount.source}{lost}")
        elif mount.kind is MountKind.VOLUME and mount.source:
            real = "/".join(filter(None, (mount.source, mount.subpath)))
            said.append(f"{mount.target} is a throwaway volume in place of {real}")
    said += [f"{m.target} is mounted separately, as {m.source} is on the host" for m in beneath]
    said += [f"{path} is copied into its stand-in" for path in copies]
    return said


def _of_the_network(launch: Launch, policy: Policy) -> list[str]:
    said = []
    if is_simulated(launch, policy):
        said.append("its networks lead to a simulated internet, whose certificates it trusts")
        said.append("its /etc/hosts and /etc/resolv.conf are ours, and name simulated addresses")
    elif launch.network != "none":
        said.append(
            "agents and the image's command run offline; only a separate shell has the network"
        )
    if launch.ports or launch.publish_all:
        said.append(
            "its ports are not really published: only the addresses that it names are checked"
        )
    return said
