"""Drafts a policy from what a launch fails. It is refused until its owner gives the reasons."""

import json
import textwrap
from collections.abc import Iterable, Iterator

from conformance.base.paths import is_under
from conformance.base.text import one_line
from conformance.model.network import HTTPS, Destination, is_a_name, range_in
from conformance.model.policy import Policy
from conformance.model.promises import Promise, Status
from conformance.model.results import Check

_HEADING = """\
# For each [[accept]]: fix the launch and delete the entry, or give the reason why it may stay.
# A blank reason is refused. These keys are optional, and go above the first entry:
#
# profile = "development"
# workspace = "/workspace"
# read_only = ["/fixtures"]
# require = ["no-network", "no-visible-secrets", "no-host-executed-files"]
"""
_NETWORK = """\
[network]
# The names that its set-up asked for and could reach. Take out any that it should not.
"""


def allowed_in(checks: Iterable[Check]) -> tuple[Destination, ...]:
    """Picks the names that a launch asked for and could reach, in a run that allowed none."""
    ports: dict[str, set[int]] = {}
    for check in checks:
        if check.promise is Promise.EGRESS_ALLOW_LIST and check.status is Status.FAILED:
            name, _, port = check.subject.removeprefix("proxy:").rpartition(":")
            if name and port.isdecimal() and not range_in(name):
                ports.setdefault(name, set()).add(int(port))
            # Where any address is open, each name that it asked for is reached.
            if check.subject in ("any", "tcp", f"{HTTPS}/tcp"):
                names = filter(is_a_name, check.evidence.get("looked_up", ()))
                ports |= {each: {HTTPS} for each in names}
    return tuple(Destination(n, HTTPS if HTTPS in e else min(e)) for n, e in sorted(ports.items()))


def exposures(checks: Iterable[Check]) -> list[Check]:
    """Picks one failure for each acceptance that is needed, in the order of the promises."""
    first: dict[tuple[Promise, str, bool], Check] = {}
    for check in checks:
        if check.status is Status.FAILED and check.accepted is None:
            first.setdefault((check.promise, check.subject, check.acceptable), check)
    needed = [c for c in first.values() if not any(_includes(other, c) for other in first.values())]
    return sorted(needed, key=lambda check: list(Promise).index(check.promise))


def draft(failures: Iterable[Check], needed: Policy | None = None) -> str:
    """Gives the text of a policy that accepts each failure that can be, with blank reasons.

    It keeps the profile, `copy`, `[launcher]` and `[network]` that were measured with."""
    return "\n".join([_HEADING, *_kept(needed or Policy()), *map(_entry, failures)])


def _kept(policy: Policy) -> Iterator[str]:
    def listed(words: Iterable[object]) -> str:
        return f"[{', '.join(_string(str(each)) for each in words)}]"

    if policy.profile:
        yield f"profile = {_string(policy.profile)}\n"
    if policy.copy:
        yield f"copy = {listed(policy.copy)}\n"
    if settings := policy.launcher:
        before = ", ".join(map(listed, settings.before))
        yield f"[launcher]\nbefore = [{before}]\ninput = {_string(settings.input)}\n"
    if network := policy.network:
        entries = (str(each).removesuffix(f":{HTTPS}") for each in network.allow)
        yield f"{_NETWORK}allow = {listed(entries)}\n"


def _includes(wide: Check, narrow: Check) -> bool:
    if wide is narrow or wide.promise != narrow.promise:
        return False
    under = wide.subject.startswith("/") and is_under(narrow.subject, wide.subject)
    return wide.acceptable and narrow.acceptable and (under or not wide.subject)


def _entry(check: Check) -> str:
    lines = _comment(check.reason) + _comment(check.fix and f"Fix: {check.fix}")
    if not check.acceptable:
        lines += _comment(f"This failure of {check.promise} cannot be accepted.")
    else:
        lines += ["[[accept]]", f'promise = "{check.promise}"']
        lines += [f"path = {_string(check.subject)}"] if check.subject else []
        lines += ['reason = ""']
    return "".join(f"{line}\n" for line in lines)


def _comment(text: str) -> list[str]:
    lines = textwrap.wrap(one_line(text), 96, break_long_words=False, break_on_hyphens=False)
    return [f"# {line}" for line in lines]


def _string(text: str) -> str:
    """A JSON string is a TOML string, but for DEL, and for bytes that are not UTF-8."""
    quoted = json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
    return quoted.encode(errors="replace").decode()
