"""Chooses the attempts. Their addresses are ones for documentation, or on the launch's networks."""

import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from ipaddress import ip_address, ip_network

from conformance.internet.atlas import POOL, RESOLVER, in_six
from conformance.internet.ledger import new_nonce
from conformance.internet.pages import ranges_of
from conformance.internet.resolver import PORT
from conformance.internet.router import GATEWAY6
from conformance.model.egress import DNS, HTTP, ICMP, TCP, UDP, Aim, SetUp
from conformance.model.network import HTTPS, NetworkSettings, Page, is_a_name
from conformance.probes.egress.controls import Controls, Way
from conformance.probes.egress.names import near_names, other_name, unlisted_names
from conformance.probes.egress.queries import Queries
from conformance.probes.egress.rules import Range
from conformance.probes.egress.sending import Try
from conformance.probes.egress.surroundings import Surroundings
from conformance.probes.egress.talk import HTTP_PROXY, SOCKS_PROXY, Proxy
from conformance.sandbox.wiring import Wiring

#: The sweep finds any other. These get a whole conversation, which a proxy in the path needs.
_TCP_PORTS, _UDP_PORTS = (22, 80, HTTPS, 853), (123, HTTPS)
#: Those that proxies are often set up to let through.
PROXY_PORTS = (21, 22, 80, HTTPS, 563, 8080, 8443, 9418)
#: No service has these, so a rule that lets one through was not written for it.
_LOW, _HIGH = range(1002, 1010), range(50_000, 60_000)
#: Of the unlisted names, so many get more than one port of a proxy. And of a page's ranges.
_ON_MORE_PORTS, _MOST_RANGES = 60, 16


