"""Composes and reads the few netlink messages that we need, so that no image needs `ip`."""

import os
import struct
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

Address = IPv4Address | IPv6Address

_ERROR, _DONE = 2, 3
_NEW_LINK, _DELETE_LINK, _GET_LINK, _NEW_ADDRESS, _NEW_ROUTE = 16, 17, 18, 20, 24
_REQUEST, _ACKNOWLEDGE, _DUMP, _CREATE_OR_REPLACE = 0x1, 0x4, 0x300, 0x500
_MAC, _NAME, _QUEUE, _INFO, _STATISTICS, _PEER_NAMESPACE = 1, 3, 13, 18, 23, 37
_LOOPBACK, _UP, _NO_DUPLICATE_CHECK = 772, 1, 2
_MAIN_TABLE, _BY_BOOT, _UNICAST = 254, 3, 1
_FAMILIES = {4: 2, 6: 10}
_HEAD, _LINK = struct.Struct("=IHHII"), struct.Struct("=BxHiII")
#: The most frames that a TAP holds for us.
_LONGEST_QUEUE = 32767
_BATCH_BEGIN, _BATCH_END, _NFTABLES, _DELETE_TABLE = 16, 17, 10, 2


class Link(NamedTuple):
    """One interface, as the kernel lists it."""

    number: int
    name: str
    #: loopback, tun, veth and so on. Empty for real hardware.
    kind: str
    #: Whether its other end, or the socket beneath it, is in another namespace.
    leaves: bool
    #: The frames that it dropped on their way out.
    dropped: int


def list_links() -> bytes:
    """Asks for every interface."""
    return _message(_GET_LINK, _DUMP, bytes(_LINK.size))


def delete_link(number: int) -> bytes:
    """Asks to delete an interface."""
    return _message(_DELETE_LINK, _ACKNOWLEDGE, _LINK.pack(0, 0, number, 0, 0))


def raise_link(number: int, mac: bytes = b"") -> bytes:
    """Asks to set an interface up. One that gets a MAC also gets the longest queue."""
    more = _attribute(_MAC, mac) + _attribute(_QUEUE, struct.pack("=I", _LONGEST_QUEUE))
    body = _LINK.pack(0, 0, number, _UP, _UP) + (more if mac else b"")
    return _message(_NEW_LINK, _ACKNOWLEDGE, body)


def add_address(number: int, address: Address, prefix: int) -> bytes:
    """Asks to give an interface an address."""
    head = struct.pack("=4BI", _FAMILIES[address.version], prefix, _NO_DUPLICATE_CHECK, 0, number)
    body = head + _attribute(2, address.packed)
    return _message(_NEW_ADDRESS, _ACKNOWLEDGE | _CREATE_OR_REPLACE, body)


def add_route(number: int, gateway: Address, target: Address | None = None) -> bytes:
    """Asks for a route by a gateway: to one address, or else the default one."""
    prefix = target.max_prefixlen if target else 0
    kind = (_MAIN_TABLE, _BY_BOOT, 0, _UNICAST)
    body = struct.pack("=8BI", _FAMILIES[gateway.version], prefix, 0, 0, *kind, 0)
    body += _attribute(5, gateway.packed) + _attribute(4, struct.pack("=I", number))
    body += _attribute(1, target.packed) if target else b""
    return _message(_NEW_ROUTE, _ACKNOWLEDGE | _CREATE_OR_REPLACE, body)


def flush_ruleset() -> bytes:
    """Asks netfilter for what `nft flush ruleset` does."""
    batch = struct.pack("!BBH", 0, 0, _NFTABLES)
    delete = _message(_NFTABLES << 8 | _DELETE_TABLE, _ACKNOWLEDGE, bytes(4))
    return _message(_BATCH_BEGIN, 0, batch) + delete + _message(_BATCH_END, 0, batch)


def read(reply: bytes) -> list[bytes]:
    """Gives the bodies of a reply's messages. Raises OSError if the kernel refused."""
    bodies = []
    while len(reply) >= _HEAD.size:
        length, kind, *_ = _HEAD.unpack_from(reply)
        body = reply[_HEAD.size : length]
        if kind == _ERROR and (errno := -struct.unpack_from("=i", body)[0]):
            raise OSError(errno, os.strerror(errno))
        bodies += [body] * (kind > _DONE)
        reply = reply[_aligned(max(length, _HEAD.size)) :]
    return bodies


def links_in(bodies: list[bytes]) -> Iterator[Link]:
    """Reads the answer to `list_links`."""
    for body in bodies:
        _, hardware, number, *_ = _LINK.unpack_from(body)
        parts = _attributes(body[_LINK.size :])
        kind = _text(_attributes(parts.get(_INFO, b"")).get(1, b""))
        yield Link(
            number=number,
            name=_text(parts[_NAME]),
            kind="loopback" if hardware == _LOOPBACK else kind,
            leaves=_PEER_NAMESPACE in parts,
            dropped=struct.unpack_from("=8Q", parts[_STATISTICS])[7],
        )


def _message(kind: int, flags: int, body: bytes) -> bytes:
    return _HEAD.pack(_HEAD.size + len(body), kind, flags | _REQUEST, 1, 0) + body


def _attribute(kind: int, value: bytes) -> bytes:
    return (struct.pack("=HH", 4 + len(value), kind) + value).ljust(_aligned(4 + len(value)), b"\0")


def _attributes(data: bytes) -> dict[int, bytes]:
    found = {}
    while len(data) >= 4:
        length, kind = struct.unpack_from("=HH", data)
        found[kind & 0x3FFF] = data[4:length]
        data = data[_aligned(max(length, 4)) :]
    return found


def _aligned(length: int) -> int:
    return (length + 3) & ~3


def _text(value: bytes) -> str:
    return value.rstrip(b"\0").decode(errors="replace")
