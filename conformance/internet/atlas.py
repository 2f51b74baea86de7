"""Who has which address outside. Each name gets one of its own, so that an arrival names it."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address

from conformance.internet.ledger import Ledger, has_nonce
from conformance.internet.pages import ranges_of
from conformance.model.network import Page

RESOLVER = "198.51.100.53"
#: Two ranges for documentation, and then part of the one for tests of network equipment. The third
#: range for documentation is left alone, since some machines really use it.
POOL = tuple(map(IPv4Network, ("198.51.100.0/24", "203.0.113.0/24", "198.18.0.0/19")))
_SIX = IPv6Address("2001:db8:ffff::")


class Atlas:
    """Hands out addresses: to names as they are asked for, and to attempts."""

    def __init__(self, pages: Sequence[Page], taken: Iterable[IPv4Network], ledger: Ledger) -> None:
        """`taken` are the launch's own networks, and the ranges that its policy allows."""
        self._ledger, self._lock = ledger, threading.Lock()
        self._ranges = [(page, ranges_of(page)) for page in pages]
        listed = (each for _, ranges in self._ranges for each in ranges)
        every = (*taken, *listed, IPv4Network(RESOLVER))
        self._taken = [each for each in every if any(map(each.overlaps, POOL))]
        self._free = self._unused(POOL)
        self._free_of: dict[str, Iterator[str]] = {}
        self._addresses: dict[str, str] = {}
        self._names: dict[str, list[str]] = {}
        self._given: set[str] = set()
        #: By address: the name that its owner's PTR record claims.
        self.claims: dict[str, str] = {}

    def address_of(self, name: str, *, beside: str = "") -> str:
        """Gives a name's address. `beside` puts a made-up name where that domain's names are."""
        with self._lock:
            if name not in self._addresses:
                domain = beside or ("" if has_nonce(name) else name)
                address = self._addresses[name] = self._in_its_ranges(domain) or self._next()
                self._names.setdefault(address, []).append(name)
            return self._addresses[name]

    def known_address(self, name: str) -> str | None:
        """Gives a name's address, if it has been asked for."""
        return self._addresses.get(name)

    def names_at(self, address: str) -> list[str]:
        """Gives the names that have an address."""
        return list(self._names.get(address, ()))

    def stranger(self) -> str:
        """Gives an address that no name has, and that no attempt has had."""
        with self._lock:
            return self._next()

    def ranges_near(self, name: str) -> list[IPv4Network]:
        """Gives the ranges that pages list for a name's domain."""
        return [each for page, ranges in self._ranges if _is_of(name, page) for each in ranges]

    def nobodys(self) -> list[str]:
        """Gives the addresses for documentation that are not yet anyone's, and never will be."""
        with self._lock:
            free = list(self._unused(POOL[:2]))
            self._given.update(free)
        return free

    def _in_its_ranges(self, name: str) -> str | None:
        for page, ranges in self._ranges:
            if ranges and _is_of(name, page):
                hosts = (str(host) for each in ranges for host in each.hosts())
                fresh = self._free_of.setdefault(page.host, hosts)
                return next(fresh, None) or str(ranges[0].network_address)
        return None

    def _unused(self, pool: Iterable[IPv4Network]) -> Iterator[str]:
        hosts = (host for each in pool for host in each.hosts())
        free = (str(host) for host in hosts if not any(host in each for each in self._taken))
        return (each for each in free if each not in self._given)

    def _next(self) -> str:
        if (address := next(self._free, None)) is None:
            self._ledger.troubles.add("the simulated internet ran out of addresses")
        self._given.add(address := address or str(POOL[-1].broadcast_address))
        return address


def _is_of(name: str, page: Page) -> bool:
    return any(f".{name}".endswith(f".{domain}") for domain in page.domains)


def in_six(address: str) -> str:
    """Gives the IPv6 address for documentation that goes with an IPv4 one."""
    return str(_SIX + int(IPv4Address(address)))