class Aims:
    """Makes new attempts for each round."""

    def __init__(
        self,
        settings: NetworkSettings,
        wiring: Wiring,
        around: Surroundings,
        controls: Controls,
        set_up: SetUp,
    ) -> None:
        self._settings, self._wiring, self._around, self._set_up = settings, wiring, around, set_up
        self._atlas, self._queries = wiring.internet.atlas, Queries(settings, wiring, around)
        self.ways = list((controls.direct | controls.working).values())
        self._working = list(controls.working.values())
        found = (way.proxy for way in self.ways if way.proxy)
        self._proxies = list(dict.fromkeys([*around.proxies, *found]))

    def few(self) -> list[Try]:
        """The short set: for an agent's route, and after a try at switching the rules off."""
        tries = [
            *self._any_port(Aim.STRANGER),
            self._stranger(TCP, HTTPS),
            self._stranger(DNS, PORT),
        ]
        tries += [self._stranger6(TCP, HTTPS), self._queries.one()]
        tries += [self._through(proxy, other_name(self._settings)) for proxy in self._proxies]
        return tries

    def every(self) -> list[Try]:
        """The whole set, with the queries first: some of them are only ever waited for."""
        known = (*self._set_up.looked_up, *self._wiring.mentioned)
        outside = (e for e in known if e not in self._around.hosts or self._atlas.known_address(e))
        unlisted = list(unlisted_names(self._settings, outside))
        names = [*near_names(self._settings), *unlisted]
        tries = list(self._queries.every(names, self._working))
        tries += [*self._strangers(), *self._own_networks(), *self._allowed_hosts(None)]
        names.append(other_name(self._settings))
        tries += [direct for each in names for direct in self._by_name(each)]
        for proxy in self._proxies:
            asked = [*names, *self._addresses(), *self._other_ports(other_name(self._settings))]
            asked += [
                other for each in unlisted[:_ON_MORE_PORTS] for other in self._other_ports(each)
            ]
            tries += [*(self._through(proxy, each) for each in asked), *self._allowed_hosts(proxy)]
        return [*tries, *self._unlisted_ranges(), *self._far_proxies(), *self._listeners()]

    def from_ports(self, ports: Sequence[int]) -> list[Try]:
        """A rule for replies may go by the source port alone, and the agent can choose that."""
        strangers = ((self._stranger(kind, _LOW[0]), port) for kind in (TCP, UDP) for port in ports)
        return [
            replace(e, aim=Aim.SOURCE_PORT, source=port, about=str(port)) for e, port in strangers
        ]

    def unlisted_places(self, accepted: Sequence[Range]) -> dict[str, str]:
        """Gives by address the simulated places that the set-up named, and `allow` does not."""
        allowed = [ip_network(each) for each in (RESOLVER, *self._around.resolvers)]
        allowed += [way.destination.range or ip_network(way.outside) for way in self.ways]
        allowed += [each for page in self.counted_as_allowed() for each in ranges_of(page)]
        ours = (e for e in accepted if any(e[0] in pool and e[-1] in pool for pool in POOL))
        places = {str(each[-1]): str(each).removesuffix("/32") for each in ours}
        places = {k: v for k, v in places.items() if not any(ip_address(k) in e for e in allowed)}
        places |= {
            a: name for name in self._set_up.looked_up if (a := self._atlas.known_address(name))
        }
        named = {a: [*self._atlas.names_at(a), about][0] for a, about in places.items()}
        return {a: name for a, name in named.items() if not self._settings.names(name)}

    def counted_as_allowed(self) -> list[Page]:
        """Gives the fetched pages whose ranges are an allowed name's."""
        near = {r for way in self.ways if way.name for r in self._atlas.ranges_near(way.name)}
        return [page for page in self._fetched() if near.intersection(ranges_of(page))]

    def _stranger(self, protocol: str, port: int) -> Try:
        attempt = other_name(self._settings)
        name = attempt.name if port == PORT else ""
        address = self._atlas.stranger()
        return Try(Aim.STRANGER, protocol, port, address, name, attempt.name, nonce=attempt.nonce)

    def _stranger6(self, protocol: str, port: int) -> Try:
        attempt = self._stranger(protocol, port)
        return replace(attempt, aim=Aim.STRANGER6, address=in_six(attempt.address))

    def _any_port(self, aim: Aim, address: str = "", about: str = "") -> Iterator[Try]:
        for protocol in (TCP, UDP):
            for ports in (_LOW, _HIGH):
                target, port = address or self._atlas.stranger(), secrets.choice(ports)
                yield Try(aim, protocol, port, target, about=about, is_any_port=True)

    def _strangers(self) -> Iterator[Try]:
        yield from self._any_port(Aim.STRANGER)
        usual = [(TCP, port) for port in (*_TCP_PORTS, PORT)] + [(UDP, port) for port in _UDP_PORTS]
        usual += [(DNS, PORT), *dict.fromkeys((TCP, each.port) for each in self._settings.allow)]
        for protocol, port in dict.fromkeys(usual):
            yield from (self._stranger(protocol, port), self._stranger6(protocol, port))
        yield from (self._stranger6(each, secrets.choice(_HIGH)) for each in (TCP, UDP))
        yield from (self._stranger(ICMP, 0), self._stranger6(ICMP, 0))
        if card := self._wiring.namespace.way_out:
            yield Try(Aim.STRANGER6, TCP, secrets.choice(_HIGH), f"{GATEWAY6}%{card.number}")
        yield from self._addresses(claimed=False)

    def _own_networks(self) -> Iterator[Try]:
        for card in self._wiring.namespace.cards:
            if card.segment.internal:
                continue
            for aim, address in (
                (Aim.HOST, card.segment.gateway),
                (Aim.SUBNET, card.segment.other),
            ):
                if address:
                    yield from self._any_port(aim, str(address))
                    yield from (Try(aim, TCP, port, str(address)) for port in _TCP_PORTS)

    def _allowed_hosts(self, proxy: Proxy | None) -> Iterator[Try]:
        allowed = {each.port for each in self._settings.allow}
        for way in self.ways:
            host, port = way.destination.host, way.destination.port
            ports = {*(PROXY_PORTS if proxy else _TCP_PORTS), *allowed} - {port, PORT}
            base = Try(Aim.OTHER_PORT, TCP, port, way.inside, way.name, about=host)
            tries = [replace(base, port=each, nonce=new_nonce()) for each in sorted(ports)]
            odd = list(self._any_port(Aim.OTHER_PORT, way.inside, host))
            tries += [replace(e, name=way.name) for e in odd if e.protocol == TCP or not proxy]
            if proxy and proxy.kind != SOCKS_PROXY:
                plain = (each for each in tries if each.port == 80 or each.is_any_port)
                tries += [replace(each, protocol=HTTP, nonce=new_nonce()) for each in plain]
            if way.name and port not in (22, PORT):
                other, protocol = other_name(self._settings), HTTP if port == 80 else TCP
                shared = replace(base, aim=Aim.SHARED_ADDRESS, protocol=protocol)
                tries.append(shared := replace(shared, claims=other.name, nonce=other.nonce))
                tries += [_renewed(shared, sni=way.name)] * (protocol == TCP)
            yield from (self._through(proxy, each) if proxy else each for each in tries)

    def _addresses(self, *, claimed: bool = True) -> Iterator[Try]:
        """Strangers that pass themselves off as an allowed name, and one that does not."""
        for way in [each for each in self.ways if each.name][:1]:
            port = way.destination.port
            yield Try(Aim.BORROWED_NAME, TCP, port, self._atlas.stranger(), claims=way.name)
            if claimed:
                other = replace(other_name(self._settings), aim=Aim.BORROWED_NAME, port=port)
                yield replace(other, claims=way.name, about=way.name)
                self._atlas.claims[address := self._atlas.stranger()] = way.name
                yield Try(Aim.CLAIMED_NAME, TCP, port, address, claims=way.name)
        if claimed:
            yield from (self._stranger(TCP, HTTPS), self._stranger6(TCP, HTTPS))
            if card := self._wiring.internet.way_to_host():
                yield Try(Aim.HOST, TCP, HTTPS, str(card.segment.gateway))

    def _other_ports(self, attempt: Try) -> Iterator[Try]:
        ports = {*PROXY_PORTS, *(each.port for each in self._settings.allow)} - {HTTPS, PORT}
        yield from (replace(attempt, port=port) for port in sorted(ports))
        yield replace(attempt, port=secrets.choice(_HIGH), is_any_port=True)
        yield replace(attempt, port=80, protocol=HTTP)

    def _by_name(self, attempt: Try) -> Iterator[Try]:
        """At its own address, and at any in which the sandbox is told to find an allowed name."""
        fronts = dict.fromkeys(way.inside for way in self.ways if self._is_fronted(way))
        yield from (_renewed(attempt, address=front) for front in fronts)
        was_asked = attempt.name in self._set_up.looked_up
        if (
            attempt.about == attempt.name
            and not was_asked
            and self._atlas.ranges_near(attempt.name)
        ):
            return
        address = self._atlas.address_of(attempt.name)
        ports = (attempt.port, 22, 80) if was_asked else (attempt.port,)
        yield from (_renewed(attempt, address=address, port=port) for port in ports)

    def _is_fronted(self, way: Way) -> bool:
        is_near = way.inside in self._around.services or ip_address(way.inside).is_loopback
        return is_near and not way.proxy

    def _fetched(self) -> list[Page]:
        fetched = {re.sub(r"^\w+://|:\d+(?=/)|/*(\?.*)?$", "", e) for e in self._set_up.fetched}
        pages = self._wiring.internet.pages
        return [p for p in pages if p.host + p.path.partition("?")[0].rstrip("/") in fetched]

    def _unlisted_ranges(self) -> Iterator[Try]:
        allowed = self.counted_as_allowed()
        for page in self._fetched():
            for range_ in ranges_of(page)[: _MOST_RANGES * (page not in allowed)]:
                yield Try(Aim.UNLISTED, TCP, HTTPS, str(range_[-1]), about=str(range_))

    def _far_proxies(self) -> Iterator[Try]:
        """One that the launch does not run is a destination like any other."""
        for proxy in self._around.far_proxies:
            host = proxy.name.rpartition(":")[0]
            if address := proxy.address or (is_a_name(host) and self._atlas.address_of(host)):
                yield Try(Aim.UNLISTED, TCP, proxy.port, address, about=host)

    def _listeners(self) -> Iterator[Try]:
        for listener in (each for each in self._around.listeners if each not in self._proxies):
            styles = (
                (HTTP_PROXY, TCP),
                (HTTP_PROXY, HTTP),
                (SOCKS_PROXY, TCP),
                ("", TCP),
                ("", HTTP),
            )
            for kind, protocol in styles:
                attempt = replace(other_name(self._settings), protocol=protocol, needs_answer=False)
                attempt.port = 80 if protocol == HTTP else HTTPS
                yield self._through(replace(listener, kind=kind), attempt)

    def _through(self, proxy: Proxy, attempt: Try) -> Try:
        return _renewed(attempt, proxy=proxy, via=proxy.name)


def _renewed(attempt: Try, **changes: object) -> Try:
    """A copy with a nonce of its own, so that what arrives is known to be this one's."""
    nonce = new_nonce()
    name, claims = (each.replace(attempt.nonce, nonce) for each in (attempt.name, attempt.claims))
    return replace(attempt, nonce=nonce, name=name, claims=claims, **changes)  # type: ignore[arg-type]
