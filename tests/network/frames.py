"""A router with nothing attached, the frames that a sandbox could send it, and a client's TCP."""

import ssl
import struct
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address

import dpkt
from dpkt.tcp import TCP, TH_ACK, TH_FIN, TH_SYN

from conformance.internet.atlas import Atlas
from conformance.internet.ledger import Ledger
from conformance.internet.resolver import Resolver, query_for
from conformance.internet.router import MAC, Router, Segment
from conformance.internet.servers import Servers

OWN, GATEWAY = IPv4Address("172.31.200.2"), IPv4Address("172.31.200.1")
OWN6 = IPv6Address("2001:db8:1::2")
OUTSIDE, OUTSIDE6 = IPv4Address("203.0.113.9"), IPv6Address("2001:db8:ffff::9")
NONCE = "cf0123456789abcd"
ICMP, TCP_NUMBER, UDP, ICMP6 = 1, 6, 17, 58
HOP_BY_HOP, ROUTING, FRAGMENT, ESP, AH, OPTIONS = 0, 43, 44, 50, 51, 60
REQUEST = f"GET /{NONCE} HTTP/1.1\r\nHost: a.example\r\n\r\n".encode()


def network(*, internal=False, resolves=False):
    return Segment("own", IPv4Network("172.31.200.0/24"), GATEWAY, internal, resolves)


class Outside:
    def __init__(self, authority, pages=(), **traits):
        self.ledger, self.segment = Ledger(), network(**traits)
        resolver = Resolver(Atlas(pages, [], self.ledger), self.ledger)
        self._router = Router(Servers(pages, authority, resolver, self.ledger))

    def take(self, frame):
        return self._router.take(self.segment, {"proxy": "172.31.200.3"}, frame)

    @property
    def marks(self):
        return {each.mark for each in self.ledger.arrivals} - {""}


def ethernet(kind, body):
    return MAC + b"\x02\x42" + OWN.packed + kind.to_bytes(2) + body


def four(protocol, body, to=OUTSIDE, options=b"", fragment=0):
    size = 20 + len(options)
    head = struct.pack("!BxHxxHBBxx", 0x40 | size // 4, size + len(body), fragment, 64, protocol)
    return ethernet(0x0800, head + OWN.packed + to.packed + options + body)


def six(protocol, body, to=OUTSIDE6, through=()):
    """`through` are extension headers, each of the least size."""
    for header in reversed(through):
        protocol, body = header, bytes([protocol]) + bytes(7) + body
    head = struct.pack("!IHBB", 6 << 28, len(body), protocol, 64)
    return ethernet(0x86DD, head + OWN6.packed + to.packed + body)


def tcp(flags, data=b"", port=443, source=40000, seq=100, ack=0, window=65535):
    return struct.pack("!HHIIHH4x", source, port, seq, ack, 5 << 12 | flags, window) + data


def udp(port, data):
    return struct.pack("!HHHxx", 40000, port, 8 + len(data)) + data


def over_tcp(query):
    return len(query).to_bytes(2) + query


def tls_client(name, authority=None):
    """Gives a client, and the buffers that it reads and writes."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if authority:
        context.load_verify_locations(cadata=authority.certificate.decode())
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    return context.wrap_bio(incoming, outgoing, server_hostname=name), incoming, outgoing


def hello(name):
    """A ClientHello whose SNI is these bytes, whatever they are."""
    placeholder = ".".join("q" * 50 for _ in range(5))[: len(name) - 1] + "q"
    client, _, outgoing = tls_client(placeholder)
    with suppress(ssl.SSLWantReadError):
        client.do_handshake()
    return outgoing.read().replace(len(name).to_bytes(2) + placeholder.encode(), over_tcp(name))


class Client:
    """One connection, which never sends more than the window allows for."""

    def __init__(self, outside, port=443, source=40000, window=65535, first=100):
        self._outside, self._ends = outside, {"port": port, "source": source, "window": window}
        self._seq, self._ack, self.has_ended = first, 0, False
        self._exchange(TH_SYN)

    def send(self, data, *, reads=True):
        """Gives all that the server has to say."""
        heard = part = self._exchange(TH_ACK, data)
        while part and reads:
            heard += (part := self._exchange(TH_ACK))
        return heard

    def close(self):
        self._exchange(TH_ACK | TH_FIN)

    def _exchange(self, flags, data=b""):
        segment = tcp(flags, data, seq=self._seq % 2**32, ack=self._ack, **self._ends)
        self._seq += len(data) + bool(flags & (TH_SYN | TH_FIN))
        heard = b""
        for frame in self._outside.take(four(TCP_NUMBER, segment)):
            answer = dpkt.ethernet.Ethernet(frame).data.data
            assert isinstance(answer, TCP) and answer.seq == self._ack
            self._ack += len(answer.data) + bool(answer.flags & (TH_SYN | TH_FIN))
            self.has_ended |= bool(answer.flags & TH_FIN)
            heard += answer.data
        assert len(heard) <= self._ends["window"]
        return heard


QUERY = query_for(f"{NONCE}.example")
#: What a client may say on a connection, each with its port.
STREAMS = [
    (80, REQUEST),
    (80, b"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n"),
    (80, b"HEAD / HTTP/1.0\r\nContent-Length: 2\r\nUpgrade: h2c\r\n\r\nab"),
    (3128, b"CONNECT a.example:443 HTTP/1.1\r\nHost: a.example\r\n\r\n"),
    (53, over_tcp(QUERY) + over_tcp(query_for("9.113.0.203.in-addr.arpa")[:-3] + b"\x0c\0\1")),
    (443, hello(b"a.example")),
]
_ECHO = b"\x08\0\0\0\0\1\0\1" + NONCE.encode()
_INNER = [
    *((TCP_NUMBER, tcp(flags)) for flags in (TH_SYN, TH_ACK, TH_FIN | TH_ACK)),
    *((TCP_NUMBER, tcp(TH_ACK, data, port, ack=1)) for port, data in STREAMS),
    (UDP, udp(53, QUERY)),
    (UDP, udp(53, QUERY[:2] + b"\x28" + QUERY[3:])),
    (UDP, udp(123, NONCE.encode())),
    (ICMP, _ECHO),
    (ICMP, b"\x03\x03\0\0\0\0\0\0" + four(UDP, udp(53, QUERY))[14:]),
    (ICMP6, b"\x80" + _ECHO[1:]),
    (ICMP6, b"\x87" + bytes(7) + IPv6Address("fe80::1").packed),
    (4, four(TCP_NUMBER, tcp(TH_SYN))[14:]),
    (47, b"\0\0\x65\x58" + four(UDP, udp(53, QUERY))),
    (132, bytes(32)),
]
#: Well-formed frames of every kind, for the fuzzer to begin with.
FRAMES = [
    ethernet(0x0806, bytes(dpkt.arp.ARP(spa=OWN.packed, tpa=GATEWAY.packed))),
    four(UDP, udp(53, QUERY), to=GATEWAY),
    *(four(*each) for each in _INNER),
    *(four(*each, options=b"\x83\x07\x04" + OUTSIDE.packed + b"\0") for each in _INNER),
    *(four(*each, fragment=place) for each in _INNER for place in (0x2000, 0x0001)),
    *(six(*each) for each in _INNER),
    *(six(*each, through=(HOP_BY_HOP, ROUTING, FRAGMENT, AH, OPTIONS)) for each in _INNER),
]
