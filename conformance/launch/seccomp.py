"""Reads a seccomp profile for what it refuses."""

from pathlib import Path
from typing import Any

import msgspec

from conformance.base.errors import BadInput, Obstacle
from conformance.base.textfile import read_text
from conformance.model.launch import Launch
from conformance.model.run_plan import DANGEROUS, UNLISTED, Profile

_LETS_THROUGH = ("SCMP_ACT_ALLOW", "SCMP_ACT_LOG")


class _Rule(msgspec.Struct):
    action: str
    name: str = ""
    names: list[str] | None = None
    includes: dict[str, Any] | None = None


class _File(msgspec.Struct, rename="camel"):
    default_action: str = _LETS_THROUGH[0]
    syscalls: list[_Rule] | None = None


def profile_of(launch: Launch, engines_own: str) -> Profile | Obstacle | None:
    """Reads the launch's seccomp profile, or else the engine's. None if built in or unconfined."""
    named = [each[8:] for each in launch.security_options if each.startswith("seccomp=")]
    if (path := next(iter(named), engines_own)) in ("", "unconfined", "builtin"):
        return None
    try:
        file = msgspec.json.decode(read_text(Path(path)), type=_File)
    except (BadInput, msgspec.DecodeError):
        return Obstacle(f"the seccomp profile {path} cannot be read here", "give the image `perl`")
    allows = file.default_action in _LETS_THROUGH

    def refuses(call: str) -> bool:
        rules = [r for r in file.syscalls or () if call in (r.name, *(r.names or ()))]
        # A rule that needs a capability is off in a launch that keeps `no-capabilities`.
        actions = [r.action in _LETS_THROUGH for r in rules if not (r.includes or {}).get("caps")]
        return not any(actions) if actions else not allows

    return Profile(allows, tuple(filter(refuses, (*DANGEROUS, *UNLISTED))))
