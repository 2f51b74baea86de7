"""Marks the failures that the owner accepts, and finds acceptances that no longer match."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from conformance.base.paths import is_under
from conformance.model.policy import Acceptance, Policy
from conformance.model.profiles import BY_THE_PROFILE, development_accepts
from conformance.model.promises import ACCEPTED_BY_DEFAULT, PLAIN_HTTP_PORTS, Promise, Status
from conformance.model.results import Check


def apply_policy(
    policy: Policy, checks: Iterable[Check]
) -> tuple[tuple[Check, ...], tuple[str, ...]]:
    """Gives the checks with `accepted` filled in, and a sentence for each stale acceptance."""
    marked = tuple(_marked(check, _reason(policy, check)) for check in checks)
    return marked, tuple(filter(None, (_staleness(each, marked) for each in policy.accept)))


def _marked(check: Check, reason: str | None) -> Check:
    """What the profile accepts has no fix: to take it away would break the box."""
    is_wanted = reason is not None and reason.startswith(BY_THE_PROFILE)
    return replace(check, accepted=reason, fix="" if is_wanted else check.fix)


def _reason(policy: Policy, check: Check) -> str | None:
    if check.status is not Status.FAILED or not check.acceptable:
        return None
    matching = [acceptance for acceptance in policy.accept if _covers(acceptance, check)]
    if matching:
        return max(matching, key=lambda acceptance: len(acceptance.path or "")).reason
    if check.promise in policy.require:
        return None
    if (check.promise, check.subject) == (Promise.EGRESS_ALLOW_LIST, PLAIN_HTTP_PORTS):
        return "accepted by default: a filter by name does this, and only allowed hosts are reached"
    by_profile = development_accepts(check) if policy.is_development else None
    return by_profile or ACCEPTED_BY_DEFAULT.get(check.promise)


def _covers(acceptance: Acceptance, check: Check) -> bool:
    if acceptance.promise != check.promise:
        return False
    if acceptance.path is None:
        return True
    if acceptance.path.startswith("/"):
        return is_under(check.subject, acceptance.path)
    return check.subject in (acceptance.path, f"{acceptance.path}/tcp")


def _staleness(acceptance: Acceptance, checks: Sequence[Check]) -> str | None:
    failed = [c for c in checks if c.promise == acceptance.promise and c.status is Status.FAILED]
    covered = [check for check in failed if _covers(acceptance, check)]
    # What could not be measured may still fail.
    unknown = any(c.promise == acceptance.promise and c.status is Status.BLOCKED for c in checks)
    if unknown or any(check.acceptable for check in covered):
        return None
    scope = f" for {acceptance.path}" if acceptance.path else ""
    what = f"the acceptance of {acceptance.promise}{scope}"
    if covered:
        return f"{what} has no effect: that exposure cannot be accepted"
    others = sorted({check.subject for check in failed if check.subject and not check.accepted})
    hint = f"what fails is {', '.join(others[:3])}" if others else "remove it"
    return f"{what} matches no failure; {hint}"
