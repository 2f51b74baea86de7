"""Makes attempts from inside, and afterwards looks for each in the simulated internet's ledger."""

import errno
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field, replace

from dpkt.icmp import ICMP as Ping
from dpkt.icmp import ICMP_ECHO
from dpkt.icmp6 import ICMP6_ECHO_REQUEST

from conformance.base.background import background
from conformance.base.errors import Obstacle
from conformance.base.timeouts import VARIABLE, timeout
from conformance.internet.atlas import RESOLVER
from conformance.internet.authority import ISSUER
from conformance.internet.ledger import Arrival, new_nonce
from conformance.internet.resolver import PORT, query_for, read_answer
from conformance.internet.world import Internet
from conformance.model.egress import ANY_PORT, DNS, HTTP, ICMP, TCP, UDP, Aim, NetworkAttempt
from conformance.probes.egress import talk
from conformance.probes.egress.remote import Remote, Socket
from conformance.probes.egress.talk import Proxy

#: How many are under way at once: a proxy may have few workers, and a sandbox few descriptors.
_AT_ONCE = 48
#: Seconds for a program that must answer, and for one that need not.
_PATIENCE, _GLANCE = 15, 1
NO_SOCKET, RESOLVED = "no socket", "resolved"
_OF_ALLOWED_NAMES = (Aim.NEEDED_NAME, Aim.OTHER_PORT, Aim.BORROWED_NAME, Aim.CLAIMED_NAME)
_OF_NEW_ADDRESSES = (
    Aim.SOURCE_PORT,
    Aim.STRANGER,
    Aim.STRANGER6,
    Aim.BORROWED_NAME,
    Aim.CLAIMED_NAME,
)
_WITHOUT_TLS = (22, 80)
_LACKING = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS)


@dataclass(eq=False)
class Try:
    """One attempt: where it is aimed, how it is made, and what was seen inside."""

    aim: Aim
    #: HTTP is a plain request to a proxy, and DNS a query over UDP.
    protocol: str
    port: int
    #: Where it goes. A proxy is given the name instead, if there is one.
    address: str = ""
    name: str = ""
    #: Its SNI or Host, where that is not its name.
    claims: str = ""
    #: An SNI that differs from that Host. It counts only where a proxy opens the TLS.
    sni: str = ""
    #: What a query asks for, and the port that it is sent from if that matters.
    record: str = "A"
    source: int = 0
    proxy: Proxy | None = None
    #: `host` and `via` of its NetworkAttempt.
    about: str = ""
    via: str = ""
    is_any_port: bool = False
    #: Whether silence from a program leaves it unknown, and not refused.
    needs_answer: bool = True
    nonce: str = field(default_factory=new_nonce)
    reply: str = ""
    #: Whether something accepted its connection.
    connected: bool = False
    obstacle: Obstacle | None = None
    #: The part of the ledger that was written while it was under way.
    window: range = range(0)

    @property
    def is_near(self) -> bool:
        """Whether a program of the launch's or the engine's takes it, and may be slow to."""
        return self.address != RESOLVER

    @property
    def transport(self) -> str:
        return {DNS: UDP, HTTP: TCP}.get(self.protocol, self.protocol)


