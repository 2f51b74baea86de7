"""A service's ports and networks."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from conformance.launch.isolation import direct, is_direct
from conformance.launch.networks import first_ipv4, joining, with_networks
from conformance.model.launch import Launch, NamedNetwork, Port, with_unreproducible

_BUILT_IN = {"host": "host", "none": "none", "null": "none"}


def read_port(port: Mapping[str, Any]) -> Port:
    """Reads one entry of `ports`, in the long form that Compose resolves it to."""
    return Port(
        str(port.get("target", 0)),
        str(port.get("published", "")),
        port.get("host_ip", "").strip("[]"),
        port.get("protocol") or "tcp",
    )


def with_service_networks(launch: Launch, project: Mapping[str, Any]) -> Launch:
    """Joins a launch to a service's networks. They add up, so the furthest-reaching one counts."""
    asked = {
        key: each or {} for key, each in project["services"][launch.service]["networks"].items()
    }
    networks = {name: project.get("networks", {}).get(name) or {} for name in asked}
    if not networks:
        return launch
    joined = [
        joining(
            _named(key, networks[key]),
            [asked[key].get("ipv4_address", "")],
            [*asked[key].get("aliases", ()), *_linked_as(launch.service, key, project)],
        )
        for key in sorted(asked, key=lambda key: (-asked[key].get("priority", 0), key))
        if not _built_in(networks[key])
    ]
    launch = with_networks(launch, joined)
    for each in filter(is_direct, joined):
        launch = with_unreproducible(launch, direct(each))
    name = max(networks, key=lambda name: _reach(networks[name]))
    network = networks[name]
    if built_in := _built_in(network):
        return replace(launch, network=built_in)
    internal = all(each.internal for each in joined)
    is_usual = name == "default" and not internal
    spelled = None if is_usual else network.get("name", name)
    return replace(launch, network=spelled, internal_network=internal)


def _linked_as(name: str, network: str, project: Mapping[str, Any]) -> Iterator[str]:
    """The names that other services on the network give this one in their `links`."""
    for other in project["services"].values():
        for link in other.get("links", ()) if network in other.get("networks", ()) else ():
            linked, _, alias = link.partition(":")
            if linked == name and alias:
                yield alias


def _named(key: str, network: Mapping[str, Any]) -> NamedNetwork:
    options = {name: str(value) for name, value in network.get("driver_opts", {}).items()}
    options |= {"ipv6": "true"} if network.get("enable_ipv6") else {}
    external = bool(network.get("external"))
    pools = [each or {} for each in (network.get("ipam") or {}).get("config", ())]
    pool = next((each for each in pools if first_ipv4([each.get("subnet", "")])), {})
    return NamedNetwork(
        network.get("name", key),
        network.get("driver") or "bridge",
        internal=bool(network.get("internal")) and not external,
        options=tuple(options.items()),
        external=external,
        subnet=pool.get("subnet", ""),
        gateway=pool.get("gateway", ""),
    )


def _built_in(network: Mapping[str, Any]) -> str | None:
    return _BUILT_IN.get(network.get("driver", "")) or _BUILT_IN.get(network.get("name", ""))


def _reach(network: Mapping[str, Any]) -> int:
    return {"none": 0, "host": 3}.get(_built_in(network) or "", 1 if network.get("internal") else 2)
