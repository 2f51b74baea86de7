"""The addresses that the recording engine tells of, and that a launcher may build into a launch."""

import re
from collections.abc import Iterable
from dataclasses import replace
from ipaddress import IPv4Network

from conformance.launch.networks import as_made, usable, with_networks
from conformance.launcher.state import Container, State, id_of, is_id
from conformance.model.launch import Launch, NamedNetwork
from conformance.model.network import range_in

_POOLS = (IPv4Network("172.30.0.0/18"), IPv4Network("10.230.0.0/18"))


def as_told(state: State, network: NamedNetwork, member: Container | None = None) -> NamedNetwork:
    """Gives a network with a subnet, a gateway and the member's address: made up, if not fixed."""
    known = (each for name, each in state.networks.items() if _is_named(network.name, name))
    network = usable(as_made(network, next(known, network)))
    subnet = IPv4Network(network.subnet) if network.subnet else _made_up_subnet(state, network.name)
    gateway = network.gateway or str(subnet[1])
    joined = (n for each in state.containers for n in (*each.launch.networks, *each.joined))
    taken = {gateway, *(each.address for each in joined)}
    number = state.containers.index(member) if member in state.containers else 0
    place = 2 + number % (subnet.num_addresses - 3)
    address = str(subnet[-place if str(subnet[place]) in taken else place])
    return replace(network, subnet=str(subnet), gateway=gateway, address=network.address or address)


def _is_named(reference: str, name: str) -> bool:
    return reference == name or is_id(reference, id_of(name))


def _made_up_subnet(state: State, name: str) -> IPv4Network:
    """Each network has its own, clear of the fixed ones. The engine's own network has the last."""
    fixed = [*filter(None, (range_in(each.subnet) for each in state.networks.values()))]
    pools = (
        [*each.subnets(new_prefix=24)] for each in _POOLS if not any(map(each.overlaps, fixed))
    )
    free = next(pools, [IPv4Network("172.30.0.0/24")])
    return free[[*state.networks].index(name) % len(free) if name in state.networks else -1]


def addresses_in(launches: Iterable[Launch]) -> set[str]:
    """Finds the IPv4 addresses in these launches' variables, commands and flags."""
    texts: list[str] = []
    for launch in launches:
        variables = (*launch.environment, *(v for hook in launch.hooks for v in hook.environment))
        texts += [each.value or "" for each in variables]
        texts += [flag.value or "" for flag in launch.left_out]
        texts += [*(launch.entrypoint or ()), *(launch.command or ())]
        texts += [word for hook in launch.hooks for word in hook.command]
    return set(re.findall(r"(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\d)", " ".join(texts)))


def with_told_addresses(launch: Launch, made: Container, state: State, used: set[str]) -> Launch:
    """Fixes each made-up subnet and address that is `used`, so that it leads where it was told."""
    networks = []
    for network in launch.networks:
        told = as_told(state, network, made)
        is_used = any(each.startswith(told.subnet.removesuffix("0/24")) for each in used)
        if is_used and not network.subnet and not network.external:
            network = replace(network, subnet=told.subnet)
        if network.subnet and told.address in used:
            network = replace(network, address=told.address)
        networks.append(network)
    return with_networks(launch, networks)
