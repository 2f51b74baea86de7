"""A service's ports and networks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from conformance.launch.model import Gap, Launch, Port
from conformance.launch.remarks import with_gap
from conformance.promises import Promise

_BUILT_IN = {"host": "host", "none": "none", "null": "none"}


def read_port(port: Mapping[str, Any]) -> Port:
    return Port(
        str(port.get("target", 0)),
        str(port.get("published", "")),
        port.get("host_ip", "").strip("[]"),
        port.get("protocol") or "tcp",
    )


def with_networks(launch: Launch, names: list[str], project: Mapping[str, Any]) -> Launch:
    """Networks add up, so the launch is on the one that reaches furthest."""
    networks = {name: project.get("networks", {}).get(name) or {} for name in names}
    if not networks:
        return launch
    for name, network in networks.items():
        if network.get("driver", "bridge") not in ("bridge", "overlay", *_BUILT_IN):
            launch = with_gap(launch, _direct(name, network["driver"]))
    name = max(networks, key=lambda name: _reach(networks[name]))
    network = networks[name]
    if built_in := _built_in(network):
        return replace(launch, network=built_in)
    internal = bool(network.get("internal"))
    is_usual = name == "default" and not internal
    spelled = None if is_usual else network.get("name", name)
    return replace(launch, network=spelled, internal_network=internal)


def _built_in(network: Mapping[str, Any]) -> str | None:
    return _BUILT_IN.get(network.get("driver", "")) or _BUILT_IN.get(network.get("name", ""))


def _reach(network: Mapping[str, Any]) -> int:
    return {"none": 0, "host": 3}.get(_built_in(network) or "", 1 if network.get("internal") else 2)


def _direct(name: str, driver: str) -> Gap:
    return Gap(
        f"the {driver} network {name}",
        "other machines can reach every port on it, published or not",
        "use a bridge network",
        (Promise.LOOPBACK_PORTS,),
    )
