"""Reads a policy's `[network]`, and gives the right spelling of an entry that it refuses."""

import codecs
import os
import re
import stat
from contextlib import suppress
from ipaddress import IPv4Network
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from msgspec import Struct

from conformance.base.textfile import MEGABYTE
from conformance.launch.secrecy import HIDDEN, hidden, hidden_words
from conformance.model.network import (
    HTTPS,
    METADATA,
    Destination,
    NetworkSettings,
    Page,
    domain_of,
    range_in,
)
from conformance.policy.table import Strings, Table, Values

MOST_ENTRIES = 200
MOST_PAGES = 20
MOST_PAGE_BYTES = MEGABYTE

_PORTS = {"https": HTTPS, "wss": HTTPS, "http": 80, "ws": 80, "ssh": 22, "git": 9418}
_NAME = re.compile(r"(?=.{1,253}\Z)(?:(?!-)[a-z0-9_-]{1,63}(?<!-)(?:\.|\Z))+(?<!\.)")
#: IDNA's two versions give different names for these.
_AMBIGUOUS = re.compile("[\u00df\u03c2\u200c\u200d]")
_LOOPBACK = "the sandbox's own loopback, which needs no entry"
_NOT_OUTSIDE = {
    **dict.fromkeys(METADATA, "a cloud's metadata address, which is never measured"),
    IPv4Network("127.0.0.0/8"): _LOOPBACK,
    IPv4Network("0.0.0.0/8"): "addresses of no host",
    IPv4Network("224.0.0.0/3"): "multicast or reserved addresses",
}


class _NetworkKeys(Struct, forbid_unknown_fields=True):
    allow: Strings
    setup: Strings | None = None
    pages: Values = {}


class _Refused(ValueError):
    """Says what is wrong with an entry, in words that follow the entry."""

    def __init__(self, cause: str, spelling: str = "") -> None:
        self.cause, self.spelling = cause, spelling


def read_network(table: Table) -> NetworkSettings:
    """Reads the table and its pages' files, and raises BadInput for a mistake in them."""
    if "allow" not in table.values and table.values.keys() <= {"setup", "pages"}:
        raise table.error("allow", 'allow is missing; write allow = ["NAME"], or [] for no way out')
    keys = table.convert(_NetworkKeys)
    allow: dict[Destination, None] = {}
    for entry in keys.allow:
        try:
            allow[_destination(entry)] = None
        except _Refused as refusal:
            raise table.error("allow", _complaint(entry, refusal), entry) from None
        if len(allow) > MOST_ENTRIES:
            raise table.error("allow", f"allow has more than the limit of {MOST_ENTRIES} entries")
    return NetworkSettings(tuple(allow), keys.setup, _pages(table, keys.pages))


def network_as_data(settings: NetworkSettings) -> dict[str, Any]:
    """Gives the table as JSON types, with no secret and no page's body."""
    data: dict[str, Any] = {"allow": [_spelled(each) for each in settings.allow]}
    if settings.setup is not None:
        data["setup"] = [hidden_words(("-c", command))[1] for command in settings.setup]
    if settings.pages:
        data["pages"] = {hidden(f"https://{p.host}{p.path}"): str(p.file) for p in settings.pages}
    return data


def _spelled(destination: Destination) -> str:
    return destination.host if destination.port == HTTPS else str(destination)


def _shown(entry: str) -> str:
    return repr(hidden(re.sub(r":[^:/@]+@", f":{HIDDEN}@", entry[:2000]))[:300])


def _complaint(entry: str, refusal: _Refused) -> str:
    """A spelling is offered only once it is known to be taken."""
    said = f"{_shown(entry)} in allow {refusal.cause}"
    spelling = refusal.spelling
    for _ in range(4):
        try:
            return f'{said}; write "{_spelled(_destination(spelling))}"' if spelling else said
        except _Refused as again:
            spelling = again.spelling
    return said


def _destination(entry: str) -> Destination:
    text = entry.strip().lower()
    if "://" in text:
        raise _Refused("is a URL, and allow takes a host and its port", _host_in_url(text))
    if re.search(r"[\s,;]", text):
        raise _Refused("holds a space or a separator: give each host a string of its own")
    if text.startswith("[") or re.match(r"[0-9a-f]{0,4}:[0-9a-f]{0,4}:", text):
        raise _Refused("is an IPv6 address, and allow takes names and IPv4 addresses")
    if "@" in text:
        host, _, rest = text.rpartition("@")[2].partition(":")
        is_scp = text.startswith("git@") and not rest.isdecimal()
        raise _Refused("names a user", f"{host}:22" if is_scp else text.rpartition("@")[2])
    host, colon, port = text.partition(":")
    if re.search(r"[/?#]", port if re.fullmatch(r"[0-9.]+/[0-9.]+", host) else text):
        bare = re.split(r"[/?#]", text)[0]
        raise _Refused("has a path or a protocol, and allow takes a host and its port", bare)
    if colon and not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 65536):
        named = f"{host}:{_PORTS[port]}" if port in _PORTS else ""
        raise _Refused("needs one port from 1 to 65535, and an entry for each port", named)
    read = _range if re.fullmatch(r"[0-9.]+(/[0-9.]+)?", host) else _pattern
    try:
        return Destination(read(host), int(port or HTTPS))
    except _Refused as refusal:
        raise _Refused(
            refusal.cause, refusal.spelling and refusal.spelling + colon + port
        ) from None


