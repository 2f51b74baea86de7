"""Finds the other services that the measured one can reach, whether or not it depends on them."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from conformance.base.paths import is_under
from conformance.model.launch import Launch, Mount, MountKind, Neighbour, with_difference

Services = Mapping[str, Mapping[str, Any]]
_NAMESPACES = {"network_mode": "network", "pid": "PID", "ipc": "IPC"}


def neighbour(
    name: str, other: str, launches: Mapping[str, Launch], services: Services
) -> Neighbour | None:
    """Gives the other service if a namespace, a network, a volume or the host leads to it."""
    ours, theirs = (launches.get(_owner(each, "network_mode", services)) for each in (name, other))
    shared = [
        *_namespaces(name, other, services),
        *(_networks(ours, theirs) if ours and theirs else ()),
        *_volumes(launches[name], launches[other]),
    ]
    if shared:
        return Neighbour(other, launches[other], shared[0])
    if ours and theirs and _reaches_by_the_host(ours, theirs):
        return Neighbour(other, launches[other], "the host's own addresses", shares=False)
    return None


def with_neighbour(launch: Launch, found: Neighbour) -> Launch:
    """Adds a neighbour to a launch, and says when it is started."""
    started = "started only where the policy has [network]" if found.shares else "not started"
    said = f"the service {found.name} is {started}, and is judged: {found.way} leads to it"
    return replace(with_difference(launch, said), neighbours=(*launch.neighbours, found))


def _owner(name: str, key: str, services: Services) -> str:
    """The service whose namespace this one is in. Compose has refused cycles."""
    kind, _, other = str(services[name].get(key, "")).partition(":")
    return _owner(other, key, services) if kind == "service" and other in services else name


def _namespaces(name: str, other: str, services: Services) -> Iterator[str]:
    for key, kind in _NAMESPACES.items():
        owners = {_owner(each, key, services) for each in (name, other)}
        # `host` and `container:NAME` are each one namespace, whoever asks for it.
        values = {str(services[each].get(key, "")) for each in owners}
        is_named = len(values) == 1 and values.pop().startswith(("host", "container:"))
        if len(owners) == 1 or is_named:
            yield f"a shared {kind} namespace"


def _networks(ours: Launch, theirs: Launch) -> Iterator[str]:
    joined = {network.name for network in ours.networks}
    yield from (f"the network {each.name}" for each in theirs.networks if each.name in joined)


def _volumes(ours: Launch, theirs: Launch) -> Iterator[str]:
    for mount in ours.mounts:
        if any(_same_storage(mount, each) for each in theirs.mounts):
            yield f"the storage at {mount.target}"


def _same_storage(one: Mount, other: Mount) -> bool:
    if not (one.source and one.kind is other.kind):
        return False
    if one.kind is MountKind.VOLUME:
        return one.source == other.source
    # What neither can write carries nothing from one to the other.
    first, second = os.path.realpath(one.source), os.path.realpath(other.source)
    overlap = is_under(first, second) or is_under(second, first)
    return overlap and not (one.read_only and other.read_only) and first != os.devnull


def _reaches_by_the_host(ours: Launch, theirs: Launch) -> bool:
    if "none" in (ours.network, theirs.network):
        return False
    is_open = any(not port.host_ip.startswith(("127.", "::1")) for port in theirs.ports)
    return "host" in (ours.network, theirs.network) or (is_open and not ours.internal_network)
