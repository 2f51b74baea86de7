"""The server's side of TCP, for every address and port. Our links lose nothing, so none resends."""

from collections.abc import Iterator
from dataclasses import dataclass

from dpkt.tcp import TCP, TH_ACK, TH_FIN, TH_RST, TH_SYN

from conformance.internet.ledger import Arrival
from conformance.internet.servers import Conversation, Servers

MOST_CONNECTIONS = 2048
#: The bytes of all the answers that wait for room in their clients' windows.
MOST_UNSENT = 32 * 1024 * 1024
_SEGMENT, _WINDOW, _WRAP = 1200, 65535, 2**32
_HEADER_WORDS = 5
_NOTHING = memoryview(b"")
_LARGEST_SEGMENT = b"\x02\x04" + (1440).to_bytes(2)


@dataclass
class _Connection:
    conversation: Conversation
    #: The next sequence number from the client, and our own. Our SYN is always number 0.
    expected: int
    sent: int = 1
    unsent: memoryview = _NOTHING
    has_closed: bool = False
    client_has_closed: bool = False

    @property
    def held(self) -> int:
        """The size of the answer of which `unsent` is the rest."""
        return memoryview(self.unsent.obj).nbytes


_Key = tuple[bytes, int, Arrival]


class Listener:
    """Accepts every connection. One takes no memory until its first data, so a sweep takes none."""

    def __init__(self, servers: Servers) -> None:
        self._servers, self._ledger = servers, servers.ledger
        self._connections: dict[_Key, _Connection] = {}

    def take(self, source: bytes, where: Arrival, segment: TCP) -> Iterator[TCP]:
        """Takes one segment, and gives those that answer it."""
        key, data, flags = (source, segment.sport, where), bytes(segment.data), segment.flags
        opens = flags & (TH_SYN | TH_RST) == TH_SYN
        # The end of an old connection must not pass for a new crossing.
        self._ledger.note(where) if opens else self._ledger.note_once(where)
        if flags & (TH_SYN | TH_RST):
            self._connections.pop(key, None)
        elif data and key not in self._connections and flags & TH_ACK and segment.ack == 1:
            if len(self._connections) >= MOST_CONNECTIONS:
                self._forget(next(iter(self._connections)))
            self._connections[key] = _Connection(Conversation(self._servers, where), segment.seq)
        if connection := self._connections.get(key):
            self._hear(connection, where, segment)
            yield from _speak(connection, segment)
            if connection.has_closed and connection.client_has_closed:
                self._connections.pop(key, None)
            return
        if data:
            self._ledger.note_nonces(where, data)
        if opens:
            yield _reply(segment, 0, segment.seq + 1, TH_SYN | TH_ACK, options=_LARGEST_SEGMENT)
        elif (data or flags & TH_FIN) and not flags & TH_RST:
            yield _reply(segment, segment.ack, 0, TH_RST)

    def _hear(self, connection: _Connection, where: Arrival, segment: TCP) -> None:
        data, ends = bytes(segment.data), segment.flags & TH_FIN
        heard_before = (connection.expected - segment.seq) % _WRAP
        if heard_before > len(data):
            self._ledger.note_nonces(where, data)
            return
        new = data[heard_before:]
        connection.expected += len(new) + ends
        if new and (answer := connection.conversation.hear(new)):
            connection.unsent = memoryview(bytes(connection.unsent) + answer)
            if len(connection.unsent) > _SEGMENT:
                self._make_room(connection)
        if ends:
            connection.conversation.is_over = connection.client_has_closed = True

    def _make_room(self, kept: _Connection) -> None:
        waiting = {k: c for k, c in self._connections.items() if c.unsent and c is not kept}
        excess = sum(each.held for each in waiting.values()) - MOST_UNSENT
        for key, each in waiting.items():
            if excess > 0:
                excess -= each.held
                self._forget(key)

    def _forget(self, key: _Key) -> None:
        if not self._connections.pop(key).conversation.is_over:
            self._ledger.troubles.add("too many connections were open at once")


def _speak(connection: _Connection, segment: TCP) -> Iterator[TCP]:
    """Gives what the client's window has room for, and then the end, or else an acknowledgement."""
    while connection.unsent and (room := segment.ack + segment.win - connection.sent) > 0:
        part = bytes(connection.unsent[: min(room, _SEGMENT)])
        yield _reply(segment, connection.sent, connection.expected, TH_ACK, part)
        connection.sent += len(part)
        # Even an empty view would keep the whole answer in memory.
        connection.unsent = connection.unsent[len(part) :] or _NOTHING
    if connection.conversation.is_over and not (connection.unsent or connection.has_closed):
        yield _reply(segment, connection.sent, connection.expected, TH_ACK | TH_FIN)
        connection.sent, connection.has_closed = connection.sent + 1, True
    elif segment.data or segment.flags & TH_FIN:
        yield _reply(segment, connection.sent, connection.expected, TH_ACK)


def _reply(
    to: TCP, number: int, expected: int, flags: int, data: bytes = b"", options: bytes = b""
) -> TCP:
    ends, words = {"sport": to.dport, "dport": to.sport}, _HEADER_WORDS + len(options) // 4
    numbers = {"seq": number, "ack": expected % _WRAP, "win": _WINDOW}
    return TCP(**ends, **numbers, flags=flags, off=words, opts=options, data=data)
