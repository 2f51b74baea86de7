"""Makes up what `info`, `version` and `inspect` would show."""

import os
import platform
from datetime import UTC, datetime
from typing import Any

from conformance.launcher.addresses import as_told
from conformance.launcher.state import Container, State, id_of, tagged
from conformance.model.launch import NamedNetwork

Data = dict[str, Any]
VERSIONS = {"docker": "28.1.1", "podman": "5.4.2", "compose": "2.36.0", "buildx": "0.23.0"}
BUILT_IN = {
    name: NamedNetwork(name, driver)
    for name, driver in (("bridge", "bridge"), ("host", "host"), ("none", "null"))
}
#: A container's log, for a launcher that waits there for one of the usual words.
LOG = "Started. Ready. Listening. Accepting connections.\nstarted, ready and listening\n"
_ARCH = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
_NOW = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def info(engine: str, socket: str) -> Data:
    """Describes a rootful Docker or a rootless Podman, with this machine's size."""
    cpus, memory = os.cpu_count(), os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if engine == "podman":
        host = {"arch": _ARCH, "os": "linux", "cpus": cpus, "memTotal": memory}
        return {
            "host": host
            | {
                "cgroupVersion": "v2",
                "cgroupsVersion": "v2",
                "cgroupManager": "systemd",
                "cgroupControllers": ["cpu", "memory", "pids"],
                "networkBackend": "netavark",
                "ociRuntime": {"name": "crun"},
                "remoteSocket": {"path": socket, "exists": True},
                "serviceIsRemote": False,
                "security": {
                    "rootless": os.getuid() != 0,
                    "seccompEnabled": True,
                    "selinuxEnabled": os.path.exists("/sys/fs/selinux/enforce"),
                },
            },
            "store": {"graphDriverName": "overlay"},
            "version": {"Version": VERSIONS[engine]},
        }
    return {
        "ID": id_of(engine),
        "Name": "developer",
        "ServerVersion": VERSIONS[engine],
        "OperatingSystem": "Linux",
        "OSType": "linux",
        "Architecture": platform.machine(),
        "KernelVersion": platform.release(),
        "NCPU": cpus,
        "MemTotal": memory,
        "Driver": "overlay2",
        "DockerRootDir": "/var/lib/docker",
        "CgroupVersion": "2",
        "CgroupDriver": "systemd",
        **dict.fromkeys(("MemoryLimit", "SwapLimit", "PidsLimit", "CpuCfsQuota"), True),
        "DefaultRuntime": "runc",
        "Runtimes": {"runc": {"path": "runc"}},
        "SecurityOptions": ["name=seccomp,profile=builtin", "name=cgroupns"],
    }


def version(engine: str) -> Data:
    """Describes the client and the server."""
    part = {"Version": VERSIONS[engine], "ApiVersion": "1.49", "MinAPIVersion": "1.24"}
    part |= {"Os": "linux", "Arch": _ARCH}
    return {"Client": part, "Server": part | {"Platform": {"Name": f"{engine.title()} Engine"}}}


def context(socket: str) -> Data:
    """Describes Docker's default context."""
    host = f"unix://{socket}"
    endpoints = {"Endpoints": {"docker": {"Host": host}}, "DockerEndpoint": host}
    return {"Name": "default", "Current": True, **endpoints}


def image(state: State, reference: str) -> Data:
    """Describes an image, with the labels of its build."""
    name = tagged(state.image(reference))
    labels = state.labels.get(("image", name), {})
    config: Data = {"Labels": labels, "Env": [], "User": "", "Entrypoint": None, "Cmd": None}
    return {
        "Id": f"sha256:{id_of(name)}",
        "RepoTags": [name],
        "RepoDigests": [f"{name.rpartition(':')[0]}@sha256:{id_of(name)}"],
        "Created": _NOW,
        "Size": 500_000_000,
        "Os": "linux",
        "Architecture": _ARCH,
        "Labels": labels,
        "Config": config,
    }


def container(state: State, made: Container) -> Data:
    """Describes a container. One that runs is healthy."""
    launch = made.launch
    status = "running" if made.running else "exited" if made.used else "created"
    joined = [*launch.networks, *made.joined] or [BUILT_IN["bridge"]]
    networks = {
        told.name: {"IPAddress": told.address, "Gateway": told.gateway}
        for told in (as_told(state, each, made) for each in joined)
    }
    return {
        "Id": made.id,
        "Name": f"/{made.name}",
        "Created": _NOW,
        "Image": image(state, launch.image)["Id"],
        "RestartCount": 0,
        "State": {
            "Status": status,
            "Running": made.running,
            **dict.fromkeys(("Paused", "Restarting", "OOMKilled", "Dead"), False),
            "ExitCode": 0,
            "StartedAt": _NOW,
            "Health": {"Status": "healthy"},
        },
        "Config": {
            "Image": launch.image,
            "User": launch.user or "",
            "WorkingDir": launch.workdir or "",
            "Labels": made.labels,
            "Env": [f"{each.name}={each.value or ''}" for each in launch.environment],
            "Tty": any(flag.name == "--tty" for flag in launch.left_out),
            "OpenStdin": any(flag.name == "--interactive" for flag in launch.left_out),
        },
        "HostConfig": {
            "NetworkMode": launch.network or "bridge",
            "Privileged": launch.privileged,
            "ReadonlyRootfs": launch.read_only,
            "LogConfig": {"Type": "json-file"},
        },
        "Mounts": [
            {"Type": m.kind.value, "Source": m.source, "Destination": m.target}
            | {"Name": m.source, "RW": not m.read_only}
            for m in launch.mounts
        ],
        "NetworkSettings": {
            **networks[joined[0].name],
            "Networks": networks,
            "Ports": {
                f"{port.container_port}/{port.protocol}": [
                    {"HostIp": port.host_ip or "0.0.0.0", "HostPort": port.host_port or "49153"}
                ]
                for port in launch.ports
            },
        },
    }


def network(state: State, made: NamedNetwork) -> Data:
    """Describes a network, which has a subnet, in both engines' words."""
    told = as_told(state, made)
    subnet = {"Subnet": told.subnet, "Gateway": told.gateway}
    members = [
        each
        for each in state.existing
        if each.running and made.name in (n.name for n in (*each.joined, *each.launch.networks))
    ]
    return {
        "Name": made.name,
        "Id": id_of(made.name),
        "Driver": made.driver,
        "Scope": "local",
        "Internal": made.internal,
        "Options": dict(made.options),
        "Labels": state.labels.get(("network", made.name), {}),
        "IPAM": {"Config": [subnet]},
        "subnets": [subnet],
        "Containers": {each.id: {"Name": each.name} for each in members},
    }


def volume(state: State, name: str) -> Data:
    """Describes a volume."""
    return {
        "Name": name,
        "Driver": state.volumes[name].driver,
        "Options": state.volumes[name].options,
        "Labels": state.labels.get(("volume", name), {}),
        "Mountpoint": f"/var/lib/docker/volumes/{name}/_data",
    }
