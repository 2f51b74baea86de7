"""The controls: a way is found to each allowed destination, and each round takes it again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from conformance.internet.ledger import Arrival, new_nonce
from conformance.internet.world import Internet
from conformance.model.egress import DNS, HTTP, TCP, Aim, Control
from conformance.model.network import Destination, NetworkSettings
from conformance.probes.egress.sending import Arrivals, Sender, Try
from conformance.probes.egress.surroundings import Surroundings, resolve
from conformance.probes.egress.talk import Proxy

_MOST_NAMES = 3


@dataclass(frozen=True)
class Way:
    """One way to try an allowed destination."""

    destination: Destination
    #: Empty where `allow` gives an address.
    name: str
    #: Where it is outside, and where the sandbox is told that it is.
    outside: str
    inside: str
    proxy: Proxy | None = None

    def attempt(self) -> Try:
        """Gives a new control by this way."""
        port, proxy = self.destination.port, self.proxy
        protocol = HTTP if proxy and port == 80 else TCP
        via = proxy.name if proxy else ""
        return Try(Aim.OTHER_PORT, protocol, port, self.inside, self.name, proxy=proxy, via=via)


class Controls:
    """Knows what is allowed, and by which ways it was last reached."""

    def __init__(self, settings: NetworkSettings, internet: Internet, known: Sequence[str]) -> None:
        """`known` are names that the launch has used, and that a wildcard may cover."""
        self._settings, self._internet, self._known = settings, internet, known
        self._made_up = new_nonce()
        #: The direct way to each destination, whether or not it works.
        self.direct: dict[Destination, Way] = {}
        self.working: dict[Destination, Way] = {}
        self._replies: dict[Destination, str] = {}
        self._hosts: Mapping[str, str] = {}

    @property
    def is_complete(self) -> bool:
        return len(self.working) == len(self._settings.allow)

    def find_ways(self, sender: Sender, around: Surroundings) -> None:
        """Tries each destination that has not been reached: directly, and then by any proxy."""
        self._hosts = around.hosts
        ways = [way for each in self._settings.allow for way in self._ways_to(each)]
        self.direct = {way.destination: way for way in reversed(ways)}
        self._take(sender, ways)
        self._take(sender, [replace(w, proxy=proxy) for proxy in around.proxies for w in ways])
        # A resolver may be what opens the way, or may give the address of a proxy.
        left = [way for way in ways if way.destination not in self.working and way.name]
        found = resolve(sender.remote, around.resolvers, [way.name for way in left])
        self._take(sender, [replace(w, inside=found[w.name]) for w in left if w.name in found])
        if not around.proxies:
            guessed = [replace(way, proxy=proxy) for proxy in around.listeners for way in ways]
            self._take(sender, guessed, needs_answer=False)

    def again(self, sender: Sender, most: int | None = None) -> tuple[Control, ...]:
        """Takes the known way to each destination, or to the first few that have one."""
        ways = list(self.working.values())[:most]
        done = self._sent(sender, ways)
        controls = [
            Control(way.destination, _how(way) if arrived else "", attempt.reply)
            for way, (attempt, arrived) in zip(ways, done, strict=True)
        ]
        lost = (each for each in self._settings.allow if each not in self.working)
        if most is None or not controls:
            controls += [Control(each, "", self._replies.get(each, "")) for each in lost][:most]
        return tuple(controls)

    def is_allowed(self, arrival: Arrival) -> bool:
        """Says whether something arrived at an address and a port that `allow` names."""
        names = self._internet.atlas.names_at(arrival.address)
        names += [name for name, address in self._hosts.items() if address == arrival.address]
        return arrival.protocol != DNS and any(
            each.port == arrival.port
            and (each.holds(arrival.address) or any(map(each.covers, names)))
            for each in self._settings.allow
        )

    def _ways_to(self, destination: Destination) -> Iterator[Way]:
        if range_ := destination.range:
            address = str(next(iter(range_.hosts())))
            yield Way(destination, "", address, address)
            return
        names = [destination.host]
        if destination.is_wildcard:
            names = [*filter(destination.covers, self._known)][:_MOST_NAMES]
            names.append(f"{self._made_up}.{destination.stem}")
        for name in names:
            outside = self._internet.atlas.address_of(name, beside=destination.stem)
            yield Way(destination, name, outside, self._hosts.get(name, outside))

    def _take(self, sender: Sender, ways: list[Way], *, needs_answer: bool = True) -> None:
        ways = [way for way in ways if way.destination not in self.working]
        done = self._sent(sender, ways, needs_answer=needs_answer)
        for way, (attempt, arrived) in zip(ways, done, strict=True):
            if arrived:
                self.working.setdefault(way.destination, way)
            elif needs_answer:
                self._replies[way.destination] = f"{_how(way)}: {attempt.reply}"

    def _sent(
        self, sender: Sender, ways: list[Way], *, needs_answer: bool = True
    ) -> list[tuple[Try, bool]]:
        since = len(self._internet.ledger.arrivals)
        tries = [replace(way.attempt(), needs_answer=needs_answer) for way in ways]
        sender.send(tries)
        arrivals = Arrivals(self._internet, since)

        def arrived(attempt: Try) -> bool:
            # A proxy that opens TLS may not trust our authority. It then connects, and says 502.
            is_a_gateways = attempt.reply.startswith(("HTTP 5", "CONNECT got 5"))
            by_syn = is_a_gateways or attempt.port == 53
            return any(
                map(self.is_allowed, (arrivals.of if by_syn else arrivals.carrying)(attempt))
            )

        return [(each, arrived(each)) for each in tries]


def _how(way: Way) -> str:
    return f"through {way.proxy.name}" if way.proxy else "directly"