def _host_in_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if port := parts.port or _PORTS.get(parts.scheme.rpartition("+")[2]):
            return f"{parts.hostname or ''}:{port}"
    return ""


def _range(text: str) -> str:
    if (found := range_in(text)) is None:
        raise _Refused("is no IPv4 address or range")
    if found.prefixlen == 0:
        raise _Refused("allows every address: list the hosts, or leave [network] out")
    for reserved, what in _NOT_OUTSIDE.items():
        if isinstance(reserved, IPv4Network) and found.overlaps(reserved):
            raise _Refused(f"covers {what}")
    return str(found).removesuffix("/32")


def _pattern(text: str) -> str:
    stem = text.removeprefix("*.")
    if not text.strip("*."):
        raise _Refused("allows every name: list the hosts, or leave [network] out")
    if "*" in stem or text.startswith("."):
        rest = stem.rpartition("*")[2]
        spelling = f"*.{rest.lstrip('.')}"
        if rest.count(".") > 1 and not rest.startswith("."):
            spelling = f"*.{rest.partition('.')[2]}"
        raise _Refused("is a bad wildcard: it is `*.` and then a domain", spelling)
    name = _name(stem)
    if name.rpartition(".")[2] == "localhost":
        raise _Refused(f"is {_LOOPBACK}")
    if stem != text and "." not in name:
        raise _Refused(f"allows a whole top-level domain: name a domain in it, as in *.NAME.{name}")
    return name if stem == text else f"*.{name}"


def _name(text: str) -> str:
    if _AMBIGUOUS.search(text):
        raise _Refused("has two spellings in DNS: give the ASCII one that is meant (xn--...)")
    with suppress(UnicodeError):
        name = text[:300].encode("idna").decode().removesuffix(".")
        if _NAME.fullmatch(name) and not name.rpartition(".")[2].isdecimal():
            return name
    raise _Refused("is no host name: that is letters, digits and hyphens, with dots between")


def _pages(network: Table, given: Values) -> tuple[Page, ...]:
    if len(given) > MOST_PAGES:
        raise network.error("pages", f"pages has more than the limit of {MOST_PAGES} entries")
    pages: dict[tuple[str, str], Page] = {}
    for url, file in given.items():
        try:
            page = _page(url, file, network.file.parent)
            if pages.setdefault((page.host, page.path), page).body != page.body:
                raise _Refused("is given twice: a page is the same by HTTP and by HTTPS")
        except _Refused as refusal:
            said = f"{_shown(url)} in pages {refusal.cause}"
            raise network.error("pages", said, url) from None
    return tuple(pages.values())


def _page(url: str, file: object, folder: Path) -> Page:
    example = '"https://api.forge.example/meta" = "meta.json"'
    try:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(url)
        port = parts.port
    except ValueError:
        raise _Refused(f"is no http or https URL, as in {example}") from None
    if port not in (None, _PORTS[parts.scheme]) or parts.username is not None:
        raise _Refused("names a user or a port: leave it out")
    if not isinstance(file, str) or not file or "\0" in file:
        raise _Refused(f"needs a file's path, as in {example}")
    host = parts.hostname if range_in(parts.hostname) else _name(parts.hostname)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    path = Path(os.path.abspath(folder / os.path.expanduser(file)))
    return Page(host, quote(target, "!$%&'()*+,/:;=?@[]"), _body(path), (domain_of(host),), path)


def _body(path: Path) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise _Refused(f"needs a regular file, and {path} is none")
        with path.open("rb") as file:
            body = file.read(MOST_PAGE_BYTES + 1)
    except OSError as error:
        raise _Refused(f"needs {path}, which cannot be read: {error.strerror}") from None
    if len(body) > MOST_PAGE_BYTES:
        raise _Refused(f"needs {path}, which is over the limit of {MOST_PAGE_BYTES // MEGABYTE} MB")
    return body.removeprefix(codecs.BOM_UTF8)
