"""Spells the body of Docker's `POST /containers/create` as the words of `docker create`.

A field that is not known becomes a flag that is not known, which blocks the launch."""

import csv
import io
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from conformance.launch.mounts import PROPAGATIONS
from conformance.launch.options import Options
from conformance.launcher.api.fields import Fields, flags, operand, table
from conformance.launcher.api.wire import Unspelled
from conformance.model.readings import HIDDEN, READ_ONLY

#: Docker leaves what is mounted beneath a read-only bind writable, for clients older than this.
_RECURSIVE_READ_ONLY = (1, 44)

_CONFIG_TEXTS = table("""
    Hostname=hostname Domainname=domainname User=user WorkingDir=workdir StopSignal=stop-signal
    MacAddress=mac-address Env=env
""")
_SWITCHES = table("""
    Privileged=privileged ReadonlyRootfs=read-only PublishAllPorts=publish-all Init=init
    AutoRemove=rm OomKillDisable=oom-kill-disable
""")
_TEXTS = table("""
    CapAdd=cap-add CapDrop=cap-drop GroupAdd=group-add DeviceCgroupRules=device-cgroup-rule
    PidMode=pid IpcMode=ipc UTSMode=uts UsernsMode=userns CgroupnsMode=cgroupns Runtime=runtime
    VolumesFrom=volumes-from VolumeDriver=volume-driver Links=link CgroupParent=cgroup-parent
    Dns=dns DnsOptions=dns-option DnsSearch=dns-search ExtraHosts=add-host Isolation=isolation
    CpusetCpus=cpuset-cpus CpusetMems=cpuset-mems
""")
_NUMBERS = table("""
    PidsLimit=pids-limit Memory=memory MemorySwap=memory-swap ShmSize=shm-size
    MemoryReservation=memory-reservation KernelMemory=kernel-memory OomScoreAdj=oom-score-adj
    CpuShares=cpu-shares CpuPeriod=cpu-period CpuQuota=cpu-quota CpuRealtimePeriod=cpu-rt-period
    CpuRealtimeRuntime=cpu-rt-runtime BlkioWeight=blkio-weight
""")
_PAIRS = table("Sysctls=sysctl Annotations=annotation StorageOpt=storage-opt")
#: They concern the client, the logs, a build or a share of the machine, and no promise.
_IDLE_CONFIG = """
    AttachStdin AttachStdout AttachStderr StdinOnce ArgsEscaped OnBuild Shell StopTimeout
    name platform
"""
_IDLE_HOST_CONFIG = """
    ConsoleSize ContainerIDFile LogConfig MemorySwappiness KernelMemoryTCP CpuCount CpuPercent
    IOMaximumIOps IOMaximumBandwidth BlkioWeightDevice BlkioDeviceReadBps BlkioDeviceWriteBps
    BlkioDeviceReadIOps BlkioDeviceWriteIOps
"""


def create_words(body: Fields, version: tuple[int, ...], keep: Path) -> list[str]:
    """Gives the flags, the image and the command. An inline seccomp profile is put in `keep`.

    `version` is that of the API, as the client asked for it. Raises Unspelled."""
    host = body.part("HostConfig")
    words = [
        *_config(body),
        *_host_config(host),
        *_security(host, keep),
        *_devices(host),
        *_mounts(body, host, version < _RECURSIVE_READ_ONLY),
        *_networks(body, host),
        *_ports(body, host),
    ]
    positional = [operand(body.text("Image")), *body.texts("Cmd")]
    return [*words, *unknown_flags(body), *positional]


def unknown_flags(body: Fields) -> list[str]:
    """Spells each unread field as a flag that no engine has, without its value."""
    return [f"--{name if '.' in name else f'Config.{name}'}=1" for name in body.unread()]


def entrypoint_flag(words: list[str]) -> str:
    """Spells an entrypoint. Several words are a JSON list, as Podman takes and we read them."""
    is_plain = len(words) < 2 and "[" not in "".join(words)
    return f"--entrypoint={''.join(words) if is_plain else json.dumps(words)}"


def mount_flag(fields: list[str]) -> str:
    """Spells `--mount`, whose fields are quoted as in CSV. Empty ones are left out."""
    return f"--mount={_as_csv(fields)}"


def network_flag(name: str, addresses: list[str], aliases: list[str]) -> str:
    """Spells `--network`, with the container's addresses and further names on that network."""
    fields = [*(f"ip={each}" for each in addresses if each), *(f"alias={each}" for each in aliases)]
    return f"--network={_as_csv([f'name={name}', *fields]) if fields else name}"


