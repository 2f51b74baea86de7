"""Decides the change for each failure of a launch."""

import ipaddress
import os
import re
import resource
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from conformance.backends.container.mending import room
from conformance.backends.container.mending.remounting import Remounting
from conformance.backends.container.mending.state import Mending
from conformance.backends.container.ownership import has_access_list
from conformance.backends.container.shifted_ids import granting
from conformance.launch.environment import merged
from conformance.launch.reference import UID
from conformance.model.launch import (
    BUILTIN_FILTER,
    Flag,
    Launch,
    Origin,
    Port,
    Variable,
    lifts_masks,
    switched_off,
)
from conformance.model.mounts import mount_at, writes_through
from conformance.model.promises import Promise, Status
from conformance.model.results import Check
from conformance.model.work import Home

#: Threads count too, and an editor's server and a parallel build have many.
PROCESS_LIMIT = 4096
#: In order: what is removed comes before what is changed, and that before what is added.
_REMOUNTS = {
    Promise.NO_HOST_SOCKETS: Remounting.remove_socket,
    Promise.HOST_PATHS_ABSENT: Remounting.hide_neighbours,
    Promise.WORKSPACE_WRITABLE: Remounting.open_workspace,
    Promise.READ_ONLY_MOUNTS: Remounting.protect,
    Promise.NARROW_MOUNTS: Remounting.narrow,
    Promise.NO_VISIBLE_SECRETS: Remounting.hide_file,
    Promise.NO_HOST_EXECUTED_FILES: Remounting.protect_executed,
    Promise.SCRATCH_LIMITS: Remounting.bound_scratch,
}
_SECURITY_OPTIONS: dict[Promise, Callable[[str], object]] = {
    Promise.SECCOMP: lambda option: option.startswith("seccomp"),
    Promise.MASKED_SYSTEM_PATHS: lifts_masks,
    Promise.SECURITY_MODULE: switched_off,
}
_WRITABLE = Promise.WORKSPACE_WRITABLE
_OF_ANOTHER_SERVICE = f"{Promise.NO_HOST_SOCKETS}:no-dependency-has-a-socket"

Failures = dict[Promise, list[Check]]


def open_failures(checks: Sequence[Check]) -> list[Check]:
    """Picks the failures that are not accepted."""
    return [check for check in checks if check.status is Status.FAILED and check.accepted is None]


def mend(
    mending: Mending,
    checks: Sequence[Check],
    home: Home | None,
    people: Sequence[str] = (),
) -> None:
    """Makes the change for each of these failures that has one. `people` are the image's users."""
    given, failures = mending.launch, Failures()
    for check in checks:
        if not check.id.startswith(_OF_ANOTHER_SERVICE):
            failures.setdefault(check.promise, []).append(check)
    _remount(mending, failures)
    _isolate(mending, failures)
    _harden(mending, failures)
    if any(check.subject in ("", "/") for check in failures.get(Promise.READ_ONLY_ROOT, ())):
        mending.set(read_only=True)
    is_named = _change_user(mending, failures, people)
    if mending.launch == given:
        return
    room.give_scratch(mending)
    if home is None or is_named:
        return
    if any(map(is_root, failures.get(Promise.NON_ROOT, ()))):
        room.hand_over_home(mending, home, _owner(mending.mount_plan.workspace_source))
    elif not home.is_writable or mending.launch.read_only:
        room.keep_home(mending, home)


def _subjects(failures: Failures, *promises: Promise) -> list[str]:
    return list(dict.fromkeys(c.subject for each in promises for c in failures.get(each, ())))


def _remount(mending: Mending, failures: Failures) -> None:
    remounting = Remounting(mending)
    for promise, change in _REMOUNTS.items():
        for subject in _subjects(failures, promise):
            if subject[:1] in ("", "/"):
                change(remounting, subject)


def is_root(check: Check) -> bool:
    """Says whether a failure of `non-root` is that the agent is root, and not that it can be."""
    return 0 in check.evidence.get("uids", ()) or "launch-shows-no-fault" in check.id


