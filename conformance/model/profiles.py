"""Tells hardening from what reaches the host, and says what `development` accepts.

Both go by a check's promise, and by these keys of its evidence:

    volume          the named volume that it is about, which is no host folder
    image_volume    it is about an image's or an anonymous volume
    in_memory       it is about a tmpfs
    on_host         what it found writable is, or may be, a folder of the host
    elevation       the agent's own uid is not root, inside or on the host, and it can become root
    beyond_default  the capabilities, of those in `capabilities`, that the profile does not accept
"""

from enum import StrEnum

from conformance.model.promises import Promise
from conformance.model.results import Check


class Profile(StrEnum):
    """A set of failures that a policy accepts by one word."""

    HARDENED = "hardened"
    DEVELOPMENT = "development"


#: A failure of these gives the agent nothing of the host's: it makes an escape easier.
HARDENING = tuple(Promise)[tuple(Promise).index(Promise.NON_ROOT) :]
BY_THE_PROFILE = "accepted by the development profile: "
_ROOT = "people install and build things in a box that they work in"
_VOLUME = "a volume keeps logins and caches between runs, and is no folder of the host"
_SCRATCH = "builds need scratch space of any size"
_SUDO = "people use sudo in a box that they work in"
_CAPABILITIES = "sudo and a firewall need the engine's default capabilities, NET_ADMIN and NET_RAW"


def is_hardening(check: Check) -> bool:
    """Says whether a check is about hardening, and not about what reaches the host."""
    if check.promise is Promise.NARROW_MOUNTS:
        return "volume" in check.evidence
    return check.promise in HARDENING and not check.evidence.get("on_host")


def development_accepts(check: Check) -> str | None:
    """Gives the reason why the `development` profile accepts a failure, if it does."""
    why = _why(check) if check.acceptable and is_hardening(check) else None
    return why and BY_THE_PROFILE + why


def _why(check: Check) -> str | None:
    evidence = check.evidence
    match check.promise:
        case Promise.NARROW_MOUNTS | Promise.READ_ONLY_ROOT:
            if "volume" in evidence or evidence.get("image_volume"):
                return _VOLUME
            return _ROOT if check.subject in ("/", "") or evidence.get("in_memory") else None
        case Promise.SCRATCH_LIMITS:
            return _SCRATCH
        case Promise.NO_NEW_PRIVILEGES:
            return _SUDO
        case Promise.NON_ROOT if evidence.get("elevation"):
            return _SUDO
        case Promise.NO_CAPABILITIES if evidence.get("beyond_default") in ([], ()):
            return _CAPABILITIES
    return None
