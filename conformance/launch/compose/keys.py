"""Every key of a service, and the engine flags that say the same. Other keys are blocked."""

from collections.abc import Iterator
from typing import Any

from conformance.model.launch import Flag

_SAME_NAME = """
    cap_add cap_drop cgroup_parent cpu_count cpu_percent cpu_period cpu_quota cpu_rt_period
    cpu_rt_runtime cpu_shares cpus dns dns_search domainname expose group_add hostname init ipc
    isolation label_file mac_address oom_kill_disable oom_score_adj pid pids_limit platform
    privileged read_only restart runtime security_opt shm_size stop_signal storage_opt tmpfs tty
    use_api_socket user uts
"""
FLAGS = {key: "--" + key.replace("_", "-") for key in _SAME_NAME.split()} | {
    "annotations": "--annotation",
    "cgroup": "--cgroupns",
    "container_name": "--name",
    "cpuset": "--cpuset-cpus",
    "device_cgroup_rules": "--device-cgroup-rule",
    "dns_opt": "--dns-option",
    "extra_hosts": "--add-host",
    "mem_limit": "--memory",
    "mem_reservation": "--memory-reservation",
    "mem_swappiness": "--memory-swappiness",
    "memswap_limit": "--memory-swap",
    "network_mode": "--network",
    "stdin_open": "--interactive",
    "sysctls": "--sysctl",
    "userns_mode": "--userns",
    "working_dir": "--workdir",
}

#: Left out, with the reason that the report gives.
LEFT_OUT = {
    "blkio_config": "no promise depends on it",
    "develop": "nothing is watched or synced",
    "external_links": "the sandbox's network is its own",
    "labels": "the sandbox has labels of its own",
    "logging": "the sandbox's logs stay with the engine",
    "models": "no model is started",
    "pre_start": "this hook is never run",
    "pre_stop": "this hook is never run",
    "scale": "one container is measured",
}

# Compose has already acted on these, or they only say how it behaves.
_SPENT = "attach env_file extends links profiles pull_policy pull_refresh_after stop_grace_period"
_READ_ELSEWHERE = """
    build command configs depends_on entrypoint environment healthcheck image networks ports
    post_start provider secrets volumes volumes_from
"""
WITHOUT_A_FLAG = frozenset((*_SPENT.split(), *_READ_ELSEWHERE.split()))


def flags_for(key: str, value: Any) -> list[Flag] | None:
    """Gives the engine flags that say the same as a service's key, or None if there are none."""
    match key:
        case "ulimits":
            return [Flag("--ulimit", f"{name}={_limit(limit)}") for name, limit in value.items()]
        case "devices":
            return [Flag("--device", _device(device)) for device in value]
        case "gpus":
            return [Flag("--gpus", "all")] if value else []
        case "deploy":
            return [*_resources(value.get("resources", {}))]
        case _ if key not in FLAGS:
            return None
        case _ if isinstance(value, bool):
            return [Flag(FLAGS[key], None if value else "false")]
        case _ if isinstance(value, dict):
            return [Flag(FLAGS[key], f"{name}={item}") for name, item in value.items()]
        case _:
            items = value if isinstance(value, list) else [value]
            return [Flag(FLAGS[key], str(item)) for item in items]


def _limit(limit: int | dict[str, int]) -> str:
    if isinstance(limit, dict):
        return f"{limit.get('soft', 0)}:{limit.get('hard', 0)}"
    return f"{limit}:{limit}"


def _device(device: str | dict[str, str]) -> str:
    if isinstance(device, str):
        return device
    return ":".join(device[key] for key in ("source", "target", "permissions") if device.get(key))


def _resources(resources: dict[str, Any]) -> Iterator[Flag]:
    limits = resources.get("limits", {})
    for key, flag in (("pids", "--pids-limit"), ("memory", "--memory"), ("cpus", "--cpus")):
        if limits.get(key):
            yield Flag(flag, str(limits[key]))
    if resources.get("reservations", {}).get("devices"):
        yield Flag("--gpus", "all")
