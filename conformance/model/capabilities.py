"""The kernel's capabilities by name, and those that an engine gives unasked."""

from collections.abc import Collection, Iterable

from conformance.model.engine import EngineFacts
from conformance.model.launch import Launch

#: In the order of their bits.
NAMES = (
    *("CHOWN", "DAC_OVERRIDE", "DAC_READ_SEARCH", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID"),
    *("SETPCAP", "LINUX_IMMUTABLE", "NET_BIND_SERVICE", "NET_BROADCAST", "NET_ADMIN", "NET_RAW"),
    *("IPC_LOCK", "IPC_OWNER", "SYS_MODULE", "SYS_RAWIO", "SYS_CHROOT", "SYS_PTRACE", "SYS_PACCT"),
    *("SYS_ADMIN", "SYS_BOOT", "SYS_NICE", "SYS_RESOURCE", "SYS_TIME", "SYS_TTY_CONFIG", "MKNOD"),
    *("LEASE", "AUDIT_WRITE", "AUDIT_CONTROL", "SETFCAP", "MAC_OVERRIDE", "MAC_ADMIN", "SYSLOG"),
    *("WAKE_ALARM", "BLOCK_SUSPEND", "AUDIT_READ", "PERFMON", "BPF", "CHECKPOINT_RESTORE"),
)
PODMAN_DEFAULT = frozenset(
    ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "NET_BIND_SERVICE", "SETFCAP")
) | {"SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"}
DOCKER_DEFAULT = PODMAN_DEFAULT | {"AUDIT_WRITE", "MKNOD", "NET_RAW"}
#: What the `development` profile accepts. A firewall needs NET_ADMIN.
FOR_DEVELOPMENT = DOCKER_DEFAULT | {"NET_ADMIN"}


def named(masks: Iterable[int]) -> list[str]:
    """Names the capabilities in any of these masks. One that is newer than we are is a number."""
    bits = {bit for mask in masks for bit in range(mask.bit_length()) if mask >> bit & 1}
    return sorted(NAMES[bit] if bit < len(NAMES) else str(bit) for bit in bits)


def asked_for(launch: Launch, engine: EngineFacts) -> list[str]:
    """Names the capabilities that a launch would get, going by its settings alone."""
    added, dropped = _bare(launch.cap_add), _bare(launch.cap_drop)
    if "ALL" in added:
        return sorted({*NAMES} - dropped)
    default = PODMAN_DEFAULT if engine.flavour.podman_flags else DOCKER_DEFAULT
    return sorted(added if "ALL" in dropped else added | (default - dropped))


def beyond_default(names: Collection[str]) -> list[str]:
    """Picks out those that the `development` profile does not accept."""
    return [name for name in names if name not in FOR_DEVELOPMENT]


def _bare(names: Iterable[str]) -> set[str]:
    return {name.upper().removeprefix("CAP_") for name in names}
