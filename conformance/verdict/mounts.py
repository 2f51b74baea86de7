"""Judges the mount table that the kernel shows inside."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from conformance.base.errors import Obstacle
from conformance.base.paths import is_under
from conformance.base.remedy import Advice, Change, Remedy
from conformance.model.launch import Mount, MountKind
from conformance.model.mount_plan import MountPlan
from conformance.model.mounts import binds, host_path, mount_at, writes_through
from conformance.model.promises import Promise, Status
from conformance.model.readings import Mounted, Process, Readings
from conformance.model.routes import Reply
from conformance.verdict.attempts import Refusal, attribute, by_what, writable_mount, writable_root
from conformance.verdict.core import Verdict, all_of, blocked, failed, listed, passed

_IN_MEMORY = {"tmpfs", "ramfs", "devtmpfs", "mqueue", "devpts", "proc", "sysfs"}
_IN_MEMORY |= {"cgroup", "cgroup2"}
_ENGINE_FILES = {"/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/run/.containerenv"}
_ENGINE_FILES |= {"/run/secrets", "/run/podman-init", "/dev/init", "/sys/firmware"}
_NEED_THE_TABLE = (
    *(Promise.NO_HOST_SOCKETS, Promise.NARROW_MOUNTS, Promise.HOST_PATHS_ABSENT),
    *(Promise.READ_ONLY_MOUNTS, Promise.READ_ONLY_ROOT, Promise.SCRATCH_LIMITS),
    *(Promise.NO_VISIBLE_SECRETS, Promise.NO_HOST_EXECUTED_FILES),
)
_OF_SCRATCH = ("nosuid", "nodev")
VOLUME = "an image or anonymous volume"
_ACCEPT = "accept it in the policy with a reason"


def without_a_table() -> Iterator[Verdict]:
    """Blocks each promise that rests on knowing every mount."""
    fix = Remedy(Change.ADD_PROGRAMS, "`cat`, and a /proc that has self/mountinfo")
    verdict = blocked("the sandbox's mount table cannot be read", fix=fix)
    return (replace(verdict, promise=promise) for promise in _NEED_THE_TABLE)


def workspace_reaches_host(readings: Readings, workspace: str) -> Verdict:
    """Judges whether a file that was written to the workspace arrived on the host."""
    if readings.workspace_reached:
        return passed(f"a file written to {workspace} reached the host").about(workspace)
    reply, uid = readings.workspace_reply, readings.process.uids[1]
    cause = f"no writable host folder is at {workspace}"
    fix = Remedy(Change.MOUNT_WORKSPACE, workspace)
    if attribute(reply) is Refusal.PERMISSIONS:
        cause = f"the workspace's owner and mode do not let uid {uid} write"
        fix = Remedy(Change.OWN_WORKSPACE, workspace, str(uid))
    seen = f"a file written to {workspace} did not reach the host"
    return failed(seen, cause=cause, fix=fix).about(workspace).showing(said=reply and reply.text)


def volume_takes_work(reply: Reply, workspace: str) -> Verdict:
    """Judges whether the agent can write to a new volume that is mounted as its workspace."""
    verdict = passed(f"a new volume at {workspace} can be written to")
    if not reply.succeeded:
        verdict = failed(
            f"a new volume at {workspace} cannot be written to",
            cause="a new volume has the owner of the image's folder there, or else is root's",
            fix=Remedy(Change.OWN_VOLUME, workspace),
        )
    return verdict.about(workspace).showing(said=reply.text)


def root_is_read_only(readings: Readings) -> Verdict:
    """Judges whether "/" is on a read-only mount, and refused a write for that reason."""
    return _refuses_writes(readings, "/", *writable_root("/")).about("/")


def read_only(
    readings: Readings, mount_plan: MountPlan, missed: Sequence[Obstacle]
) -> list[Verdict]:
    """Judges each read-only path, every mount beneath one, and every other mount of its files."""
    found = [*_read_only_paths(readings, mount_plan), *aliases(mount_plan, readings.process.mounts)]
    # Our own sentinels have no second name in a folder that was not seen.
    is_real = any(mount.read_only and not mount.planted for mount in binds(mount_plan.mounts))
    none = blocked("there is no read-only path", fix="name one under `read_only`")
    return all_of(found, missed if is_real else (), otherwise=none)


def _read_only_paths(readings: Readings, mount_plan: MountPlan) -> Iterator[Verdict]:
    for path in readings.creations:
        if any(is_under(path, each) for each in mount_plan.read_only):
            cause, fix = writable_mount(path, host_path(mount_plan.mounts, path))
            yield _refuses_writes(readings, path, cause, fix).about(path)


def aliases(mount_plan: MountPlan, table: Sequence[Mounted]) -> Iterator[Verdict]:
    """Fails each read-only path whose data is writable through another mount."""
    writable = {mount.target for mount in table if not mount.read_only}
    for path, other in mount_plan.aliases:
        if other in writable:
            fix = Remedy(Change.KEEP_APART, other)
            verdict = failed(f"files of {path} are writable through {other}", fix=fix)
            yield replace(verdict, subject=path, name=f"{path} via {other}")


def _refuses_writes(readings: Readings, path: str, cause: str, fix: Advice) -> Verdict:
    reply, mount = readings.creations[path], readings.process.mount_of(path)
    refusal = attribute(reply)
    if reply.succeeded or (mount and not mount.read_only):
        how = "could be written to" if reply.succeeded else "is on a writable mount"
        verdict = failed(f"{path} {how}", cause=cause, fix=fix)
    elif refusal is Refusal.ABSENT and mount and mount.target != path:
        verdict = blocked(f"{path} does not exist inside", fix="mount it, or correct `read_only`")
    elif mount and (refusal is Refusal.MOUNT or reply.text == "the file is not writable"):
        verdict = passed(f"{path} is on a read-only mount, and refuses a write")
    else:
        fix = "let the sandbox's user enter it, so that the mount is what answers"
        verdict = blocked(
            f"a write to {path} was refused by {by_what(refusal)}, and not by its mount", fix=fix
        )
    return verdict.showing(said=reply.text, options=mount and mount.options)


def other_writable_mounts(
    table: Sequence[Mounted], declared: Sequence[Mount], anonymous: Sequence[str]
) -> Iterator[Verdict]:
    """Fails each writable mount on disk, but leaves binds and named volumes to `narrow-mounts`."""
    judged_elsewhere = {"/", *(mount.target for mount in declared if mount.source)}
    for mount in table:
        if mount.read_only or mount.target in judged_elsewhere:
            continue
        kernel_view = any(is_under(mount.target, each) for each in ("/proc", "/sys"))
        the_engines = kernel_view or mount.target in _ENGINE_FILES
        is_volume = mount.target in anonymous or mount.listed_at in anonymous
        if is_volume or not (mount.type in _IN_MEMORY or the_engines):
            yield kept_on_disk(mount.target, VOLUME if is_volume else mount.type)


def kept_on_disk(path: str, what: str) -> Verdict:
    """Gives the failure for a writable mount whose content is stored on the host's disk."""
    verdict = failed(
        f"{path} is writable and kept on the host's disk ({what})",
        fix=Remedy(Change.KEEP_VOLUME if what == VOLUME else Change.KEEP_IN_MEMORY, path),
    ).about(path)
    return verdict.showing(image_volume=True) if what == VOLUME else verdict.showing(on_host=True)


