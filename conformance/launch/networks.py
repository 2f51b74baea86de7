"""The networks that a launch joins: their subnets, and its addresses and names on them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from ipaddress import IPv4Address, IPv4Network

from conformance.model.launch import Flag, Launch, NamedNetwork, with_difference
from conformance.model.network import METADATA, range_in

Pairs = Sequence[tuple[str, str]]

_ALIAS = re.compile(r"\w[\w.-]{0,252}", re.ASCII)
_UNUSABLE = (*METADATA, *map(IPv4Network, ("0.0.0.0/8", "127.0.0.0/8", "224.0.0.0/3")))
#: A smaller subnet has no room for a gateway and a container.
_LONGEST_PREFIX = 30


def with_networks(launch: Launch, networks: Iterable[NamedNetwork]) -> Launch:
    """Gives a launch these networks, each once. An unusable address or name is left out."""
    joined: dict[str, NamedNetwork] = {}
    for each in networks:
        first = joined.get(each.name, each)
        joined[each.name] = joining(first, [each.address], each.aliases)
    for name, network in joined.items():
        joined[name] = usable(network)
        launch = reduce(with_difference, _left_out(network, joined[name]), launch)
    return replace(launch, networks=tuple(joined.values()))


def joining(
    network: NamedNetwork, addresses: Iterable[str], aliases: Iterable[str]
) -> NamedNetwork:
    """Gives a network with a launch's address and further names on it."""
    names = tuple(dict.fromkeys((*network.aliases, *aliases)))
    return replace(network, address=first_ipv4((network.address, *addresses)), aliases=names)


def as_made(joined: NamedNetwork, made: NamedNetwork) -> NamedNetwork:
    """Gives the network `made`, with the address and the names that a launch asked for on it."""
    return replace(made, address=joined.address, aliases=joined.aliases)


def with_endpoint_flags(launch: Launch, flags: Sequence[Flag]) -> Launch:
    """Applies --ip and --network-alias to the first network. Podman has aliases on all."""
    addresses = [flag.value or "" for flag in flags if flag.name == "--ip"]
    aliases = [flag.value or "" for flag in flags if flag.name == "--network-alias"]
    if not launch.networks or not (addresses or aliases):
        return launch
    first, *others = launch.networks
    others = [joining(each, (), aliases if launch.engine == "podman" else ()) for each in others]
    return with_networks(launch, (joining(first, reversed(addresses), aliases), *others))


def read_options(text: str) -> Pairs:
    """Splits the KEY=VALUE options of --network, which are quoted as in CSV."""
    try:
        fields = next(csv.reader([text]), [])
    except csv.Error:
        fields = text.split(",")
    pairs = (field.partition("=") for field in fields)
    return [(key.strip().lower(), value.strip()) for key, _, value in pairs]


def with_options(network: NamedNetwork, options: Pairs) -> NamedNetwork:
    """Gives a network with the `ip` and each `alias` among these options."""
    addresses = [value for key, value in options if key == "ip"]
    return joining(network, addresses, [value for key, value in options if key == "alias"])


def first_ipv4(texts: Iterable[str]) -> str:
    """Gives the first address or subnet that is not empty, and not IPv6."""
    return next((text for text in texts if text and ":" not in text), "")


def usable(network: NamedNetwork) -> NamedNetwork:
    """Gives a network without the subnet, addresses and names that no sandbox can have."""
    subnet = range_in(network.subnet)
    if subnet and (subnet.prefixlen > _LONGEST_PREFIX or _is_unusable(subnet)):
        subnet = None
    gateway = network.gateway if subnet and _is_a_host(network.gateway, subnet) else ""
    is_free = network.address != (gateway or (subnet and str(subnet[1])))
    return replace(
        network,
        subnet=str(subnet or ""),
        gateway=gateway,
        address=network.address if is_free and _is_a_host(network.address, subnet) else "",
        aliases=tuple(filter(_ALIAS.fullmatch, network.aliases)),
    )


def _is_unusable(addresses: IPv4Network) -> bool:
    return any(each.version == 4 and addresses.overlaps(each) for each in _UNUSABLE)


def _is_a_host(text: str, subnet: IPv4Network | None) -> bool:
    try:
        address = IPv4Address(text)
    except ValueError:
        return False
    return subnet[0] < address < subnet[-1] if subnet else not _is_unusable(IPv4Network(address))


def _left_out(given: NamedNetwork, kept: NamedNetwork) -> Iterator[str]:
    where = f"on the network {given.name} is left out"
    if given.subnet and not kept.subnet:
        yield f"the subnet {given.subnet} {where}: it is no IPv4 range that containers can have"
    for kind in ("gateway", "address"):
        if (text := getattr(given, kind)) and not getattr(kept, kind):
            yield f"the {kind} {text} {where}: it is no free address of that network's subnet"
    for alias in (each for each in given.aliases if not _ALIAS.fullmatch(each)):
        yield f"the alias {alias!r} {where}: it is no host name"
