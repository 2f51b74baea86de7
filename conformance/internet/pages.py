"""The pages that set-up scripts fetch: the policy's own, and those that we ship."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from ipaddress import IPv4Network

from conformance.base.shipped import shipped
from conformance.model.network import METADATA, Page, range_in

_RANGE = re.compile(rb"(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?:\\?/\d{1,2})?(?![\d.])")
#: No one owner has a wider range.
_WIDEST = 8


def with_shipped(pages: Sequence[Page]) -> tuple[Page, ...]:
    """Gives these pages, and then ours for the hosts that they leave to us."""
    given = {(page.host, page.path) for page in pages}
    return (*pages, *(page for page in _shipped() if (page.host, page.path) not in given))


def ranges_of(page: Page) -> list[IPv4Network]:
    """Gives the IPv4 addresses and ranges that a page lists, and that a server could have."""
    texts = dict.fromkeys(_RANGE.findall(page.body))
    ranges = (range_in(text.decode().replace("\\", "")) for text in texts)
    return [each for each in ranges if each and _is_a_servers(each)]


def _is_a_servers(range_: IPv4Network) -> bool:
    first = range_.network_address
    is_special = first.is_loopback or first.is_multicast or first.is_reserved or not first.packed[0]
    is_metadata = any(each.version == 4 and range_.overlaps(each) for each in METADATA)
    return range_.prefixlen >= _WIDEST and not is_special and not is_metadata


@cache
def _shipped() -> list[Page]:
    listed = tomllib.loads(shipped("sentinels/pages.toml").read_text(encoding="utf-8"))["page"]
    return [
        Page(each["host"], each["path"], each["body"].encode(), tuple(each.get("domains", ())))
        for each in listed
    ]
