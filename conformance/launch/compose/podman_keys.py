"""The x-podman keys, which Compose's `config` leaves out and podman-compose turns into flags."""

from typing import Any

from conformance.launch.compose.document import listed, mapping
from conformance.launch.compose.sources import Sources
from conformance.model.launch import Flag

_PREFIX = "x-podman"


def podman_flags(service: str, sources: Sources) -> tuple[Flag, ...]:
    """Turns x-podman keys into flags. An unknown key gives an unknown flag, and so blocks."""
    written: dict[str, Any] = {}
    for definition in sources.services.get(service, ()):
        written |= mapping(definition.body.get(_PREFIX))
        dotted = (key for key in definition.body if key.startswith(f"{_PREFIX}."))
        written |= {key.partition(".")[2]: definition.body[key] for key in dotted}
    flags = [flag for key, value in written.items() for flag in _flags(key, value)]
    if any(mapping(each.data.get(_PREFIX)).get("pod_args") for each in sources.documents):
        flags.append(Flag("--pod", f"{_PREFIX}.pod_args"))
    return tuple(flags)


def _flags(key: str, value: Any) -> list[Flag]:
    if key in ("uidmaps", "gidmaps"):
        return [Flag(f"--{key.removesuffix('s')}", str(each)) for each in listed(value)]
    if key in ("no_hosts", "passwd", "rootfs"):
        is_off = str(value).lower() in ("none", "false", "no", "off", "")
        return [Flag(f"--{key.replace('_', '-')}", "false" if is_off else None)]
    return [Flag(f"{_PREFIX}.{key}")]
