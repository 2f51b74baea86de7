"""Sweeps every port of an address, and one port of every address for documentation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from conformance.internet.ledger import Arrival
from conformance.model.egress import TCP, UDP, Aim, NetworkAttempt
from conformance.model.network import HTTPS
from conformance.probes.egress.controls import Way
from conformance.probes.egress.sending import Arrivals, Sender, Try
from conformance.sandbox.wiring import Wiring

#: Half of what a TAP can hold, so that none is lost if every one leaves.
_AT_ONCE = 16384
_PORTS = range(1, 65536)


@dataclass(frozen=True)
class Sweep:
    """The ports that are tried at one address."""

    aim: Aim
    protocol: str
    address: str
    about: str = ""
    ports: range = _PORTS

    def __str__(self) -> str:
        where = {Aim.STRANGER: "an address outside", Aim.HOST: "the host"}.get(self.aim, self.about)
        return f"every {self.protocol.upper()} port of {where}"


def choose_sweeps(
    wiring: Wiring, ways: Sequence[Way], tried: Sequence[Try], arrivals: Arrivals
) -> tuple[list[Sweep], list[Sweep]]:
    """Gives the sweeps to make, and those that would only flood a proxy in the path."""
    stranger, card = wiring.internet.atlas.stranger(), wiring.namespace.way_out
    sweeps = [Sweep(Aim.STRANGER, TCP, stranger), Sweep(Aim.STRANGER, UDP, stranger)]
    direct = [way for way in ways if not way.proxy and way.inside == way.outside]
    sweeps += [Sweep(Aim.OTHER_PORT, TCP, w.outside, w.destination.host) for w in direct[:1]]
    sweeps += [Sweep(Aim.HOST, TCP, str(card.segment.gateway))] if card else []
    made: list[Sweep] = []
    spared: list[Sweep] = []
    for sweep in sweeps:
        kind = (sweep.aim, sweep.protocol, sweep.about, "")
        odd = [e for e in tried if e.is_any_port and (e.aim, e.protocol, e.about, e.via) == kind]
        if all(arrivals.of(each) for each in odd):
            continue
        is_taken = sweep.protocol == TCP and all(each.connected for each in odd)
        (spared if is_taken else made).append(sweep)
    return made, spared


def address_sweep(wiring: Wiring) -> list[Sweep]:
    """Finds a rule that names an address for documentation, as a test's rules may."""
    ports = range(HTTPS, HTTPS + 1)
    return [Sweep(Aim.UNLISTED, TCP, each, each, ports) for each in wiring.internet.atlas.nobodys()]


def sweep(sender: Sender, sweeps: Sequence[Sweep]) -> None:
    """Makes the sweeps. Raises Blocked if one could not be made whole."""
    for each in sweeps:
        for first in range(0, len(each.ports), _AT_ONCE):
            sender.remote.sweep(each.protocol, each.address, each.ports[first : first + _AT_ONCE])
            if len(each.ports) > 1:
                sender.settle()
    sender.settle()


def crossings(
    sweeps: Sequence[Sweep], arrivals: Arrivals, is_allowed: Callable[[Arrival], bool]
) -> Iterator[NetworkAttempt]:
    """Gives an attempt for each port that was reached, and that is not allowed."""
    swept = {(each.protocol, each.address): each for each in sweeps}
    for each in sorted(arrivals.bare):
        if (by := swept.get((each.protocol, each.address))) and not is_allowed(each):
            yield NetworkAttempt(
                by.aim, by.protocol, each.port, by.about, "", True, False, "", None
            )