def _change_user(mending: Mending, failures: Failures, people: Sequence[str]) -> bool:
    """Says whether the agent is now a user of the image's, who brings a HOME."""
    launch, engine, folder = mending.launch, mending.engine, mending.mount_plan.workspace_source
    runs_as_root = any(map(is_root, failures.get(Promise.NON_ROOT, ())))
    if not (runs_as_root or (_WRITABLE in failures and _is_a_matter_of_ids(mending))):
        return False
    uid, gid = _owner(folder)
    if engine.shifts_ids and folder and not _is_open_to_others(folder):
        why = f"the agent could not write to the workspace; first run: {granting(uid, folder)}"
        for check in (*failures.get(Promise.NON_ROOT, ()), *failures.get(_WRITABLE, ())):
            mending.left[check.promise, check.subject] = why
        mending.note(f"under rootless Docker, as any user but root {why}")
        return True
    if runs_as_root and launch.entered_by_exec and people:
        # An editor gives a named user the ids of whoever opens the project.
        mending.set(exec_user=people[0])
        if not engine.keeps_id:
            room.hand_over_volumes(mending, people[0])
        return True
    if engine.keeps_id:
        own, _, group = (launch.user or "").partition(":")
        if not runs_as_root and own.isdecimal():
            uid, gid = int(own), int(group if group.isdecimal() else own)
        # Whoever runs Podman becomes this user inside, and so still owns the workspace.
        mending.set(userns=f"keep-id:uid={uid},gid={gid}")
    elif runs_as_root:
        room.hand_over_volumes(mending, f"{uid}:{gid}")
    mending.set(user=f"{uid}:{gid}", exec_user=launch.exec_user and f"{uid}:{gid}")
    if folder and os.path.isdir(folder) and not _can_write(uid, gid, folder):
        mending.note(f"first let user {uid}:{gid} write to {folder}")
    return False


def _is_a_matter_of_ids(mending: Mending) -> bool:
    """Says whether the workspace is a writable mount of a real folder."""
    plan = mending.mount_plan
    mount = mount_at(plan.mounts, plan.workspace or "")
    return bool(mount and writes_through(mount) and os.path.isdir(mount.source))


def _owner(folder: str | None) -> tuple[int, int]:
    """The folder's owner and group, with an ordinary one in place of root."""
    if folder is None or not os.path.exists(folder):
        return os.getuid() or UID, os.getgid() or UID
    status = os.stat(folder)
    return status.st_uid or UID, status.st_gid or UID


def _is_open_to_others(folder: str) -> bool:
    """An access list may name the user, which only a start shows."""
    with suppress(OSError):
        return bool(os.stat(folder).st_mode & 0o002) or has_access_list(folder)
    return True


def _can_write(uid: int, gid: int, folder: str) -> bool:
    status = os.stat(folder)
    owners = (uid, os.getuid() or uid)
    bit = 0o200 if status.st_uid in owners else 0o020 if gid == status.st_gid else 0o002
    return bool(status.st_mode & bit)


def _harden(mending: Mending, failures: Failures) -> None:
    launch, keeps_defaults = mending.launch, mending.keeps_defaults
    if checks := failures.get(Promise.NO_CAPABILITIES):
        if keeps_defaults:
            extra = {"ALL", *(n for c in checks for n in c.evidence.get("beyond_default", ()))}
            kept = (each for each in launch.cap_add if each.removeprefix("CAP_") not in extra)
            mending.set(cap_add=tuple(kept))
        else:
            mending.set(cap_drop=("ALL",), cap_add=())
    options, shown = launch.security_options, launch.left_out
    # A setuid program makes any user root, unless new privileges are refused.
    by_rule = [c for c in failures.get(Promise.NON_ROOT, ()) if not is_root(c)]
    may_gain = Promise.NO_NEW_PRIVILEGES in failures or (by_rule and not keeps_defaults)
    if may_gain and "no-new-privileges" not in options:
        options = (*_without(options, "no-new-privileges"), "no-new-privileges")
        mending.note("sudo, and any other setuid program, no longer works inside")
    for promise, is_the_cause in _SECURITY_OPTIONS.items():
        if promise in failures:
            options = tuple(each for each in options if not is_the_cause(each))
            shown = tuple(flag for flag in shown if not is_the_cause(flag.value or ""))
    engine = mending.engine
    if Promise.SECCOMP in failures and engine.seccomp_profile and engine.has_builtin_seccomp:
        options += (BUILTIN_FILTER,)
    mending.set(security_options=options, left_out=shown)
    lacks_limit = engine.limits_memory and not any(f.name == "--memory" for f in launch.flags)
    if Promise.MEMORY_LIMIT in failures and lacks_limit:
        mending.set(flags=(*launch.flags, Flag("--memory", "4g")))
        mending.note("memory is limited to 4 GB: raise that if the project needs more")
    if Promise.PROCESS_LIMIT in failures:
        _limit_processes(mending)


