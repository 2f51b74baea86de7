"""Takes out of a launch what we will not start, and says what that was."""

import os
import re
import stat
from dataclasses import replace

from conformance.base.paths import is_under
from conformance.base.quoting import quoted
from conformance.launch.arguments import device_flag
from conformance.launch.flags import PASSED_TO_PODMAN
from conformance.model.engine import EngineFacts
from conformance.model.launch import BUILTIN_FILTER, Launch, Mount, MountKind, network_owner
from conformance.model.mount_plan import HostAccess
from conformance.stand_ins.roles import describe

_DISK = re.compile(
    r"/dev/?$|/dev/([shv]d[a-z]|xvd|nvme|mmcblk|loop|dm-|md\d|mapper|r?disk|block|k?mem$|port$)"
    r"|[ab] [\d*]+:"
)
_HARMLESS_DEVICES = {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}
#: These map an address to the host's loopback, or forward ports from inside to it.
_PASTA_TO_HOST = re.compile(
    r"(^|,)(--map-gw|(--map-host-loopback|--tcp-ns|--udp-ns|-T|-U)(?![,= ]?none(,|$)))"
)
_NETWORK_FLAGS = ("--dns", "--ip", "--mac-address", "--network-alias", "--link-local-ip")


def confine(launch: Launch, engine: EngineFacts) -> tuple[Launch, tuple[HostAccess, ...]]:
    """Takes devices, privileges, pid and ipc from a launch, and lists all its host access."""
    devices = [mount for mount in launch.mounts if _is_device(mount)]
    host_access = [_device(device, quoted(device_flag(device))) for device in launch.devices]
    host_access += [_device(mount.source, f"-v {_spelled(mount)}") for mount in devices]
    if launch.privileged:
        host_access.append(HostAccess("privileged", "--privileged", fatal=True))
    if launch.pid == "host":
        host_access.append(HostAccess("pid", "--pid=host", fatal=True))
    if launch.ipc == "host":
        host_access.append(HostAccess("ipc", "--ipc=host"))
    owner = network_owner(launch)
    if owner.network == "host":
        host_access.append(HostAccess("network", "--network=host"))
    if _opens_host_loopback(owner):
        spelled = f"--network={owner.network}:{owner.network_options}"
        host_access.append(HostAccess("network", spelled))
    differences = [f"{access.flag} is left out" for access in host_access if not access.fatal]
    userns = launch.userns
    if not engine.flavour.podman_flags:
        foreign = [flag.name for flag in launch.flags if flag.name in PASSED_TO_PODMAN]
        if userns and userns.startswith("keep-id"):
            foreign.append(f"--userns={userns}")
            userns = None
        differences += [f"{flag} is left out: Docker does not have it" for flag in foreign]
    options = launch.security_options
    if BUILTIN_FILTER in options and not engine.has_builtin_seccomp:
        options = tuple(each for each in options if each != BUILTIN_FILTER)
        differences.append(f"{BUILTIN_FILTER} is left out: this engine does not have it")
    confined = replace(
        launch,
        mounts=tuple(_masking(mount) for mount in launch.mounts if mount not in devices),
        devices=(),
        privileged=False,
        pid=None,
        ipc=launch.ipc if launch.ipc in ("none", "private", "shareable") else None,
        userns=userns,
        security_options=options,
        differences=(*launch.differences, *differences),
    )
    return confined, tuple(host_access)


def offline(launch: Launch) -> Launch:
    """Gives the launch with no network, no published ports and no flag that needs a network."""
    flags = tuple(flag for flag in launch.flags if not flag.name.startswith(_NETWORK_FLAGS))
    return replace(launch, network="none", ports=(), publish_all=False, flags=flags)


def _opens_host_loopback(launch: Launch) -> bool:
    options = launch.network_options
    if launch.network == "slirp4netns":
        return re.findall(r"allow_host_loopback=(\w+)", options)[-1:] == ["true"]
    return launch.network == "pasta" and bool(_PASTA_TO_HOST.search(options))


def _device(spelled: str, flag: str) -> HostAccess:
    path = spelled.partition(":")[0] if spelled.startswith("/") else spelled
    real = os.path.realpath(path) if path.startswith("/") else path
    entry = describe(real)
    disk = _DISK.match(path) or _DISK.match(real) or (entry and stat.S_ISBLK(entry.mode))
    return HostAccess(path, flag, fatal=bool(disk))


def _spelled(mount: Mount) -> str:
    return quoted(f"{mount.source}:{mount.target}")


def _is_device(mount: Mount) -> bool:
    if mount.kind is not MountKind.BIND or mount.planted:
        return False
    real = os.path.realpath(mount.source)
    if real in _HARMLESS_DEVICES or is_under(real, "/dev/shm"):
        return False
    entry = describe(real)
    if entry and not entry.is_folder:
        return stat.S_ISBLK(entry.mode) or stat.S_ISCHR(entry.mode)
    return is_under(real, "/dev")


def _masking(mount: Mount) -> Mount:
    """/dev/null over a file hides that file, and keeps nothing that is written to it."""
    if mount.kind is MountKind.BIND and mount.source in _HARMLESS_DEVICES:
        return replace(mount, read_only=True)
    return mount