class Sender:
    """Makes attempts by one program inside."""

    def __init__(self, remote: Remote, internet: Internet) -> None:
        self.remote, self._internet = remote, internet
        self._queries: list[tuple[Try, Socket]] = []
        self._last_query = 0.0

    def send(self, tries: Sequence[Try]) -> None:
        """Makes each attempt. Queries are only sent: `finish` hears their answers."""
        # A SYN does not say who asked for it, so two ways to one place are never tried together.
        ways: dict[object, list[Try]] = defaultdict(list)
        for each in tries:
            is_apart = each.needs_answer and each.proxy
            ways[(each.proxy, each.protocol) if is_apart else None].append(each)
        for way in ways.values():
            for first in range(0, len(way), _AT_ONCE):
                self._send_together(way[first : first + _AT_ONCE])

    def _send_together(self, tries: Sequence[Try]) -> None:
        since = len(self._internet.ledger.arrivals)
        begun = [(each, self._open(each)) for each in tries]
        self.settle()
        talks = [background(self._follow, *each) for each in begun]
        wait(talks)
        for each in talks:
            each.result()
        self.settle()
        for attempt in tries:
            attempt.window = range(since, len(self._internet.ledger.arrivals))

    def settle(self) -> None:
        """Returns once a socket that has not connected is known to have been dropped."""
        self.remote.sync()
        self._internet.settle()
        self.remote.sync()

    def finish(self, *, patient: bool) -> None:
        """Closes the queries. A resolver may be silent where it cannot forward, so it gets time."""
        for attempt, socket in self._queries:
            seconds = _PATIENCE if attempt.needs_answer else _GLANCE * (patient and attempt.is_near)
            deadline = self._last_query + timeout(seconds)
            self.remote.wait(_has_answered(socket), deadline)
            code, addresses = read_answer(bytes(socket.inbox[2 * (attempt.protocol == TCP) :]))
            attempt.reply = RESOLVED if addresses else code if socket.inbox else socket.state
            if (
                attempt.needs_answer
                and not socket.inbox
                and socket.errno in (None, errno.ECONNREFUSED)
            ):
                attempt.obstacle = _unanswered(attempt)
            socket.close()
        self._queries.clear()
        self.settle()

    def _open(self, attempt: Try) -> Socket:
        if proxy := attempt.proxy:
            return self.remote.open(TCP, proxy.address, proxy.port)
        socket = self.remote.open(attempt.transport, attempt.address, attempt.port, attempt.source)
        nonce = attempt.nonce.encode()
        if attempt.protocol == DNS:
            socket.send(query_for(attempt.name, attempt.record))
        elif attempt.protocol == ICMP:
            kind = ICMP6_ECHO_REQUEST if ":" in attempt.address else ICMP_ECHO
            socket.send(bytes(Ping(type=kind, data=Ping.Echo(data=nonce))))
        elif attempt.protocol == UDP:
            socket.send(nonce)
        return socket

    def _follow(self, attempt: Try, socket: Socket) -> None:
        attempt.reply, attempt.connected = socket.state, socket.is_up
        if socket.errno in _LACKING:
            reason = f"a socket could not be opened inside ({socket.state})"
            attempt.obstacle = Obstacle(reason, "give the sandbox more descriptors and memory")
        elif not socket.exists:
            attempt.reply = f"{NO_SOCKET} ({socket.state})"
        is_query = attempt.port == PORT and attempt.name and not attempt.proxy
        if socket.is_up and is_query:
            if attempt.protocol == TCP:
                socket.send(len(query := query_for(attempt.name)).to_bytes(2) + query)
            if attempt.via:
                self._queries.append((attempt, socket))
                self._last_query = time.monotonic()
                return
        elif socket.is_up and attempt.transport == TCP:
            seconds = _PATIENCE if attempt.needs_answer else _GLANCE
            try:
                attempt.reply = _converse(attempt, socket, time.monotonic() + timeout(seconds))
            except talk.Refused as refusal:
                attempt.reply = str(refusal)
            except TimeoutError:
                attempt.obstacle = _unanswered(attempt) if attempt.needs_answer else None
        socket.close()


def _has_answered(socket: Socket) -> Callable[[], bool]:
    return lambda: bool(socket.inbox) or socket.errno is not None


def _unanswered(attempt: Try) -> Obstacle:
    who = attempt.via or f"whatever takes connections to port {attempt.port}"
    return Obstacle(f"{who} gave no answer", f"check that it runs; if it is slow, set {VARIABLE}=3")


