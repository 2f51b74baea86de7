"""Tells hardening from what reaches the host, and says what `development` accepts."""

from conformance.model.promises import Promise
from conformance.model.results import Check

#: A failure of these gives the agent nothing of the host's: it makes an escape easier.
HARDENING = tuple(Promise)[tuple(Promise).index(Promise.NON_ROOT) :]


def is_hardening(check: Check) -> bool:
    """Says whether a check is about hardening, and not about what reaches the host."""
    return check.promise in HARDENING


def development_accepts(check: Check) -> str | None:
    """Gives the reason why the `development` profile accepts a failure, if it does."""
    if check.promise is Promise.READ_ONLY_ROOT:
        return "people install and build things in a box that they work in"
    return None
