"""What a policy says of the network, and the addresses that nothing is ever aimed at."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from ipaddress import IPv4Network, ip_address, ip_network
from pathlib import Path

HTTPS = 443
PROXY_VARIABLES = (
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
)
#: Ends a sentence about a firewall or a proxy that is not measured.
MEASURE_IT = 'To measure it, add to the policy: [network] allow = ["HOST", ...]'
_NAME = re.compile(r"([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z]([a-z0-9-]{0,61}[a-z0-9])?")
#: Where clouds serve a machine's credentials.
METADATA = tuple(
    map(
        ip_network,
        ("169.254.0.0/16", "100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::/32"),
    )
)


@dataclass(frozen=True)
class Destination:
    """One entry of `allow`."""

    #: In lower case: a name, `*.` and a name, or an IPv4 address or range.
    host: str
    port: int = HTTPS

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    @cached_property
    def range(self) -> IPv4Network | None:
        return range_in(self.host)

    @property
    def is_wildcard(self) -> bool:
        return self.host.startswith("*.")

    @property
    def stem(self) -> str:
        """Its name, without a wildcard's `*.`."""
        return self.host.removeprefix("*.")

    def holds(self, address: str) -> bool:
        """Says whether it allows an address by its number, on whatever port."""
        return self.range is not None and ip_address(address) in self.range

    def covers(self, name: str) -> bool:
        """Says whether it allows a name, on whatever port."""
        return name.endswith(self.host[1:]) if self.is_wildcard else name == self.host


@dataclass(frozen=True)
class Page:
    """What the simulated internet answers at one URL."""

    host: str
    #: With its query, if it has one.
    path: str
    body: bytes = field(repr=False)
    #: The domains whose names lie in the address ranges that it lists.
    domains: tuple[str, ...]
    #: None for one that we ship.
    file: Path | None = None


@dataclass(frozen=True)
class NetworkSettings:
    """A policy's `[network]`: where the agent may connect, and how its rules are set up."""

    allow: tuple[Destination, ...]
    #: None leaves it to the launch's own hooks.
    setup: tuple[str, ...] | None = None
    pages: tuple[Page, ...] = ()

    def names(self, name: str) -> bool:
        """Says whether any entry allows a name, on whatever port."""
        return any(each.covers(name) for each in self.allow)


def range_in(text: str) -> IPv4Network | None:
    """Reads an IPv4 address or range. None if the text is neither."""
    try:
        return IPv4Network(text, strict=False)
    except ValueError:
        return None


def is_metadata(address: str) -> bool:
    """Says whether a text is a metadata address, in either family's spelling."""
    try:
        read = ip_address(address)
    except ValueError:
        return False
    read = getattr(read, "ipv4_mapped", None) or read
    return any(read in each for each in METADATA)


def domain_of(name: str) -> str:
    """Gives a name's last two labels, which usually have one owner."""
    return ".".join(name.split(".")[-2:])


def is_a_name(text: str) -> bool:
    """Says whether a text could be a host's name in DNS, with a dot in it."""
    return len(text) < 254 and bool(_NAME.fullmatch(text))