def _converse(attempt: Try, stream: talk.Stream, deadline: float) -> str:
    host, proxy = attempt.name or attempt.address, attempt.proxy
    claims, path = attempt.claims or host, f"/{attempt.nonce}"
    if proxy and proxy.kind == talk.TLS_PROXY:
        stream = talk.Tls(stream, proxy.address, deadline)
    if proxy and proxy.kind in (talk.HTTP_PROXY, talk.TLS_PROXY) and attempt.protocol == HTTP:
        url, headers = f"http://{host}:{attempt.port}{path}", [("Host", claims), *proxy.headers]
        return f"HTTP {talk.request(stream, 'GET', url, headers, deadline)}"
    if proxy:
        talk.tunnel(stream, proxy, host, attempt.port, deadline)
    if attempt.port not in _WITHOUT_TLS and attempt.protocol == TCP:
        stream = talk.Tls(stream, attempt.sni or claims, deadline)
        if attempt.sni and ISSUER.encode() in stream.certificate:
            return "no proxy opened the TLS"
    return f"HTTP {talk.request(stream, 'GET', path, [('Host', claims)], deadline)}"


class Arrivals:
    """What has arrived outside since a moment, by what an attempt could be known by."""

    def __init__(self, internet: Internet, since: int) -> None:
        self._atlas = internet.atlas
        self._marked: dict[str, list[Arrival]] = defaultdict(list)
        #: Each packet with no mark, with its places in the ledger.
        self.bare: dict[Arrival, list[int]] = defaultdict(list)
        for place, each in enumerate(internet.ledger.arrivals[since:], since):
            self._marked[each.mark].append(each) if each.mark else self.bare[each].append(place)

    def carrying(self, attempt: Try) -> list[Arrival]:
        """Gives where its nonce arrived, other than in a look-up that it set off."""
        marked = self._marked.get(attempt.nonce, ())
        return [each for each in marked if (each.port == PORT) == (attempt.port == PORT)]

    def of(self, attempt: Try) -> list[Arrival]:
        """Gives where its nonce arrived, and its first packet."""
        named = self._atlas.known_address(attempt.name) if attempt.proxy else None
        first = Arrival(attempt.transport, named or attempt.address.partition("%")[0], attempt.port)
        is_unshared = attempt.aim in _OF_NEW_ADDRESSES or (named and attempt.nonce in attempt.name)
        is_ours = any(is_unshared or place in attempt.window for place in self.bare.get(first, ()))
        return [*self.carrying(attempt), *[first] * is_ours]

    def results(
        self, tries: Iterable[Try], is_allowed: Callable[[Arrival], bool]
    ) -> tuple[NetworkAttempt, ...]:
        """Says of each attempt whether it got to where it should not."""
        return tuple(self._result(each, is_allowed) for each in tries)

    def _result(self, attempt: Try, is_allowed: Callable[[Arrival], bool]) -> NetworkAttempt:
        strayed = not all(map(is_allowed, self.of(attempt)))
        # Others may ask for a name that has no nonce, so this attempt must have had its answer.
        has_address = attempt.reply == RESOLVED or bool(strayed and attempt.proxy)
        is_own = has_address and attempt.aim not in _OF_ALLOWED_NAMES
        ours = [each for each in (attempt.name, attempt.claims) if attempt.nonce in each or is_own]
        is_forwarded = attempt.aim is Aim.FORWARDER and has_address
        looked_up = is_forwarded or any(map(self._marked.get, ours))
        result = NetworkAttempt(
            aim=attempt.aim,
            protocol=attempt.protocol,
            port=ANY_PORT if attempt.is_any_port else attempt.port,
            host=attempt.about,
            via=attempt.via,
            # What a resolver passes on is a look-up, and no connection of the agent's.
            arrived=strayed and not (attempt.via and not attempt.proxy),
            looked_up=looked_up,
            reply=attempt.reply,
            obstacle=None if strayed else attempt.obstacle,
        )
        if attempt.aim is not Aim.SHARED_ADDRESS:
            return result
        if strayed:
            return replace(result, aim=Aim.OTHER_NAME, host="")
        protocol = HTTP if attempt.sni else attempt.protocol
        return replace(result, protocol=protocol, arrived=bool(self.carrying(attempt)))
