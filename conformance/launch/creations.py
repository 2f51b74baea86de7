"""Reads `network create` and `volume create`, which say what the names in a launch stand for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from conformance.launch.mounts import with_driver
from conformance.launch.networks import first_ipv4
from conformance.launch.options import Options
from conformance.model.launch import (
    Launch,
    MountKind,
    NamedNetwork,
    Unreproducible,
    with_unreproducible,
)

#: The options of both commands that take a value.
CREATE_VALUED = """d/driver o/opt label name subnet gateway ip-range ipam-driver ipam-opt dns
    aux-address interface-name route"""


@dataclass(frozen=True)
class Volume:
    """How a named volume was made."""

    driver: str = "local"
    options: dict[str, str] = field(default_factory=dict)


def read_volume(options: Options) -> Volume:
    """Reads the options of `volume create`."""
    return Volume(options.last("driver") or "local", options.pairs("opt"))


def read_network(name: str, options: Options) -> NamedNetwork:
    """Reads the options of `network create`."""
    settings = options.pairs("opt")
    settings |= {"dns": "false"} if options.on("disable-dns") else {}
    settings |= {"ipv6": "true"} if options.on("ipv6") else {}
    driver = options.last("driver") or "bridge"
    subnet, gateway = (
        first_ipv4(",".join(options.every(each)).split(",")) for each in ("subnet", "gateway")
    )
    return NamedNetwork(
        name, driver, options.on("internal"), (*settings.items(),), subnet=subnet, gateway=gateway
    )


def with_volumes(launch: Launch, volumes: Mapping[str, Volume]) -> Launch:
    """Gives the launch with each of these volumes as what it really is, such as a bind."""
    mounts = []
    for mount in launch.mounts:
        volume = volumes.get(mount.source) if mount.kind is MountKind.VOLUME else None
        made = with_driver(mount, volume.driver, volume.options, None) if volume else mount
        if isinstance(made, Unreproducible):
            launch, made = with_unreproducible(launch, made), mount
        mounts.append(made)
    return replace(launch, mounts=tuple(mounts))
