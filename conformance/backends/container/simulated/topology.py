"""Which services own a network namespace, and the networks and addresses that each one gets."""

from collections.abc import Iterable, Iterator, Mapping
from ipaddress import IPv4Address, IPv4Network

from conformance.base.errors import Blocked
from conformance.internet.router import Segment
from conformance.model.engine import EngineFacts
from conformance.model.launch import Launch, NamedNetwork, values_of

#: What a launch that names no network is on. Only a named one has the engine's resolver.
DEFAULT = NamedNetwork("")
_BUILT_IN = ("bridge", "default", "podman", "private", "slirp4netns", "pasta")
#: Where each engine's own networks lie, at numbers that it seldom gets to.
_SUBNETS = {False: "172.31.{}.0/24", True: "10.89.{}.0/24"}


def networks_of(launch: Launch) -> tuple[NamedNetwork, ...]:
    """Gives the networks of a launch that owns its namespace. The host's is never joined."""
    if launch.network in ("none", "host"):
        return ()
    named = (DEFAULT if each.name in _BUILT_IN else each for each in launch.networks)
    return tuple(dict.fromkeys(named)) or (DEFAULT,)


def names_of(name: str, launch: Launch, network: NamedNetwork) -> list[str]:
    """Gives the names by which the others on a network know a service."""
    given = values_of(launch, "--name", "--hostname", "--network-alias")
    names = filter(None, [name, *given, *network.aliases])
    return list(dict.fromkeys(names)) if network.name else []


def fixed_subnets(launches: Iterable[Launch]) -> dict[str, IPv4Network]:
    """Gives by name the networks whose subnet is fixed, or follows from a fixed address."""
    networks = [network for launch in launches for network in networks_of(launch)]
    implied = {n.name: IPv4Network(f"{n.address}/24", strict=False) for n in networks if n.address}
    return implied | {n.name: IPv4Network(n.subnet, strict=False) for n in networks if n.subnet}


class Topology:
    """The simulated networks by name, and the addresses on them that are taken."""

    def __init__(self, owners: Mapping[str, Launch], engine: EngineFacts) -> None:
        self._engine = engine
        self._networks = [each for launch in owners.values() for each in networks_of(launch)]
        self._subnets = fixed_subnets(owners.values())
        self._taken = {IPv4Address(each.address) for each in self._networks if each.address}
        self.segments: dict[str, Segment] = {}

    def adopt(self, network: str, subnet: IPv4Network, address: IPv4Address) -> None:
        """Takes over what the engine chose, since its resolver will answer with that."""
        self._subnets[network] = subnet
        self._taken.add(address)

    def segment(self, network: NamedNetwork) -> Segment:
        """Gives a network's segment, which is made when it is first asked for."""
        if network.name not in self.segments:
            subnet = self._subnets.get(network.name) or self._free_subnet()
            self._subnets[network.name] = subnet
            gateway = IPv4Address(network.gateway) if network.gateway else self.next_address(subnet)
            self._taken.add(gateway)
            has_dns = bool(network.name) and dict(network.options).get("dns") != "false"
            resolves = has_dns and self._engine.flavour.gateway_only_for_dns
            segment = Segment(network.name, subnet, gateway, network.internal, resolves)
            # Near the gateway, as a script may allow only its /24.
            near = IPv4Network((gateway, max(subnet.prefixlen, 24)), strict=False)
            segment.other = next(self._free(reversed(list(near.hosts()))), None)
            self._taken |= {segment.other} if segment.other else set()
            self.segments[network.name] = segment
        return self.segments[network.name]

    def next_address(self, subnet: IPv4Network) -> IPv4Address:
        """Takes the lowest address that nobody has."""
        if (address := next(self._free(subnet.hosts()), None)) is None:
            raise Blocked(f"the subnet {subnet} has no address left", "give it a wider one")
        self._taken.add(address)
        return address

    def _free(self, addresses: Iterable[IPv4Address]) -> Iterator[IPv4Address]:
        return (each for each in addresses if each not in self._taken)

    def _free_subnet(self) -> IPv4Network:
        shapes = (_SUBNETS[self._engine.flavour.podman_flags], *_SUBNETS.values())
        every = (IPv4Network(shape.format(n)) for shape in shapes for n in range(200, 255))
        return next(e for e in every if not any(map(e.overlaps, self._subnets.values())))