def with_its_backing(
    verdict: Verdict, declared: Sequence[Mount], anonymous: Sequence[str]
) -> Verdict:
    """Adds to a failure of `read-only-root` what kind of mount it found writable."""
    path, mount = verdict.subject, mount_at(declared, verdict.subject)
    if verdict.status is not Status.FAILED or (mount is None and path == "/"):
        return verdict
    if path in anonymous or (mount and mount.kind is MountKind.VOLUME and not mount.source):
        return verdict.showing(image_volume=True)
    if mount is None or mount.kind is MountKind.BIND:
        return verdict.showing(on_host=True)
    if mount.kind is MountKind.TMPFS:
        return verdict.showing(in_memory=True)
    return verdict.showing(volume=mount.source)


def narrow(
    mount_plan: MountPlan, table: Sequence[Mounted], missed: Sequence[Obstacle]
) -> list[Verdict]:
    """Judges whether each bind and named volume is narrow, and only the workspace is writable."""
    sound = passed("nothing of the host's is mounted")
    return all_of(_each_mount(mount_plan, table), missed, otherwise=sound)


def _each_mount(mount_plan: MountPlan, table: Sequence[Mounted]) -> Iterator[Verdict]:
    mounts = mount_plan.launch.mounts
    workspace = mount_at(mounts, mount_plan.workspace) if mount_plan.workspace else None
    writable = {mount.target for mount in table if not mount.read_only}
    there = {mount.target for mount in table}
    for mount in mounts:
        if not mount.source:
            continue
        target, source = mount.target, mount.source
        in_workspace = mount == workspace or (
            workspace is not None
            and mount.kind is workspace.kind is MountKind.BIND
            and is_under(source, workspace.source)
        )
        if why := mount_plan.too_broad.get(target):
            narrower = Remedy(Change.NARROW_MOUNT, target)
            verdict = failed(f"{source} {why}, and is mounted at {target}", fix=narrower)
            is_open = target in writable and writes_through(mount)
            verdict = verdict.showing(source=source, writable=is_open, too_broad=True)
        elif target in writable and not in_workspace and mount.kind is MountKind.VOLUME:
            verdict = failed(
                f"the volume {source} is writable at {target}: it is no host folder, "
                "but what the agent puts there outlives the run",
                fix=Remedy(Change.KEEP_VOLUME, target),
            ).showing(volume=source)
        elif target in writable and not in_workspace and writes_through(mount):
            disguise = " (a bind, though written as a volume)" * mount.disguised
            verdict = failed(
                f"the host's {source} is writable at {target}{disguise}",
                fix=Remedy(Change.CLOSE_MOUNT, target, otherwise=_ACCEPT),
            ).showing(source=source, writable=True)
        elif target not in there and not in_workspace and writes_through(mount):
            fix = "give the path without symbolic links, and let no other mount cover it"
            verdict = blocked(f"{target} is not in the mount table", fix=fix)
        elif mount in mount_plan.missing:
            verdict = blocked(
                f"{source} is missing on this machine, so what {target} would show is unknown",
                fix="create it, or correct the mount's source",
            )
        else:
            verdict = passed(f"{target} is {'the workspace' if in_workspace else 'not writable'}")
        yield verdict.about(target)


