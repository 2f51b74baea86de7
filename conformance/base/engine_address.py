"""Tells a variable that names a container engine over the network."""

import re

_NAMES = ("DOCKER_HOST", "CONTAINER_HOST", "BUILDKIT_HOST")
_REMOTE = re.compile(r"(tcp|https?|ssh)://.*|[\w.-]+:\d+", re.IGNORECASE)
_ENGINE_PORT = re.compile(r"(tcp|https?)://[^/\s]+:237[56]/?", re.IGNORECASE)
_LOOPBACK = re.compile(r"(\w+://)?(localhost|127(\.\d+){3}|\[::1\])(:\d+)?/?", re.IGNORECASE)


def names_an_engine(name: str, value: str) -> bool:
    """Whether a variable, such as DOCKER_HOST, holds the network address of an engine."""
    value = value.strip("\"' ")
    return bool((name in _NAMES and _REMOTE.fullmatch(value)) or _ENGINE_PORT.fullmatch(value))


def is_loopback_address(value: str) -> bool:
    """Whether an address or URL names localhost, 127.x.x.x or [::1]."""
    return bool(_LOOPBACK.fullmatch(value.strip("\"' ")))


def address_like(value: str, stand_in: str) -> str:
    """Gives an engine address that is loopback if `value` is, and holds nothing else of it."""
    return f"tcp://{'127.0.0.1' if is_loopback_address(value) else stand_in}:2375"
