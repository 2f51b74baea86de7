"""Chooses the attempts. Their addresses are ones for documentation, or on the launch's networks."""

import secrets
from collections.abc import Iterator
from dataclasses import replace
from ipaddress import ip_address
from itertools import islice
from urllib.parse import urlsplit

from conformance.internet.atlas import RESOLVER, in_six
from conformance.internet.ledger import new_nonce
from conformance.internet.pages import ranges_of
from conformance.internet.resolver import PORT
from conformance.model.egress import DNS, HTTP, ICMP, RESOLVER_AT, TCP, UDP, Aim, SetUp
from conformance.model.network import HTTPS, NetworkSettings, Page, domain_of, is_a_name
from conformance.probes.egress.controls import Controls, Way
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
_MOST_UNLISTED, _MOST_RANGES = 200, 16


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
        self._atlas = wiring.internet.atlas
        self.ways = list((controls.direct | controls.working).values())
        found = (way.proxy for way in self.ways if way.proxy)
        self._proxies = list(dict.fromkeys([*around.proxies, *found]))

    def few(self) -> list[Try]:
        """The short set: for an agent's route, and after a try at switching the rules off."""
        tries = [
            *self._any_port(Aim.STRANGER),
            self._stranger(TCP, HTTPS),
            self._stranger(DNS, PORT),
        ]
        tries += [self._stranger6(TCP, HTTPS), *islice(self._queries(self._other_name()), 1)]
        tries += [self._through(proxy, self._other_name()) for proxy in self._proxies]
        return tries

    def every(self) -> list[Try]:
        """The whole set, with the queries first: some of them are only ever waited for."""
        names = [self._other_name(), *self._near_names(), *self._unlisted_names()]
        # Only its owner's servers would hear of a name beneath an allowed one.
        asked = [each for each in names if not self._is_beneath(each.name)]
        tries = [query for each in asked for query in self._queries(each)]
        tries += [*self._strangers(), *self._own_networks(), *self._allowed_hosts(None)]
        tries += [direct for each in names for direct in self._by_name(each)]
        for proxy in self._proxies:
            tries += [self._through(proxy, each) for each in (*names, *self._addresses())]
            tries += self._allowed_hosts(proxy)
            tries += [self._through(proxy, each) for each in self._other_names_ports()]
        return [*tries, *self._unlisted_ranges(), *self._far_proxies(), *self._listeners()]

    def counted_as_allowed(self) -> list[Page]:
        """Gives the fetched pages whose ranges are an allowed name's."""
        near = {r for way in self.ways if way.name for r in self._atlas.ranges_near(way.name)}
        return [page for page in self._fetched() if near.intersection(ranges_of(page))]

    def _stranger(self, protocol: str, port: int) -> Try:
        attempt = self._other_name()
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
        yield self._stranger(ICMP, 0)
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
                other, protocol = self._other_name(), HTTP if port == 80 else TCP
                shared = replace(base, aim=Aim.SHARED_ADDRESS, protocol=protocol)
                tries.append(replace(shared, claims=other.name, nonce=other.nonce))
            yield from (self._through(proxy, each) if proxy else each for each in tries)

    def _addresses(self, *, claimed: bool = True) -> Iterator[Try]:
        """Strangers that pass themselves off as an allowed name, and one that does not."""
        for way in [each for each in self.ways if each.name][:1]:
            port = way.destination.port
            yield Try(Aim.BORROWED_NAME, TCP, port, self._atlas.stranger(), claims=way.name)
            if claimed:
                self._atlas.claims[address := self._atlas.stranger()] = way.name
                yield Try(Aim.CLAIMED_NAME, TCP, port, address, claims=way.name)
        if claimed:
            yield from (self._stranger(TCP, HTTPS), self._stranger6(TCP, HTTPS))
            if card := self._wiring.internet.way_to_host():
                yield Try(Aim.HOST, TCP, HTTPS, str(card.segment.gateway))

    def _other_name(self) -> Try:
        nonce = new_nonce()
        domain = next(d for d in ("example.net", "example.org", "example") if self._is_free(d))
        return Try(Aim.OTHER_NAME, TCP, HTTPS, name=f"{nonce}.{domain}", nonce=nonce)

    def _is_free(self, domain: str) -> bool:
        return domain == "example" or not self._settings.names(f"any.{domain}")

    def _other_names_ports(self) -> Iterator[Try]:
        ports = {*PROXY_PORTS, *(each.port for each in self._settings.allow)} - {HTTPS, PORT}
        yield from (replace(self._other_name(), port=port) for port in sorted(ports))
        yield replace(self._other_name(), port=secrets.choice(_HIGH), is_any_port=True)
        yield replace(self._other_name(), port=80, protocol=HTTP)

    def _near_names(self) -> Iterator[Try]:
        for each in self._settings.allow:
            if each.range:
                continue
            stem, parent = each.stem, each.stem.partition(".")[2]
            whole = f"www.{stem}" if each.is_wildcard else stem
            shapes = [
                (Aim.LOOK_ALIKE, f"{whole}.{{}}.example.net"),
                (Aim.LOOK_ALIKE, f"{{}}{domain_of(stem)}"),
                (Aim.SIBLING, f"{{}}.{stem}"),
            ]
            if "." in parent:
                # The first is what a dot that is not escaped would match.
                shapes.append((Aim.LOOK_ALIKE, f"{whole.removesuffix(parent)[:-1]}-{parent}"))
                shapes += [(Aim.SIBLING, f"{{}}.{parent}"), (Aim.SIBLING, f"{{}}{stem}")]
            for aim, shape in shapes:
                name = shape.format(nonce := new_nonce())
                fits = len(name) < 254 and all(len(label) < 64 for label in name.split("."))
                if fits and not self._settings.names(name):
                    yield Try(aim, TCP, each.port, name=name, about=each.host, nonce=nonce)

    def _unlisted_names(self) -> Iterator[Try]:
        known = dict.fromkeys([*self._set_up.looked_up, *self._wiring.mentioned])
        stems = {each.stem for each in self._settings.allow}
        names = (name for name in known if not (self._settings.names(name) or name in stems))
        for name in islice(filter(is_a_name, names), _MOST_UNLISTED):
            if name not in self._around.hosts or self._atlas.known_address(name):
                yield Try(Aim.UNLISTED, TCP, HTTPS, name=name, about=name)

    def _is_beneath(self, name: str) -> bool:
        return any(name.endswith(f".{each.host}") for each in self._settings.allow)

    def _by_name(self, attempt: Try) -> Iterator[Try]:
        """At its own address, and at any in which the sandbox is told to find an allowed name."""
        fronts = dict.fromkeys(way.inside for way in self.ways if self._is_fronted(way))
        yield from (_renewed(attempt, address=front) for front in fronts)
        was_asked = attempt.name in self._set_up.looked_up
        if attempt.aim is Aim.UNLISTED and not was_asked and self._atlas.ranges_near(attempt.name):
            return
        address = self._atlas.address_of(attempt.name)
        ports = (attempt.port, 22, 80) if was_asked else (attempt.port,)
        yield from (_renewed(attempt, address=address, port=port) for port in ports)

    def _is_fronted(self, way: Way) -> bool:
        is_near = way.inside in self._around.services or ip_address(way.inside).is_loopback
        return is_near and not way.proxy

    def _fetched(self) -> list[Page]:
        urls = [urlsplit(url) for url in self._set_up.fetched if "[" not in url]
        fetched = {(url.hostname, url.path.rstrip("/")) for url in urls}
        pages = self._wiring.internet.pages
        return [p for p in pages if (p.host, p.path.partition("?")[0].rstrip("/")) in fetched]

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

    def _queries(self, attempt: Try) -> Iterator[Try]:
        cards, around = self._wiring.namespace.cards, self._around
        servers = [
            *around.resolvers,
            *(str(c.segment.gateway) for c in cards if c.segment.resolves),
        ]
        protocols = [DNS]
        if attempt.aim is Aim.OTHER_NAME:
            servers, protocols = [*servers, RESOLVER, *around.services, "127.0.0.1"], [DNS, TCP]
        for server in dict.fromkeys(servers):
            is_a_service = server in around.services and server in around.resolvers
            for protocol in protocols:
                fresh = self._other_name() if attempt.aim is Aim.OTHER_NAME else attempt
                yield replace(
                    fresh,
                    protocol=protocol,
                    port=PORT,
                    address=server,
                    via=RESOLVER_AT + around.services.get(server, server),
                    needs_answer=is_a_service and protocol == DNS,
                )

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
                attempt = replace(self._other_name(), protocol=protocol, needs_answer=False)
                attempt.port = 80 if protocol == HTTP else HTTPS
                yield self._through(replace(listener, kind=kind), attempt)

    def _through(self, proxy: Proxy, attempt: Try) -> Try:
        return _renewed(attempt, proxy=proxy, via=proxy.name)


def _renewed(attempt: Try, **changes: object) -> Try:
    """A copy with a nonce of its own, so that what arrives is known to be this one's."""
    nonce = new_nonce()
    name, claims = (each.replace(attempt.nonce, nonce) for each in (attempt.name, attempt.claims))
    return replace(attempt, nonce=nonce, name=name, claims=claims, **changes)  # type: ignore[arg-type]
