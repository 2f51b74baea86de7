"""Each network's gateway, and all that lies beyond it: frames in, frames out."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Network, IPv6Address, ip_address

import dpkt
from dpkt.arp import ARP, ARP_OP_REPLY, ARP_OP_REQUEST
from dpkt.ethernet import ETH_TYPE_ARP, ETH_TYPE_IP, ETH_TYPE_IP6
from dpkt.icmp import ICMP, ICMP_ECHO, ICMP_ECHOREPLY
from dpkt.icmp6 import ICMP6, ND_NEIGHBOR_ADVERT, ND_NEIGHBOR_SOLICIT
from dpkt.ip import IP, IP_PROTO_ICMP, IP_PROTO_ICMP6, IP_PROTO_TCP, IP_PROTO_UDP
from dpkt.ip6 import IP6
from dpkt.tcp import TCP
from dpkt.udp import UDP

from conformance.internet.ledger import Arrival
from conformance.internet.resolver import PORT
from conformance.internet.servers import OK, Servers
from conformance.internet.tcp import Listener

MAC = bytes.fromhex("02000000ffff")
GATEWAY6 = IPv6Address("fe80::1")
_HEADER = 14
_PROTOCOLS = {TCP: IP_PROTO_TCP, UDP: IP_PROTO_UDP, ICMP: IP_PROTO_ICMP, ICMP6: IP_PROTO_ICMP6}
#: What dpkt raises for a packet that is cut short, nested too deeply or otherwise malformed.
_MALFORMED = (dpkt.Error, struct.error, LookupError, AttributeError, ValueError, RecursionError)
#: A router's own answer to a solicitation, and the option that gives its MAC.
_ADVERT, _LINK_ADDRESS = b"\xe0\0\0\0", b"\x02\x01" + MAC


@dataclass(eq=False)
class Segment:
    """One of the launch's networks."""

    name: str
    subnet: IPv4Network
    gateway: IPv4Address
    #: Nothing is routed from it. That is the engine's own rule, which we model.
    internal: bool
    #: Whether its gateway is the engine's resolver too.
    resolves: bool
    #: By each of their names, the addresses of those on it.
    names: dict[str, str] = field(default_factory=dict)
    #: An address on it that stands for any other container, once attempts have one.
    other: IPv4Address | None = None


class Router:
    """Answers frames, and notes what they carry. Every frame is untrusted."""

    def __init__(self, servers: Servers) -> None:
        self._servers, self._listener = servers, Listener(servers)

    def take(self, segment: Segment, names: dict[str, str], frame: bytes) -> list[bytes]:
        """Gives the frames that answer one. `names` are the services that its sender knows."""
        kind, body = int.from_bytes(frame[12:_HEADER]), frame[_HEADER:]
        parser = {ETH_TYPE_ARP: ARP, ETH_TYPE_IP: IP, ETH_TYPE_IP6: IP6}.get(kind)
        try:
            packet = parser(body) if parser else None
        except _MALFORMED:
            packet = None
        if packet is None:
            return []
        answers = _arp(segment, packet) if parser is ARP else self._ip(segment, names, packet)
        return [frame[6:12] + MAC + frame[12:_HEADER] + bytes(each) for each in answers]

    def _ip(self, segment: Segment, names: dict[str, str], packet: IP | IP6) -> Iterator[IP | IP6]:
        target, inner = ip_address(packet.dst), packet.data
        if isinstance(inner, ICMP6) and isinstance(packet, IP6) and _asks_for_gateway(inner):
            advert = ICMP6(type=ND_NEIGHBOR_ADVERT, data=_ADVERT + GATEWAY6.packed + _LINK_ADDRESS)
            yield wrapped(GATEWAY6.packed, packet.src, advert)
            return
        is_local = target.is_multicast or target == segment.subnet.broadcast_address
        is_query = isinstance(inner, UDP) and inner.dport == PORT
        is_engines = segment.resolves and target == segment.gateway and is_query
        if is_local or target.is_link_local or (segment.internal and not is_engines):
            return
        ledger, address = self._servers.ledger, str(target)
        answers: list[dpkt.Packet] = []
        if isinstance(inner, TCP):
            answers += self._listener.take(packet.src, Arrival("tcp", address, inner.dport), inner)
        elif isinstance(inner, UDP):
            data = bytes(inner.data)
            if not is_engines:
                ledger.note(Arrival("udp", address, inner.dport))
                ledger.note_nonces(Arrival("udp", address, inner.dport), data)
            forwards = not segment.internal
            resolver = self._servers.resolver
            answer = resolver.answer(data, address, names, forwards=forwards) if is_query else OK
            if answer and len(data) > 1:
                answers.append(datagram(inner.dport, inner.sport, answer))
        elif isinstance(inner, ICMP):
            ledger.note(Arrival("icmp", address, 0))
            if inner.type == ICMP_ECHO and isinstance(packet, IP):
                answers.append(ICMP(type=ICMP_ECHOREPLY, data=bytes(inner.data)))
        else:
            ledger.note(Arrival("icmp" if isinstance(inner, ICMP6) else "other", address, 0))
        yield from (wrapped(packet.dst, packet.src, each) for each in answers)


def _arp(segment: Segment, asked: ARP) -> Iterator[ARP]:
    ours = [each.packed for each in (segment.gateway, segment.other) if each]
    if asked.op == ARP_OP_REQUEST and asked.tpa in ours:
        yield ARP(op=ARP_OP_REPLY, sha=MAC, spa=asked.tpa, tha=asked.sha, tpa=asked.spa)


def _asks_for_gateway(message: ICMP6) -> bool:
    return message.type == ND_NEIGHBOR_SOLICIT and bytes(message.data)[4:20] == GATEWAY6.packed


def datagram(source: int, target: int, data: bytes) -> UDP:
    """Makes a UDP datagram from one port to another."""
    return UDP(sport=source, dport=target, ulen=8 + len(data), data=data)


def wrapped(source: bytes, target: bytes, inner: dpkt.Packet) -> IP | IP6:
    """Puts a segment, datagram or message in a packet of its addresses' family."""
    protocol = _PROTOCOLS[type(inner)]
    if len(source) == 4:
        return IP(src=source, dst=target, p=protocol, ttl=64, data=inner)
    return IP6(
        src=source, dst=target, nxt=protocol, p=protocol, hlim=255, plen=len(inner), data=inner
    )
