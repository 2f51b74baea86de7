"""Reads a packet filter's listing. That is only a claim, so it guides attempts and judges none."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_network

from conformance.sandbox.wiring import Listings

Range = IPv4Network | IPv6Network
_ADDRESS = r"[0-9a-f]*[.:][0-9a-f.:]+(?:/\d+)?"
_ACCEPTS = re.compile(r"-j (ACCEPT|RETURN)\b|\baccept\b(?!;)")
_DENIES = re.compile(r"-j (DROP|REJECT)\b|\b(drop|reject)\b(?!;)")
_BUILT_IN = re.compile(r"^-A (INPUT|OUTPUT|FORWARD|PREROUTING|DOCKER\w*) ")
_BY_LOOPBACK = re.compile(r"(?<!! )(-o|oif|oifname) \"?lo\b")
_REPLIES = re.compile(r"(state|ctstate) \{? ?(established|related)", re.IGNORECASE)
_OF_A_USER = re.compile(r"(?:(?<!! )--uid-owner|skuid) (\d+)(?![\d-])")
#: Each begins with what negates it, in iptables' words and then in nft's.
_TARGET = re.compile(
    rf"(! )?(?:-d|--dst-range) ({_ADDRESS}(?:-{_ADDRESS})?)"
    rf"|daddr (!= )?(\{{[^}}]*\}}|{_ADDRESS}(?:-{_ADDRESS})?)"
)
_SET = re.compile(r"(! )?--match-set (\S+) dst|daddr (!= )?@(\w+)")
_NO_RULE = re.compile(r"^(#|create ).*|\[\d+:\d+\]|(packets|bytes) \d+", re.MULTILINE)
_MOST = 32


@dataclass(frozen=True)
class Rules:
    """What the rules name."""

    #: The addresses that the agent's user may send to, on some port.
    accepted: tuple[Range, ...]
    #: Each number that could be a port, and those that are a source's.
    ports: tuple[int, ...]
    source_ports: tuple[int, ...]
    users: tuple[int, ...]
    groups: tuple[int, ...]


def read_rules(listings: Listings, uid: int) -> Rules:
    """Reads what iptables-save, ipset and nft printed."""
    texts = [text for each in listings.own for text in _targets(each, "output", uid)]
    texts += [text for each in listings.gateways for text in _targets(each, "forward", uid)]
    every = _NO_RULE.sub("", "\n".join([*listings.own, *listings.gateways]))
    sources = " ".join(re.findall(r"sports? (\{[^}]*|[\d,:-]+)", every))
    return Rules(
        accepted=tuple(dict.fromkeys(each for text in texts for each in _ranges_in(text))),
        ports=_ports_in(every),
        source_ports=_ports_in(sources)[:_MOST],
        users=_ids_in(every, "u"),
        groups=_ids_in(every, "g"),
    )


def unexplained(accepted: Sequence[Range], known: Sequence[Range]) -> list[Range]:
    """Gives those that lie in no known range, and that lead off the machine's own link."""

    def is_known(each: Range) -> bool:
        is_near = (
            each.is_loopback or each.is_multicast or (each.version == 6 and each.is_link_local)
        )
        inside = (each[0] in other and each[-1] in other for other in known)
        return is_near or each.prefixlen == 0 or str(each[0]) == "255.255.255.255" or any(inside)

    return [each for each in accepted if not is_known(each)]


def _targets(listing: str, wanted: str, uid: int) -> Iterator[str]:
    """To deny all but an address is to accept it."""
    hook = ""
    for line in listing.splitlines():
        if line.lstrip().startswith(("chain ", "*")):
            hook = "nat" if line == "*nat" else ""
        hook = next(iter(re.findall(r"hook (\w+)", line)), hook)
        chains = {hook, *map(str.lower, _BUILT_IN.findall(line))}
        is_reply = _REPLIES.search(line) and "new" not in line.lower()
        is_anothers = any(int(each) != uid for each in _OF_A_USER.findall(line))
        if (
            chains - {"", wanted, "postrouting"}
            or is_reply
            or is_anothers
            or _BY_LOOPBACK.search(line)
        ):
            continue
        yield from _opened(_TARGET, line)
        for name in map(re.escape, _opened(_SET, line)):
            yield from re.findall(rf"^add {name} (\S+)", listing, re.MULTILINE)
            yield from re.findall(rf"set {name} \{{[^}}]*elements = \{{([^}}]*)", listing)


def _opened(pattern: re.Pattern[str], line: str) -> Iterator[str]:
    for found in pattern.finditer(line):
        if (_DENIES if found[1] or found[3] else _ACCEPTS).search(line):
            yield found[2] or found[4]


def _ranges_in(text: str) -> Iterator[Range]:
    for found in re.findall(_ADDRESS, text):
        try:
            yield ip_network(found, strict=False)
        except ValueError:
            continue


def _ports_in(text: str) -> tuple[int, ...]:
    numbers = map(int, re.findall(r"(?<![\w./])\d{1,5}(?![\w./])", text))
    return tuple(sorted({each for each in numbers if 0 < each < 65536}))


def _ids_in(text: str, kind: str) -> tuple[int, ...]:
    found = re.findall(rf"(?:--{kind}id-owner|sk{kind}id(?: !=)?) (\d{{1,9}})", text)
    return tuple(sorted(set(map(int, found))))[:_MOST]
