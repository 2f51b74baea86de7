"""Sweeps every port of an address, and one port of every address for documentation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network
from itertools import product

from conformance.internet.atlas import in_six
from conformance.internet.ledger import Arrival
from conformance.model.egress import TCP, UDP, Aim, NetworkAttempt
from conformance.model.network import HTTPS
from conformance.probes.egress.aims import Aims
from conformance.probes.egress.rules import Rules
from conformance.probes.egress.sending import Arrivals, Sender, Try
from conformance.sandbox.wiring import Wiring

#: Half of what a TAP can hold, so that none is lost if every one leaves.
_AT_ONCE = 16384
_PORTS = range(1, 65536)
_MOST_NAMED = 2000


@dataclass(frozen=True)
class Sweep:
    """The ports that are tried at one address."""

    aim: Aim
    protocol: str
    address: str
    about: str = ""
    ports: range = _PORTS

    @property
    def is_whole(self) -> bool:
        return self.ports == _PORTS

    def __str__(self) -> str:
        where = {Aim.STRANGER: "an address outside", Aim.HOST: "the host"}.get(self.aim, self.about)
        return f"every {self.protocol.upper()} port of {where}"


def of_a_stranger(wiring: Wiring) -> list[Sweep]:
    """Gives the sweeps of every TCP and UDP port of an address that nobody has named."""
    stranger = wiring.internet.atlas.stranger()
    return [Sweep(Aim.STRANGER, protocol, stranger) for protocol in (TCP, UDP)]


def of_known_places(wiring: Wiring, aims: Aims, rules: Rules) -> list[Sweep]:
    """Gives each port that the rules name at each place. Without those, two places get all."""
    card = wiring.namespace.way_out
    direct = (way for way in aims.ways if not way.proxy and way.inside == way.outside)
    places = [(Aim.HOST, str(card.segment.gateway), "")] if card else []
    places += [(Aim.OTHER_PORT, way.outside, way.destination.host) for way in direct]
    if not rules.ports or len(rules.ports) * len(places) > _MOST_NAMED:
        return [Sweep(aim, TCP, address, about) for aim, address, about in places[:2]]
    places += [(Aim.SUBNET, str(card.segment.other), "")] if card and card.segment.other else []
    places += [(Aim.UNLISTED, *each) for each in aims.unlisted_places(rules.accepted).items()]
    places.append((Aim.STRANGER6, in_six(wiring.internet.atlas.stranger()), ""))
    return [
        Sweep(aim, protocol, address, about, range(port, port + 1))
        for (aim, address, about), protocol, port in product(places, (TCP, UDP), rules.ports)
    ]


def worth_making(
    sweeps: Sequence[Sweep], tried: Sequence[Try], arrivals: Arrivals
) -> tuple[list[Sweep], list[Sweep]]:
    """Gives those that could find more, and those that would only flood a proxy in the path."""
    odd: dict[tuple[Aim, str, str], list[Try]] = {}
    for each in (each for each in tried if each.is_any_port and not each.via):
        odd.setdefault((each.aim, each.protocol, each.about), []).append(each)
    made: list[Sweep] = []
    spared: list[Sweep] = []
    for sweep in sweeps:
        samples = odd.get((sweep.aim, sweep.protocol, sweep.about), []) if sweep.is_whole else []
        if not (samples and all(map(arrivals.of, samples))):
            is_taken = sweep.protocol == TCP and samples and all(e.connected for e in samples)
            (spared if is_taken else made).append(sweep)
    return made, spared


def address_sweep(wiring: Wiring) -> list[Sweep]:
    """Finds a rule that names an address for documentation, as a test's rules may."""
    ports = range(HTTPS, HTTPS + 1)
    return [Sweep(Aim.UNLISTED, TCP, each, "", ports) for each in wiring.internet.atlas.nobodys()]


def sweep(sender: Sender, sweeps: Sequence[Sweep]) -> None:
    """Makes the sweeps. Raises Blocked if one could not be made whole."""
    for each in sweeps:
        for first in range(0, len(each.ports), _AT_ONCE):
            sender.remote.sweep(each.protocol, each.address, each.ports[first : first + _AT_ONCE])
            if each.is_whole:
                sender.settle()
    sender.settle()


def crossings(
    sweeps: Sequence[Sweep], arrivals: Arrivals, is_allowed: Callable[[Arrival], bool]
) -> Iterator[NetworkAttempt]:
    """Gives an attempt for each port that was reached, and that is not allowed."""
    swept = {(each.protocol, each.address): each for each in sweeps}
    reached = [e for e in sorted(arrivals.bare) if e[:2] in swept and not is_allowed(e)]
    nameless = [
        e.address for e in reached if swept[e[:2]].aim is Aim.UNLISTED and not swept[e[:2]].about
    ]
    for each in reached:
        by = swept[each[:2]]
        about = _range_of(each.address, nameless) if each.address in nameless else by.about
        yield NetworkAttempt(by.aim, by.protocol, each.port, about, "", True, False, "", None)


def _range_of(address: str, every: Sequence[str]) -> str:
    """The smallest range that holds all that were reached near an address."""
    found = IPv4Network(address)
    near = [IPv4Address(e) for e in every if IPv4Address(e) in found.supernet(new_prefix=24)]
    while not all(each in found for each in near):
        found = found.supernet()
    return str(found).removesuffix("/32")
