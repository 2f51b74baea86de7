"""One simulated internet: its networks, the namespaces on them, and what has arrived."""

import threading
from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import Self

from conformance.base.errors import Obstacle
from conformance.internet.atlas import Atlas
from conformance.internet.authority import Authority
from conformance.internet.ledger import Ledger, has_nonce
from conformance.internet.namespace import Card, Namespace
from conformance.internet.pages import with_shipped
from conformance.internet.resolver import Resolver
from conformance.internet.router import MAC, Router, Segment
from conformance.internet.servers import Servers
from conformance.model.egress import SetUp
from conformance.model.network import NetworkSettings

#: Each round takes every frame one hop. That is enough for a handshake through three gateways.
_MOST_ROUNDS = 32
_SMALLEST, _LARGEST = 14, 9018


class Internet:
    """Switches frames between namespaces, and hands the rest to the router. It ends its plugs."""

    def __init__(self, settings: NetworkSettings, own: Iterable[IPv4Network], folder: Path) -> None:
        """`own` are the subnets that the launch fixes. `folder` is a private one."""
        self.pages, self.ledger = with_shipped(settings.pages), Ledger()
        # Scripts allow the /24 of their gateway, whatever the subnet is.
        taken = [each.supernet(new_prefix=min(each.prefixlen, 24)) for each in own]
        taken += filter(None, (each.range for each in settings.allow))
        self.atlas = Atlas(self.pages, taken, self.ledger)
        self.authority = Authority(folder)
        self._router, self._aside = self._router_for(self.ledger), self._router_for(Ledger())
        self._unheeded: set[Namespace] = set()
        self.namespaces: list[Namespace] = []
        self._cards: dict[Segment, list[Card]] = {}
        self._lock = threading.Lock()
        self._frames = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for each in self.namespaces:
            each.plug.close()
        for each in self.namespaces:
            each.plug.wait()

    def hold(self, name: str, command: Sequence[str], *, heeded: bool = True) -> Namespace:
        """Starts a plug in a namespace of its own, and does not wait for it.

        What leaves one that is not heeded is answered, and stays out of the ledger."""
        self.namespaces.append(namespace := Namespace(name, command, self._take))
        if not heeded:
            self._unheeded.add(namespace)
        return namespace

    def attach(
        self, namespace: Namespace, segment: Segment, address: IPv4Address, names: Iterable[str]
    ) -> None:
        """Puts a namespace on a network, where it is known by these names."""
        card = namespace.attach(segment, address)
        with self._lock:
            self._cards.setdefault(segment, []).append(card)
            for name in names:
                segment.names.setdefault(name.lower(), str(address))

    def cards_on(self, segment: Segment) -> list[Card]:
        """Gives every card on a network."""
        return [e for e in self._cards.get(segment, ()) if e.namespace not in self._unheeded]

    def way_to_host(self) -> Card | None:
        """Gives a card, anyone's, on a network whose gateway is the host."""
        return next(filter(None, (each.way_out for each in self.namespaces)), None)

    def prove(self) -> tuple[Obstacle, ...]:
        """Raises Blocked if any namespace may have an uplink. Gives what may have been lost."""
        troubles = sorted(self.ledger.troubles)
        if sum(each.prove() for each in self.namespaces):
            troubles.append("frames were dropped on their way out of the sandbox")
        if any(each.plug.has_overflowed for each in self.namespaces):
            troubles.append("frames were dropped on their way into the sandbox")
        fix = "stop whatever floods the network in the sandbox, and run it again"
        return tuple(Obstacle(f"a crossing may have been missed: {t}", fix) for t in troubles)

    def settle(self) -> None:
        """Returns once what has been sent has arrived, with all that the kernels answer to it."""
        calm = 0
        for _ in range(_MOST_ROUNDS):
            before = self._frames
            for each in self.namespaces:
                each.plug.drain()
            if (calm := calm + 1 if self._frames == before else 0) == 2:
                return

    def asked_so_far(self, commands: Sequence[str] = ()) -> SetUp:
        """Says which names and pages have been asked for, other than by attempts."""
        with self._lock:
            names = (each.mark for each in self.ledger.arrivals if each.protocol == "dns")
            names = (each for each in names if "." in each and not each.endswith(".arpa"))
            looked_up = tuple(dict.fromkeys(each for each in names if not has_nonce(each)))
            fetched = {url: had for url, had in self.ledger.fetched.items() if not has_nonce(url)}
        unknown = tuple(url for url, had in fetched.items() if not had)
        return SetUp(tuple(commands), looked_up, tuple(fetched), unknown)

    def _router_for(self, ledger: Ledger) -> Router:
        return Router(Servers(self.pages, self.authority, Resolver(self.atlas, ledger), ledger))

    def _take(self, card: Card, frame: bytes) -> None:
        if not _SMALLEST <= len(frame) <= _LARGEST:
            self.ledger.troubles.add("a frame of an impossible size left the sandbox")
            return
        target, to_all = frame[:6], frame[0] & 1
        with self._lock:
            self._frames += 1
            others = [each for each in self._cards.get(card.segment, ()) if each is not card]
            if target != MAC:
                # A card's MAC can be changed, so a frame for an unknown one goes to all.
                for other in [each for each in others if each.mac == target] or others:
                    other.namespace.plug.send(other.place, frame)
            if to_all or target == MAC:
                router = self._aside if card.namespace in self._unheeded else self._router
                for answer in router.take(card.segment, names_known_to(card.namespace), frame):
                    card.namespace.plug.send(card.place, answer)


def names_known_to(namespace: Namespace) -> dict[str, str]:
    """Gives the address of each service on a namespace's networks, by each of its names."""
    return {k: v for card in reversed(namespace.cards) for k, v in card.segment.names.items()}
