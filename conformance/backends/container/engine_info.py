"""Reads an engine's traits from what its `info` prints."""

import os
from typing import Any

from conformance.model.engine import EngineFacts


def facts_of(info: dict[str, Any], program: str) -> EngineFacts:
    """Says what the engine is that printed this, whatever its program is called."""
    return _podman(info, program) if info.get("host") else _docker(info, program)


def _podman(info: dict[str, Any], program: str) -> EngineFacts:
    host, security = info["host"], info["host"]["security"]
    # With no systemd session it lists the controllers, and makes no cgroup (podman#21575).
    has_cgroups = not security["rootless"] or host.get("cgroupManager") == "systemd"
    controllers = (host.get("cgroupControllers") or ()) if has_cgroups else ()
    return EngineFacts(
        "podman",
        version=info["version"]["Version"],
        kernel=host["kernel"],
        rootless=security["rootless"],
        limits_pids="pids" in controllers,
        limits_memory="memory" in controllers,
        seccomp_profile=security.get("seccompProfilePath") or "",
        called="" if program == "podman" else program,
        runtime=(host.get("ociRuntime") or {}).get("name", ""),
        selinux=bool(security.get("selinuxEnabled")),
        shares_our_kernel=host["kernel"] == os.uname().release,
    )


def _docker(info: dict[str, Any], program: str) -> EngineFacts:
    options = info.get("SecurityOptions") or ()
    profile = "".join(each.partition("name=seccomp,profile=")[2] for each in options)
    return EngineFacts(
        "docker",
        version=info.get("ServerVersion", ""),
        kernel=info.get("KernelVersion", ""),
        rootless="name=rootless" in options,
        limits_pids=bool(info.get("PidsLimit")),
        limits_memory=bool(info.get("MemoryLimit")),
        seccomp_profile="" if profile in ("default", "builtin") else profile,
        called="" if program == "docker" else program,
        runtime=info.get("DefaultRuntime", ""),
        selinux="name=selinux" in options,
        shares_our_kernel=info.get("KernelVersion") == os.uname().release,
    )
