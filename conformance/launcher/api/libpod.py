"""Spells the body of Podman's own `POST /libpod/containers/create` as `podman create`'s words.

A field that is not known becomes a flag that is not known, which blocks the launch."""

from collections.abc import Iterator

from conformance.launcher.api.create import (
    entrypoint_flag,
    network_flag,
    publish_flag,
    ulimit_flag,
    unknown_flags,
)
from conformance.launcher.api.fields import Fields, flags, operand, table
from conformance.launcher.api.wire import Unspelled

_SWITCHES = table("""
    stdin=interactive terminal=tty remove=rm privileged=privileged init=init
    read_only_filesystem=read-only publish_image_ports=publish-all
""")
_TEXTS = table("""
    name=name hostname=hostname user=user work_dir=workdir groups=group-add cap_add=cap-add
    cap_drop=cap-drop oci_runtime=runtime volumes_from=volumes-from pod=pod hostadd=add-host
    dns_server=dns dns_search=dns-search dns_option=dns-option restart_policy=restart
    cgroup_parent=cgroup-parent timezone=tz cni_networks=network
""")
#: With the value that the client sends where the line has no such flag.
_UNLESS_USUAL = (
    ("cgroups_mode", "cgroups", "enabled"),
    ("image_volume_mode", "image-volume", "anonymous"),
    ("seccomp_policy", "seccomp-policy", "default"),
    ("systemd", "systemd", "true"),
    ("umask", "umask", "0022"),
)
_PAIRS = table("env=env labels=label sysctl=sysctl")
#: The client's copies of its security options, which only `inspect` shows.
_ECHOES = tuple(f"io.podman.annotations.{key}=" for key in ("seccomp", "apparmor", "label"))
_SECURITY = table("""
    seccomp_profile_path=seccomp apparmor_profile=apparmor selinux_opts=label mask=mask
    unmask=unmask procfs_opts=proc-opts
""")
_NAMESPACES = table("netns=network pidns=pid ipcns=ipc utsns=uts userns=userns cgroupns=cgroupns")
_IDLE = """
    containerCreateCommand raw_image_name log_configuration sdnotifyMode stop_signal stop_timeout
    healthconfig health_check_on_failure_action healthLogDestination healthMaxLogCount
    healthMaxLogSize restart_tries oom_score_adj httpproxy manage_password volatile
"""


def libpod_words(body: Fields) -> list[str]:
    """Gives the flags, the image and the command. Raises Unspelled."""
    words = [*_settings(body), *_limits(body), *_namespaces(body), *_mounts(body), *_ports(body)]
    positional = [operand(body.text("image")), *body.texts("command")]
    return [*words, *unknown_flags(body), *positional]


def _settings(body: Fields) -> Iterator[str]:
    body.ignore(_IDLE)
    yield from (f"--{flag}" for field, flag in _SWITCHES if body.is_on(field))
    for field, flag in _TEXTS:
        yield from flags(flag, body.texts(field))
    for field, flag, usual in _UNLESS_USUAL:
        yield from flags(flag, {body.text(field)} - {usual})
    for field, flag in _PAIRS:
        yield from flags(flag, body.pairs(field))
    annotations = body.pairs("annotations")
    yield from flags("annotation", (each for each in annotations if not each.startswith(_ECHOES)))
    for field, key in _SECURITY:
        yield from (f"--security-opt={key}={value}" for value in body.texts(field) if value)
    yield from ["--security-opt=no-new-privileges"] * body.is_on("no_new_privileges")
    yield from (f"--device={device.text('path')}" for device in body.parts("devices"))
    if body.has("entrypoint"):
        yield entrypoint_flag(body.texts("entrypoint"))
    if not body.is_on("read_write_tmpfs") and body.has("read_write_tmpfs"):
        yield "--read-only-tmpfs=false"


def _limits(body: Fields) -> Iterator[str]:
    limits = body.part("resource_limits")
    limits.ignore("cpu blockIO")
    memory = limits.part("memory")
    memory.ignore("reservation swappiness disableOOMKiller")
    yield from flags("memory", [memory.number("limit")])
    yield from flags("memory-swap", [memory.number("swap")])
    yield from flags("pids-limit", [limits.part("pids").number("limit")])
    yield from flags("shm-size", [body.number("shm_size")])
    for limit in body.parts("r_limits"):
        yield ulimit_flag(limit.text("type").lower().removeprefix("rlimit_"), limit)


def _namespaces(body: Fields) -> Iterator[str]:
    networks = body.keys("networks")
    for field, flag in _NAMESPACES:
        namespace = body.part(field)
        mode, value = namespace.text("nsmode"), namespace.text("value")
        if mode not in ("", "default") and not (mode == "bridge" and networks):
            yield f"--{flag}={'ns' if mode == 'path' else mode}" + f":{value}" * bool(value)
    # The client sends them in another order each time.
    for name, network in sorted(body.named_parts("networks"), key=lambda pair: pair[0]):
        network.ignore("static_mac interface_name")
        addresses, aliases = network.texts("static_ips"), network.texts("aliases")
        yield network_flag("bridge" if name == "default" else name, addresses, aliases)
    # The client works these out from `userns`. Maps of ids stay unread.
    body.part("idmappings").ignore("HostUIDMapping HostGIDMapping AutoUserNs AutoUserNsOpts")


def _mounts(body: Fields) -> Iterator[str]:
    for mount in body.parts("mounts"):
        kind, source = mount.text("type"), mount.text("source")
        if kind == "tmpfs":
            yield _mount_flag("tmpfs", [mount.text("destination")], mount.texts("options"))
        elif kind == "bind" and source.startswith("/"):
            yield _mount_flag("volume", [source, mount.text("destination")], mount.texts("options"))
        else:
            raise Unspelled("a mount is neither a tmpfs nor a bind of an absolute path")
    for volume in body.parts("volumes"):
        volume.ignore("IsAnonymous")
        name, target, options = volume.text("Name"), volume.text("Dest"), volume.texts("Options")
        yield _mount_flag("volume", [name, target], options) if name else f"--volume={target}"


def _mount_flag(flag: str, paths: list[str], options: list[str]) -> str:
    if ":" in "".join(paths):
        raise Unspelled("the path of a mount holds a colon")
    return f"--{flag}={':'.join(paths)}:{','.join(options)}".removesuffix(":")


def _ports(body: Fields) -> Iterator[str]:
    for port in body.parts("portmappings"):
        more = max(port.number("range") - 1, 0)
        outer, inner = (
            f"{first or ''}" + f"-{first + more}" * bool(first and more)
            for first in (port.number("host_port"), port.number("container_port"))
        )
        for protocol in (port.text("protocol") or "tcp").split(","):
            yield publish_flag(port.text("host_ip"), outer, f"{inner}/{protocol}")
    for pair in body.pairs("expose"):
        number, _, protocols = pair.partition("=")
        exposed = (
            f"{number}/{each or 'tcp'}".removesuffix("/tcp") for each in protocols.split(",")
        )
        yield from flags("expose", exposed)
