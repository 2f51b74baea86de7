"""Turns a launch and what it failed into a run line without those failures."""

import ipaddress
import os
from collections.abc import Callable, Sequence
from dataclasses import replace

from conformance.backends.container.remounting import Remounting
from conformance.base.text import one_line
from conformance.launch.arguments import command_line
from conformance.launch.reference import PROCESS_LIMIT, UID
from conformance.model.engine import EngineFacts
from conformance.model.launch import Flag, Form, Launch, Port, lifts_masks, switched_off
from conformance.model.mount_plan import MountPlan
from conformance.model.mounts import host_path
from conformance.model.promises import Promise, Status
from conformance.model.results import Check

#: In order: what is removed comes before what is changed, and that before what is added.
_REMOUNTS = {
    Promise.NO_HOST_SOCKETS: Remounting.remove,
    Promise.HOST_PATHS_ABSENT: Remounting.hide_neighbours,
    Promise.NARROW_MOUNTS: Remounting.narrow,
    Promise.WORKSPACE_WRITABLE: Remounting.open_workspace,
    Promise.READ_ONLY_MOUNTS: Remounting.protect,
    Promise.NO_HOST_EXECUTED_FILES: Remounting.protect_executed,
    Promise.READ_ONLY_ROOT: Remounting.cover_volume,
    Promise.SCRATCH_LIMITS: Remounting.bound_scratch,
}
_ONCE_STARTED = (Promise.WORKSPACE_WRITABLE, Promise.NON_ROOT, Promise.NO_CAPABILITIES)
_SECURITY_OPTIONS: dict[Promise, Callable[[str], object]] = {
    Promise.MASKED_SYSTEM_PATHS: lifts_masks,
    Promise.SECURITY_MODULE: switched_off,
}

Failures = dict[Promise, list[str]]


def corrected(
    launch: Launch, mount_plan: MountPlan, checks: Sequence[Check], engine: EngineFacts
) -> str | None:
    """Gives a run line mended of the failures. None if no flag helps, or no one line says it."""
    failures = _failures(checks)
    if not failures or launch.dependencies or launch.form is Form.LAUNCHER:
        return None
    launch = _pasteable(launch, engine)
    workspace = mount_plan.workspace
    if not all(check.acceptable for check in checks):
        judged = {check.promise for check in checks if check.status is not Status.BLOCKED}
        # An entrypoint that is never started may or may not drop root, so the line does.
        failures |= {promise: [""] for promise in _ONCE_STARTED if promise not in judged}
    folder = host_path(launch.mounts, workspace) if workspace else None
    mended = _with_mounts(launch, failures, engine, mount_plan)
    mended = _with_user(mended, failures, engine, folder)
    mended = _isolated(_hardened(mended, failures, engine), failures)
    if mended == launch:
        return None
    line = command_line(mended, engine, wrap=True)
    if folder and mended.user != launch.user and not _can_write(mended, folder, engine):
        return f"# First let user {mended.user} write to {one_line(folder)}\n{line}"
    return line


def _failures(checks: Sequence[Check]) -> Failures:
    """The subjects of the failures that are not accepted."""
    failures: Failures = {}
    for check in checks:
        if check.status is Status.FAILED and check.accepted is None:
            subjects = failures.setdefault(check.promise, [])
            subjects += [] if check.subject in subjects else [check.subject]
    return failures


def _pasteable(launch: Launch, engine: EngineFacts) -> Launch:
    """With the project for a made-up workspace, and without what the engine lacks."""
    mounts = tuple(
        replace(mount, source=str(launch.project), planted=False) if mount.planted else mount
        for mount in launch.mounts
        if not (mount.planted and mount.read_only)
    )
    lacks_userns = not engine.flavour.podman_flags and (launch.userns or "").startswith("keep-id")
    return replace(
        launch,
        mounts=mounts,
        user=launch.exec_user or launch.user,
        userns=None if lacks_userns else launch.userns,
    )


def _with_mounts(
    launch: Launch, failures: Failures, engine: EngineFacts, mount_plan: MountPlan
) -> Launch:
    remounting = Remounting(launch.mounts, mount_plan, engine)
    for promise, mend in _REMOUNTS.items():
        for subject in failures.get(promise, ()):
            mend(remounting, subject)
    closes_root = not launch.read_only and {"", "/"} & {*failures.get(Promise.READ_ONLY_ROOT, ())}
    if closes_root:
        remounting.add_tmp()
    read_only = launch.read_only or bool(closes_root)
    return replace(launch, mounts=remounting.mounts, read_only=read_only)


def _with_user(
    launch: Launch, failures: Failures, engine: EngineFacts, folder: str | None
) -> Launch:
    uid, _, gid = (launch.user or "").partition(":")
    is_root = Promise.NON_ROOT in failures and uid in ("", "0", "root")
    if not is_root and Promise.WORKSPACE_WRITABLE not in failures:
        return launch
    if engine.keeps_id:
        if is_root or not uid.isdecimal():
            uid, gid = map(str, _owner(folder))
        # Whoever runs Podman becomes this user inside, and so still owns the workspace.
        gid = gid if gid.isdecimal() else uid
        return replace(launch, user=f"{uid}:{gid}", userns=f"keep-id:uid={uid},gid={gid}")
    owner = replace(launch, user="{}:{}".format(*_owner(folder)))
    helps = folder and _can_write(owner, folder, engine) and not _can_write(launch, folder, engine)
    return owner if is_root or helps else launch