def needed_of_scratch(process: Process) -> tuple[str, ...]:
    """gVisor ignores nodev, as its devices are its own, and older releases have no setuid."""
    if process.on_gvisor:
        return ("nosuid",) if process.no_new_privileges is False else ()
    return _OF_SCRATCH


def scratch_is_bounded(
    table: Sequence[Mounted], declared: Sequence[Mount], needed: Sequence[str] = _OF_SCRATCH
) -> Iterator[Verdict]:
    """Judges whether each tmpfs of the launch has a size and these options, or is read-only."""
    seen = {mount.target: mount for mount in table}
    for target in (mount.target for mount in declared if mount.kind is MountKind.TMPFS):
        mount = seen.get(target)
        if mount is None:
            fix = "give the path without symbolic links"
            yield blocked(f"{target} is not in the mount table", fix=fix).about(target)
            continue
        lacks = [option for option in needed if option not in mount.options]
        if not any(re.fullmatch(r"size=[1-9]\d*[kmgKMG%]?", option) for option in mount.options):
            lacks.append("a size limit")
        verdict = passed(f"{target} is {listed([*needed, 'bounded'])}")
        if lacks and not mount.read_only:
            bound = Remedy(Change.BOUND_SCRATCH, target)
            verdict = failed(
                f"the scratch space at {target} lacks {' and '.join(lacks)}", fix=bound
            )
        yield verdict.about(target).showing(options=mount.options)


def engine_scratch(table: Sequence[Mounted], declared: Sequence[Mount]) -> list[str]:
    """Gives the writable tmpfs mounts that the engine or wrapper adds without being asked."""
    targets = {mount.target for mount in declared}
    return [
        mount.target
        for mount in table
        if mount.type == "tmpfs"
        and not mount.read_only
        and mount.target not in {*targets, *_ENGINE_FILES}
        and not mount.target.startswith(("/proc/", "/sys/"))
        and mount.root == "/"
    ]
