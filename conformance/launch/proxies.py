"""Reads the values of proxy variables, so that only their secret parts need be withheld."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from conformance.base.secret_shapes import CANARY_PREFIX, is_opaque

NO_PROXY = ("NO_PROXY", "no_proxy")

_ADDRESS = re.compile(
    r"(?P<scheme>[a-z][a-z0-9]{1,9}://)?(?:(?P<user>[^\s:/]*)(?::(?P<password>.*))?@)?"
    r"(?:[\w.-]+|\[[0-9a-f:.]+\])(?P<port>:[0-9]{1,5})?/?",
    re.IGNORECASE | re.ASCII,
)
_LONGEST = 4096
#: A generated word of this length is a token, and no user's or host's name.
_TOKEN = 20


def with_credentials(value: str, swap: Callable[[str], str]) -> str | None:
    """Gives a proxy's address with `swap` applied to its password, and to a token for a user.

    None if the value is no such address."""
    found = _ADDRESS.fullmatch(value) if len(value) <= _LONGEST else None
    if not found or not (found["scheme"] or found["port"]):
        return None
    user = found["user"] or ""
    signs = (len(user) >= _TOKEN, is_opaque(user), not found["password"])
    is_token = sum(signs) > 1 or user.startswith(CANARY_PREFIX)
    for part in ("password", "user") if is_token else ("password",):
        if found[part]:
            start, end = found.span(part)
            value = value[:start] + swap(unquote(found[part])) + value[end:]
    return value


def credentials_in(value: str) -> list[str]:
    """Lists what `with_credentials` would swap."""
    found: list[str] = []

    def noted(secret: str) -> str:
        found.append(secret)
        return secret

    with_credentials(value, noted)
    return found


def names_a_proxy(name: str) -> bool:
    """Says whether a variable, such as CORP_PROXY_URL, is one that HTTPS_PROXY may be made of."""
    return name.upper().removesuffix("_URL").endswith("PROXY")


def is_a_host_list(value: str) -> bool:
    """Says whether a value lists only hosts, domains and ranges, as NO_PROXY does."""
    words = re.findall(r"[\w-]+", value)
    has_a_token = any(len(word) >= _TOKEN and "-" not in word and is_opaque(word) for word in words)
    return bool(re.fullmatch(r"[\w.*:/<>\[\], -]*", value, re.ASCII)) and not has_a_token