def _as_csv(fields: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(field for field in fields if field.partition("=")[1:] != ("=", ""))
    return line.getvalue().removesuffix("\r\n")


def publish_flag(address: str, host_port: str, port: str) -> str:
    """Spells `--publish`."""
    address = f"[{address}]" if ":" in address else address
    return f"--publish={address}:{host_port}:{port}"


def ulimit_flag(name: str, limit: Fields) -> str:
    """Spells `--ulimit`."""
    soft, hard = limit.number("Soft"), limit.number("Hard")
    return f"--ulimit={name}={soft}" + f":{hard}" * (soft != hard)


def endpoint_flags(endpoint: Fields, alias: str) -> list[str]:
    """Spells how a container joins a network. `alias` is the name of the flag for its aliases."""
    endpoint.ignore("MacAddress GwPriority IPAddress")
    addresses = endpoint.part("IPAMConfig")
    return [
        *flags(alias, endpoint.texts("Aliases")),
        *flags("link", endpoint.texts("Links")),
        *flags("ip", addresses.texts("IPv4Address")),
        *flags("ip6", addresses.texts("IPv6Address")),
        *flags("link-local-ip", addresses.texts("LinkLocalIPs")),
    ]


def _config(body: Fields) -> Iterator[str]:
    body.ignore(_IDLE_CONFIG)
    yield from ["-i"] * body.is_on("OpenStdin") + ["-t"] * body.is_on("Tty")
    for field, flag in _CONFIG_TEXTS:
        yield from flags(flag, body.texts(field))
    yield from flags("label", body.pairs("Labels"))
    # An empty list clears the image's entrypoint, and null leaves it.
    if body.has("Entrypoint"):
        yield entrypoint_flag(body.texts("Entrypoint"))
    health = body.part("Healthcheck")
    health.ignore("Interval Timeout Retries StartPeriod StartInterval")
    test = health.texts("Test")
    yield from (
        ["--no-healthcheck"] if test == ["NONE"] else flags("health-cmd", [" ".join(test[1:])])
    )


def _host_config(host: Fields) -> Iterator[str]:
    host.ignore(_IDLE_HOST_CONFIG)
    yield from (f"--{flag}" for field, flag in _SWITCHES if host.is_on(field))
    for field, flag in _TEXTS:
        yield from flags(flag, host.texts(field))
    for field, flag in _NUMBERS:
        yield from flags(flag, [host.number(field)])
    for field, flag in _PAIRS:
        yield from flags(flag, host.pairs(field))
    if nano_cpus := host.number("NanoCpus"):
        yield f"--cpus={nano_cpus // 10**9}.{nano_cpus % 10**9:09}".rstrip("0").rstrip(".")
    yield from (ulimit_flag(limit.text("Name"), limit) for limit in host.parts("Ulimits"))
    restart = host.part("RestartPolicy")
    restart.ignore("MaximumRetryCount")
    yield from flags("restart", {restart.text("Name")} - {"no"})


def _security(host: Fields, keep: Path) -> Iterator[str]:
    for option in host.texts("SecurityOpt"):
        if inline := re.fullmatch(r"seccomp[=:](\s*\{.*)", option, re.DOTALL):
            handle, path = tempfile.mkstemp(".json", "seccomp-", keep.absolute())
            with open(handle, "w", encoding="utf-8", errors="replace") as file:
                file.write(inline[1])
            option = f"seccomp={path}"
        yield f"--security-opt={option}"
    # A list replaces the engine's own, even an empty one. No flag lifts only some of the masks.
    usual = (("MaskedPaths", HIDDEN), ("ReadonlyPaths", READ_ONLY))
    lifted = [field for field, paths in usual if not set(paths) <= set(host.texts(field))]
    if any(map(host.has, lifted)):
        yield "--security-opt=systempaths=unconfined"


def _devices(host: Fields) -> Iterator[str]:
    for device in host.parts("Devices"):
        source, target = device.text("PathOnHost"), device.text("PathInContainer")
        access = device.text("CgroupPermissions") or "rwm"
        is_plain = target in ("", source) and access == "rwm"
        yield f"--device={source}" + f":{target or source}:{access}" * (not is_plain)
    for request in host.parts("DeviceRequests"):
        request.ignore("Capabilities Options")
        names, count = request.texts("DeviceIDs"), request.number("Count")
        if request.text("Driver") == "cdi" and names:
            yield from flags("device", names)
        else:
            yield "--gpus=" + (
                f"device={','.join(names)}" if names else f"{count}".replace("-1", "all")
            )


def _mounts(body: Fields, host: Fields, is_old: bool) -> Iterator[str]:
    for bind in host.texts("Binds"):
        source, target, options = [*bind.split(":", 2), "", ""][:3]
        if is_old and source.startswith("/") and "ro" in options.split(","):
            fields = [
                "type=bind",
                f"source={source}",
                f"target={target}",
                "bind-recursive=writable",
            ]
            yield mount_flag(fields + [_as_field(option) for option in options.split(",")])
        else:
            yield f"--volume={bind}"
    yield from (mount_flag(list(_mount(mount, is_old))) for mount in host.parts("Mounts"))
    if any(":" in path for path in host.keys("Tmpfs")):
        raise Unspelled("the path of a tmpfs holds a colon")
    given = zip(host.keys("Tmpfs"), host.pairs("Tmpfs"), strict=True)
    yield from (f"--tmpfs={path}:{pair[len(path) + 1 :]}".rstrip(":") for path, pair in given)
    for path in body.keys("Volumes"):
        yield mount_flag(["type=volume", f"target={path}"]) if ":" in path else f"--volume={path}"


def _as_field(option: str) -> str:
    """Spells an option of `--volume` for `--mount`."""
    if option in PROPAGATIONS:
        return f"bind-propagation={option}"
    if option in ("cached", "delegated", "consistent"):
        return f"consistency={option}"
    return {"z": "relabel=shared", "Z": "relabel=private"}.get(option, option)


def _mount(mount: Fields, is_old: bool) -> Iterator[str]:
    kind, read_only = mount.text("Type"), mount.is_on("ReadOnly")
    yield from (f"type={kind}", f"source={mount.text('Source')}", f"target={mount.text('Target')}")
    yield from ["readonly"] * read_only
    mount.ignore("Consistency")

    bind = mount.part("BindOptions")
    bind.ignore("CreateMountpoint")
    yield f"bind-propagation={bind.text('Propagation')}"
    recursion = {
        "disabled": bind.is_on("NonRecursive"),
        "writable": bind.is_on("ReadOnlyNonRecursive") or (is_old and read_only and kind == "bind"),
        "readonly": bind.is_on("ReadOnlyForceRecursive"),
    }
    yield "bind-recursive=" + next(filter(recursion.get, recursion), "")

    volume = mount.part("VolumeOptions")
    driver = volume.part("DriverConfig")
    yield from ["volume-nocopy"] * volume.is_on("NoCopy")
    yield from (f"volume-subpath={volume.text('Subpath')}", f"volume-driver={driver.text('Name')}")
    yield from (f"volume-label={pair}" for pair in volume.pairs("Labels"))
    yield from (f"volume-opt={pair}" for pair in driver.pairs("Options"))

    tmpfs = mount.part("TmpfsOptions")
    yield f"tmpfs-size={tmpfs.number('SizeBytes') or ''}"
    yield from (f"tmpfs-mode={mode:o}" for mode in [tmpfs.number("Mode")] if mode)
    for option in tmpfs.rows("Options"):
        if option not in (["exec"], ["noexec"]):
            raise Unspelled("a tmpfs has an option that is not known")
        yield from option


def _networks(body: Fields, host: Fields) -> Iterator[str]:
    names = [name for name in [host.text("NetworkMode")] if name not in ("", "default")]
    endpoints = list(body.part("NetworkingConfig").named_parts("EndpointsConfig"))
    options = []
    for name, endpoint in endpoints:
        # Docker's client names the default network here even if the line names none.
        if name != "default" or names or len(endpoints) > 1:
            names.append("bridge" if name == "default" else name)
        names.append(endpoint.text("NetworkID"))
        words = endpoint_flags(endpoint, "network-alias")
        if name != "default" and names[0] not in (name, endpoint.text("NetworkID")):
            # These two flags would be read as the first network's.
            given = Options(words)
            options.append(network_flag(name, given.every("ip"), given.every("network-alias")))
            words = [word for word in words if not word.startswith(("--ip=", "--network-alias="))]
        yield from words
    plain = flags("network", dict.fromkeys(names + ["none"] * body.is_on("NetworkDisabled")))
    yield from dict.fromkeys(plain + options)


def _ports(body: Fields, host: Fields) -> Iterator[str]:
    # A port with an empty list of bindings is published too, on every interface.
    for port, binding in host.named_parts("PortBindings"):
        yield publish_flag(binding.text("HostIp"), binding.text("HostPort"), port)
    published = set(host.keys("PortBindings"))
    exposed = (port for port in body.keys("ExposedPorts") if port not in published)
    yield from flags("expose", (port.removesuffix("/tcp") for port in exposed))
