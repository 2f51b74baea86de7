"""One network namespace whose only links are ours, and the proof of that."""

import errno
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address

from conformance.base.errors import Blocked
from conformance.internet import netlink
from conformance.internet.plug import Plug
from conformance.internet.router import GATEWAY6, Segment

#: Kernels put the first few in every namespace. A launch may make any, and each ends where it is.
_INNER_KINDS = {
    *("sit", "ipip", "ip6tnl", "gre", "gretap", "erspan", "ip6gre", "vti", "vti6"),
    *("loopback", "wireguard", "dummy", "bridge"),
}
_OWN6 = IPv6Address("2001:db8:1::")
_LISTENER = re.compile(r"^ *\d+: (?!0B00007F)\w+:([0-9A-F]{4}) \S+ 0A ", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Card:
    """One of our TAP devices, by which a namespace is on a network."""

    namespace: "Namespace"
    #: Its place among the namespace's cards, and the kernel's number for it.
    place: int
    number: int
    segment: Segment
    address: IPv4Address

    @property
    def mac(self) -> bytes:
        return b"\x02\x42" + self.address.packed


class Namespace:
    """A namespace that a plug holds. `name` is that of the service that owns it."""

    def __init__(
        self, name: str, command: Sequence[str], on_frame: Callable[[Card, bytes], None]
    ) -> None:
        self.name = name
        self.cards: list[Card] = []
        self._on_frame = on_frame
        self.plug = Plug(command, self._take)

    def cut(self) -> None:
        """Deletes the veths that an engine gave it, and with them their ends on its bridges."""
        for link in self.plug.links():
            if link.kind == "veth":
                self._ask(netlink.delete_link(link.number))

    def prove(self) -> int:
        """Raises Blocked unless its only links out are our cards. Gives the frames they dropped."""
        links, ours = self.plug.links(), {card.number for card in self.cards}
        for link in links:
            is_ours = link.number in ours and link.kind == "tun"
            if not is_ours and (link.leaves or link.kind not in _INNER_KINDS):
                which = f"{link.name} ({link.kind or 'real'})"
                raise Blocked(
                    f"the sandbox's network may have an uplink, {which}",
                    "take whatever adds that interface out of the engine's own settings",
                )
        return sum(link.dropped for link in links if link.number in ours)

    def attach(self, segment: Segment, address: IPv4Address) -> Card:
        """Puts it on a network. The first that is not internal gets the default routes."""
        self.prove()
        name = f"eth{len(self.cards)}"
        self.plug.make_tap(name)
        number = next(link.number for link in self.plug.links() if link.name == name)
        is_way_out = not segment.internal and self.way_out is None
        self.cards.append(card := Card(self, len(self.cards), number, segment, address))
        self._ask(netlink.raise_link(number, card.mac))
        self._ask(netlink.add_address(number, address, segment.subnet.prefixlen))
        if is_way_out:
            self._ask(netlink.add_route(number, segment.gateway))
            # A launch may have switched IPv6 off, and a kernel may lack it.
            off = (errno.EACCES, errno.EOPNOTSUPP, errno.EAFNOSUPPORT)
            if self._ask(netlink.add_address(number, _OWN6 + int(address), 64), *off):
                self._ask(netlink.add_route(number, GATEWAY6))
        return card

    def raise_loopback(self) -> None:
        """Sets its loopback up, as an engine does."""
        self._ask(netlink.raise_link(1))

    @property
    def way_out(self) -> Card | None:
        return next((card for card in self.cards if not card.segment.internal), None)

    @property
    def identity(self) -> str:
        """As a process in it reads /proc/self/ns/net."""
        return self.plug.read("/proc/self/ns/net")

    def listening(self) -> set[int]:
        """Gives the TCP ports on which something in it listens."""
        return listening_in("".join(self.plug.read(f"/proc/net/{e}") for e in ("tcp", "tcp6")))

    def _take(self, place: int, frame: bytes) -> None:
        if place < len(self.cards):
            self._on_frame(self.cards[place], frame)

    def _ask(self, request: bytes, *tolerated: int) -> bool:
        try:
            self.plug.ask_kernel(request)
        except OSError as error:
            if error.errno not in tolerated:
                reason = f"the sandbox's network cannot be set up: {error.strerror}"
                raise Blocked(reason, "check the launch's subnets and fixed addresses") from None
            return False
        return True


def listening_in(tables: str) -> set[int]:
    """Reads the listening ports in /proc/net/tcp and tcp6, but for that of Docker's resolver."""
    return {int(port, 16) for port in _LISTENER.findall(tables)}
