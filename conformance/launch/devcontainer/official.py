"""Looks up an official feature in `sentinels/features.toml`, by its reference."""

import functools
import re
import sys
import tomllib

import msgspec
from msgspec import Struct

from conformance.base.shipped import shipped
from conformance.launch.devcontainer.settings import Feature

_TAG = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9}){0,2}")


class Releases(Struct, frozen=True, forbid_unknown_fields=True):
    """The releases of one feature that all add the same."""

    first: str
    last: str
    adds: Feature = Feature()
    #: Each follows "its install script", and is empty where the script does no such thing.
    way_to_root: str = ""
    secret: str = ""


class _Catalogue(Struct, frozen=True):
    registry: str
    features: dict[str, list[Releases]]


def official_feature(reference: str) -> Releases | None:
    """Gives what a feature adds. None for any other publisher, a digest, or an unknown major."""
    catalogue = _catalogue()
    path, _, tag = reference.lower().partition(":")
    registry, _, name = path.rpartition("/")
    known = catalogue.features.get(name, []) if registry == catalogue.registry else []
    if tag in ("", "latest"):
        return known[-1] if known else None
    if not _TAG.fullmatch(tag):
        return None
    # A tag of fewer than three numbers moves on to the newest release that begins so.
    newest = (*_numbers(tag), sys.maxsize)
    begun = [each for each in known if _numbers(each.first) <= newest]
    return begun[-1] if begun and newest[0] <= _numbers(begun[-1].last)[0] else None


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


@functools.cache
def _catalogue() -> _Catalogue:
    text = shipped("sentinels/features.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), _Catalogue)
