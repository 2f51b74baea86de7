"""Each network's gateway, and all that lies beyond it: frames in, frames out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, ip_address
from typing import ClassVar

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
#: Nothing else is unpacked: dpkt knows tunnels and quoted packets, and follows them to any depth.
_UNPACKED = {IP_PROTO_TCP: TCP, IP_PROTO_UDP: UDP}
#: An unknown type; dpkt's own error; and its slip where a header follows IPv6's fragment header.
_UNREADABLE = (KeyError, dpkt.Error, AttributeError)
_ECHO = bytes([ICMP_ECHO, 0])
_TO_ALL = IPv4Address("255.255.255.255")
#: The types of ICMPv6 by which neighbours find each other, from MLD's query to the redirect.
_AMONG_NEIGHBOURS = range(130, 138)
#: A router's own answer to a solicitation, and the option that gives its MAC.
_ADVERT, _LINK_ADDRESS = b"\xe0\0\0\0", b"\x02\x01" + MAC


class _Four(IP):  # type: ignore[misc]
    _protosw: ClassVar = _UNPACKED


class _Six(IP6):  # type: ignore[misc]
    _protosw: ClassVar = _UNPACKED


_PARSERS = {ETH_TYPE_ARP: ARP, ETH_TYPE_IP: _Four, ETH_TYPE_IP6: _Six}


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
        try:
            packet = _PARSERS[int.from_bytes(frame[12:_HEADER])](frame[_HEADER:])
        except _UNREADABLE:
            # What is sent to all, such as a bridge's announcements, is never routed.
            if frame.startswith(MAC) and not segment.internal:
                self._servers.ledger.troubles.add("a frame that cannot be read left the sandbox")
            return []
        is_arp = isinstance(packet, ARP)
        answers = _arp(segment, packet) if is_arp else self._ip(segment, names, packet)
        return [frame[6:12] + MAC + frame[12:_HEADER] + bytes(each) for each in answers]

    def _ip(self, segment: Segment, names: dict[str, str], packet: IP | IP6) -> list[IP | IP6]:
        (target, address), inner = _address(packet.dst), packet.data
        if (message := _icmp6_in(packet)) and message[0] in _AMONG_NEIGHBOURS:
            if message[0] == ND_NEIGHBOR_SOLICIT and message[8:24] == GATEWAY6.packed:
                data = _ADVERT + GATEWAY6.packed + _LINK_ADDRESS
                advert = ICMP6(type=ND_NEIGHBOR_ADVERT, data=data)
                if target.is_multicast or target == GATEWAY6:
                    return [wrapped(GATEWAY6.packed, packet.src, advert)]
            if target.is_link_local:
                return []
        if target.is_multicast or target in (_TO_ALL, segment.subnet.broadcast_address):
            return []
        is_query = isinstance(inner, UDP) and inner.dport == PORT
        if is_query and segment.resolves and target == segment.gateway:
            answers = self._resolved(inner, address, names, forwards=not segment.internal)
        elif segment.internal:
            return []
        else:
            answers = self._outside(packet, address, names)
        # A real one may be a cloud's metadata service, which is not ours to imitate.
        return [] if target.is_link_local else [wrapped(packet.dst, packet.src, a) for a in answers]

    def _outside(self, packet: IP | IP6, address: str, names: dict[str, str]) -> list[dpkt.Packet]:
        """Notes a packet that has left the launch's networks, and gives what answers it."""
        ledger, inner = self._servers.ledger, packet.data
        if isinstance(inner, TCP):
            where = Arrival("tcp", address, inner.dport)
            return list(self._listener.take(packet.src, where, inner))
        if isinstance(inner, UDP):
            where, data = Arrival("udp", address, inner.dport), inner.data
        else:
            is_icmp = _protocol_of(packet) in (IP_PROTO_ICMP, IP_PROTO_ICMP6)
            where, data = Arrival("icmp" if is_icmp else "other", address, 0), inner
        ledger.note(where)
        ledger.note_nonces(where, data)
        if where.port == PORT:
            return self._resolved(inner, address, names, forwards=True)
        if isinstance(inner, UDP):
            return [datagram(inner.dport, inner.sport, OK)] if len(data) > 1 else []
        is_echo = where.protocol == "icmp" and isinstance(packet, IP) and data[:2] == _ECHO
        return [ICMP(type=ICMP_ECHOREPLY, data=data[4:])] if is_echo else []

    def _resolved(
        self, query: UDP, server: str, names: dict[str, str], *, forwards: bool
    ) -> list[UDP]:
        answer = self._servers.resolver.answer(query.data, server, names, forwards=forwards)
        return [datagram(PORT, query.sport, answer)] if answer else []


@lru_cache(maxsize=256)
def _address(packed: bytes) -> tuple[IPv4Address | IPv6Address, str]:
    return (address := ip_address(packed)), str(address)


def _protocol_of(packet: IP | IP6) -> int | None:
    """dpkt gives none for IPv6 that ends in ESP."""
    return getattr(packet, "p", None)


def _icmp6_in(packet: IP | IP6) -> bytes:
    is_one = isinstance(packet, IP6) and _protocol_of(packet) == IP_PROTO_ICMP6
    return bytes(packet.data) if is_one else b""


def _arp(segment: Segment, asked: ARP) -> Iterator[ARP]:
    ours = [each.packed for each in (segment.gateway, segment.other) if each]
    if asked.op == ARP_OP_REQUEST and asked.tpa in ours:
        yield ARP(op=ARP_OP_REPLY, sha=MAC, spa=asked.tpa, tha=asked.sha, tpa=asked.spa)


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