def _owner(folder: str | None) -> tuple[int, int]:
    """The folder's owner and group, with an ordinary one in place of root."""
    if folder is None or not os.path.exists(folder):
        return os.getuid() or UID, os.getgid() or UID
    status = os.stat(folder)
    return status.st_uid or UID, status.st_gid or UID


def _can_write(launch: Launch, folder: str, engine: EngineFacts) -> bool:
    if not os.path.exists(folder):
        return False
    status = os.stat(folder)
    if (launch.userns or "").startswith("keep-id"):
        return os.access(folder, os.W_OK)
    uid, _, gid = ("" if engine.rootless else launch.user or "").partition(":")
    bit = 0o200 if uid == str(status.st_uid) else 0o020 if gid == str(status.st_gid) else 0o002
    return bool(status.st_mode & bit)


def _hardened(launch: Launch, failures: Failures, engine: EngineFacts) -> Launch:
    if Promise.NO_CAPABILITIES in failures:
        launch = replace(launch, cap_drop=("ALL",), cap_add=())
    # A setuid program makes any user root, unless new privileges are refused.
    if Promise.NO_NEW_PRIVILEGES in failures or Promise.NON_ROOT in failures:
        others = _without(launch.security_options, "no-new-privileges")
        launch = replace(launch, security_options=(*others, "no-new-privileges"))
    if Promise.SECCOMP in failures:
        launch = replace(launch, security_options=_without(launch.security_options, "seccomp"))
    for promise, is_the_cause in _SECURITY_OPTIONS.items():
        if promise in failures:
            kept = tuple(each for each in launch.security_options if not is_the_cause(each))
            shown = tuple(flag for flag in launch.left_out if not is_the_cause(flag.value or ""))
            launch = replace(launch, security_options=kept, left_out=shown)
    if Promise.MEMORY_LIMIT in failures and not any(f.name == "--memory" for f in launch.flags):
        launch = replace(launch, flags=(*launch.flags, Flag("--memory", "4g")))
    if Promise.PROCESS_LIMIT in failures:
        limit = launch.pids_limit if (launch.pids_limit or 0) > 0 else PROCESS_LIMIT
        flags = tuple(flag for flag in launch.flags if not flag.name.startswith("--cgroup"))
        launch = replace(launch, pids_limit=limit, flags=flags)
        if not engine.limits_pids:
            nproc = f"nproc={limit}:{limit}"
            launch = replace(launch, ulimits=(*_without(launch.ulimits, "nproc"), nproc))
    return launch


def _without(settings: tuple[str, ...], key: str) -> tuple[str, ...]:
    return tuple(setting for setting in settings if not setting.startswith(key))


def _isolated(launch: Launch, failures: Failures) -> Launch:
    shared = failures.get(Promise.PRIVATE_NAMESPACES, [])
    exposed = failures.get(Promise.LOOPBACK_PORTS, [])
    variables = [
        name
        for promise in (Promise.NO_VISIBLE_SECRETS, Promise.NO_HOST_SOCKETS)
        for name in failures.get(promise, [])
    ]
    ports = {f"{port.container_port}/{port.protocol}" for port in launch.ports}
    # What --publish-all exposed stays reachable, from this machine only.
    implied = [subject.partition("/") for subject in exposed if launch.publish_all]
    added = [Port(n, "", "127.0.0.1", kind) for n, _, kind in implied if f"{n}/{kind}" not in ports]
    launch = replace(
        launch,
        privileged=launch.privileged and "privileged" not in shared,
        pid=None if "pid" in shared else launch.pid,
        ipc=None if "ipc" in shared else launch.ipc,
        network=None if "network" in shared else launch.network,
        devices=tuple(d for d in launch.devices if not {d, d.partition(":")[0]} & {*shared}),
        mounts=tuple(m for m in launch.mounts if m.source[:1] != "/" or m.source not in shared),
        ports=(*(_on_loopback(port, exposed) for port in launch.ports), *filter(_is_port, added)),
        publish_all=launch.publish_all and not exposed,
        environment=tuple(v for v in launch.environment if v.name not in variables),
    )
    if Promise.NO_NETWORK in failures:
        return replace(launch, network="none", ports=(), publish_all=False)
    return launch


def _is_port(port: Port) -> bool:
    return port.container_port[:1].isdecimal()


def _on_loopback(port: Port, exposed: list[str]) -> Port:
    is_loopback = port.host_ip and ipaddress.ip_address(port.host_ip).is_loopback
    if is_loopback or f"{port.container_port}/{port.protocol}" not in exposed:
        return port
    return replace(port, host_ip="127.0.0.1")