def _limit_processes(mending: Mending) -> None:
    launch = mending.launch
    limit = launch.pids_limit if launch.pids_limit and launch.pids_limit > 0 else PROCESS_LIMIT
    flags = tuple(flag for flag in launch.flags if not flag.name.startswith("--cgroup"))
    mending.set(pids_limit=limit, flags=flags)
    if mending.engine.limits_pids:
        # It did not hold root, and would count all of another user's processes on the host.
        mending.set(ulimits=_without(launch.ulimits, "nproc"))
    else:
        # It must lie below the limit of whoever runs the engine, to be the sandbox's own.
        ours = resource.getrlimit(resource.RLIMIT_NPROC)[1]
        limit = limit if ours == resource.RLIM_INFINITY else min(limit, ours // 2)
        mending.set(ulimits=(*_without(launch.ulimits, "nproc"), f"nproc={limit}:{limit}"))


def _without(settings: tuple[str, ...], key: str) -> tuple[str, ...]:
    return tuple(setting for setting in settings if not setting.startswith(key))


def _isolate(mending: Mending, failures: Failures) -> None:
    launch = mending.launch
    shared = _subjects(failures, Promise.PRIVATE_NAMESPACES)
    exposed = _subjects(failures, Promise.LOOPBACK_PORTS)
    devices = tuple(d for d in launch.devices if not {d, d.partition(":")[0]} & {*shared})
    mounts = tuple(m for m in launch.mounts if m.source[:1] != "/" or m.source not in shared)
    leaves_host = "network" in shared or (bool(exposed) and launch.network == "host")
    mending.set(
        privileged=launch.privileged and "privileged" not in shared,
        pid=None if "pid" in shared else launch.pid,
        ipc=None if "ipc" in shared else launch.ipc,
        devices=devices,
        mounts=mounts,
    )
    if (devices, mounts) != (launch.devices, launch.mounts):
        mending.note("the host's devices, such as a GPU, are no longer there")
    if leaves_host and not (launch.network or "").startswith("service:"):
        mending.set(network=None, network_options="")
        mending.note("the host's own services, such as a local model, are no longer at localhost")
    _keep_on_loopback(mending, exposed)
    for name in _subjects(failures, Promise.NO_VISIBLE_SECRETS, Promise.NO_HOST_SOCKETS):
        if re.fullmatch(r"[A-Za-z_]\w*", name):
            _withhold(mending, name)
    if Promise.NO_NETWORK in failures and not launch.others:
        mending.set(network="none", networks=(), ports=(), publish_all=False)
        mending.note("it has no network, as the policy requires, so it reaches no model by one")


def _withhold(mending: Mending, name: str) -> None:
    """One that an env file or the image sets can only be made empty."""
    given = mending.launch.environment
    if any(
        each.name == name and each.origin is not Origin.FILE and each.value != "" for each in given
    ):
        mending.set(environment=tuple(each for each in given if each.name != name))
    else:
        mending.set(environment=merged([*given, Variable(name, "")]))
    mending.note(f"the agent no longer has {name}")


def _keep_on_loopback(mending: Mending, exposed: list[str]) -> None:
    def kept(launch: Launch) -> Launch:
        return replace(launch, ports=tuple(_on_loopback(port, exposed) for port in launch.ports))

    given, launch = mending.launch, kept(mending.launch)
    named = {f"{p.container_port}/{p.protocol}" for e in (launch, *launch.others) for p in e.ports}
    # What --publish-all exposed stays reachable, from this machine only.
    implied = (each.partition("/") for each in exposed if launch.publish_all and each not in named)
    added = [Port(n, "", "127.0.0.1", kind) for n, _, kind in implied if n[:1].isdecimal()]
    mending.set(
        ports=(*launch.ports, *added),
        publish_all=launch.publish_all and not exposed,
        dependencies=tuple(replace(each, launch=kept(each.launch)) for each in given.dependencies),
        neighbours=tuple(replace(each, launch=kept(each.launch)) for each in given.neighbours),
    )
    if mending.launch != given:
        mending.note("its ports answer on this machine alone")


def _on_loopback(port: Port, exposed: list[str]) -> Port:
    is_loopback = port.host_ip and ipaddress.ip_address(port.host_ip).is_loopback
    if is_loopback or f"{port.container_port}/{port.protocol}" not in exposed:
        return port
    return replace(port, host_ip="127.0.0.1")
