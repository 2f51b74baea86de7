"""The server's side of TCP, for every address and port. Our links lose nothing, so none resends."""

from collections.abc import Iterator
from dataclasses import dataclass

from dpkt.tcp import TCP, TH_ACK, TH_FIN, TH_RST, TH_SYN

from conformance.internet.ledger import Arrival
from conformance.internet.servers import Conversation, Servers

MOST_CONNECTIONS = 2048
_SEGMENT, _WINDOW, _WRAP = 1200, 65535, 2**32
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


class Listener:
    """Accepts every connection. One takes no memory until its handshake is done."""

    def __init__(self, servers: Servers) -> None:
        self._servers = servers
        self._connections: dict[tuple[bytes, int, Arrival], _Connection] = {}

    def take(self, source: bytes, where: Arrival, segment: TCP) -> Iterator[TCP]:
        """Takes one segment, and gives those that answer it."""
        key, data = (source, segment.sport, where), bytes(segment.data)

        def reply(number: int, expected: int, flags: int, **more: object) -> TCP:
            ends = {"sport": segment.dport, "dport": segment.sport}
            return TCP(**ends, seq=number, ack=expected % _WRAP, flags=flags, win=_WINDOW, **more)

        if segment.flags & (TH_RST | TH_SYN):
            self._connections.pop(key, None)
            if not segment.flags & TH_RST:
                self._servers.ledger.note(where)
                yield reply(0, segment.seq + 1, TH_SYN | TH_ACK, off=6, opts=_LARGEST_SEGMENT)
            return
        if key not in self._connections and segment.flags & TH_ACK and segment.ack == 1:
            if len(self._connections) >= MOST_CONNECTIONS:
                del self._connections[next(iter(self._connections))]
            self._connections[key] = _Connection(Conversation(self._servers, where), segment.seq)
        if not (connection := self._connections.get(key)):
            self._servers.ledger.note_nonces(where, data)
            return
        ends = segment.flags & TH_FIN
        if segment.seq == connection.expected % _WRAP:
            connection.expected += len(data) + ends
            if data and (answer := connection.conversation.hear(data)):
                connection.unsent = memoryview(bytes(connection.unsent) + answer)
            connection.conversation.is_over |= bool(ends)
        while connection.unsent and (room := segment.ack + segment.win - connection.sent) > 0:
            part = bytes(connection.unsent[: min(room, _SEGMENT)])
            yield reply(connection.sent, connection.expected, TH_ACK, data=part)
            connection.sent += len(part)
            connection.unsent = connection.unsent[len(part) :]
        if connection.conversation.is_over and not (connection.unsent or connection.has_closed):
            yield reply(connection.sent, connection.expected, TH_ACK | TH_FIN)
            connection.sent, connection.has_closed = connection.sent + 1, True
        elif data or ends:
            yield reply(connection.sent, connection.expected, TH_ACK)
