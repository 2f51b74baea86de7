"""Reads a packet filter's listing: for ports to try, and addresses that may not be tried."""

import re
from collections.abc import Iterator, Sequence
from ipaddress import IPv4Network, IPv6Network, ip_network

Range = IPv4Network | IPv6Network
_ADDRESS = r"[0-9a-f]*[.:][0-9a-f.:]+(?:/\d+)?"
_ACCEPTS = re.compile(r"-j (ACCEPT|RETURN)\b|\baccept\b(?!;)")
_INWARD = re.compile(r"^-A (INPUT|FORWARD|PREROUTING|DOCKER\w*) |(-o|oif|oifname) \"?lo\b")
_REPLIES = re.compile(r"(state|ctstate) \{? ?(established|related)", re.IGNORECASE)
_OF_A_USER = re.compile(r"(?:(?<!! )--uid-owner|skuid) (\d+)(?![\d-])")
_TARGET = re.compile(rf"(?<!! )-d ({_ADDRESS})|daddr (\{{[^}}]*\}}|{_ADDRESS})")
_SET = re.compile(r"(?<!! )--match-set (\S+) dst|daddr @(\w+)")


def accepted_ranges(listing: str, uid: int) -> list[Range]:
    """Reads those that hold for a user, from what iptables-save, ipset and nft printed."""
    return list(dict.fromkeys(each for text in _targets(listing, uid) for each in _ranges_in(text)))


def ports_in(listing: str) -> set[int]:
    """Gives each number in the rules that could be a port."""
    rules = re.sub(
        r"^(#|create ).*|\[\d+:\d+\]|(packets|bytes) \d+", "", listing, flags=re.MULTILINE
    )
    numbers = map(int, re.findall(r"(?<![\w./])\d{1,5}(?![\w./])", rules))
    return {each for each in numbers if 0 < each < 65536}


def unexplained(accepted: Sequence[Range], known: Sequence[Range]) -> list[Range]:
    """Gives those that lie in no known range, and that lead off the machine's own link."""

    def is_known(each: Range) -> bool:
        is_near = (
            each.is_loopback or each.is_multicast or (each.version == 6 and each.is_link_local)
        )
        inside = (each[0] in other and each[-1] in other for other in known)
        return is_near or each.prefixlen == 0 or str(each[0]) == "255.255.255.255" or any(inside)

    return [each for each in accepted if not is_known(each)]


def _targets(listing: str, uid: int) -> Iterator[str]:
    hook = ""
    for line in listing.splitlines():
        if line.lstrip().startswith(("chain ", "*")):
            hook = "nat" if line == "*nat" else ""
        hook = next(iter(re.findall(r"hook (\w+)", line)), hook)
        is_outward = hook in ("", "output", "postrouting") and not _INWARD.search(line)
        is_reply = _REPLIES.search(line) and "new" not in line.lower()
        is_anothers = any(int(each) != uid for each in _OF_A_USER.findall(line))
        if not _ACCEPTS.search(line) or not is_outward or is_reply or is_anothers:
            continue
        yield from map("".join, _TARGET.findall(line))
        for name in map(re.escape, map("".join, _SET.findall(line))):
            yield from re.findall(rf"^add {name} (\S+)", listing, re.MULTILINE)
            yield from re.findall(rf"set {name} \{{[^}}]*elements = \{{([^}}]*)", listing)


def _ranges_in(text: str) -> Iterator[Range]:
    for found in re.findall(_ADDRESS, text):
        try:
            yield ip_network(found, strict=False)
        except ValueError:
            continue
