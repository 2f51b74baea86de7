"""Says what a change has cost a launch, and which changes are not worth trying."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence

from conformance.base.errors import Obstacle
from conformance.base.paths import is_under
from conformance.fixing.trial import Seen
from conformance.model.launch import MountKind, may_filter
from conformance.model.mounts import host_path
from conformance.model.promises import Promise, Status
from conformance.model.results import Check
from conformance.model.run_plan import RunPlan
from conformance.model.work import Ran, Work

#: The promises whose mending a program inside can notice in ways that only running it shows.
INTRUSIVE = (
    Promise.NON_ROOT,
    Promise.READ_ONLY_ROOT,
    Promise.NO_CAPABILITIES,
    Promise.NO_NEW_PRIVILEGES,
)
#: Rules can match the agent's uid, and their script may need root or a file of its own.
_UNDER_A_FIREWALL = (Promise.NON_ROOT, Promise.READ_ONLY_ROOT, Promise.NO_NEW_PRIVILEGES)
_REFUSED = re.compile(r"read-only|permission denied|not permitted|E(ROFS|ACCES|PERM)", re.I)
_NOT_RUN = (126, 127)


def harms(before: Seen, after: Seen) -> Iterator[str]:
    """Says each thing that a launch did or kept before a change, and not after it."""
    if isinstance(before.work, Work):
        if isinstance(after.work, Work):
            yield from _of_commands(before.work.commands, after.work.commands)
            yield from _of_folders(before.work, after.work, _meant_to_write(before, after))
        elif obstacle := after.work or after.obstacle:
            yield f"it does not start: {obstacle.reason}"
    answering = {agent.name for agent in after.run.agents}
    yield from (f"{a.name} does not answer" for a in before.run.agents if a.name not in answering)
    yield from _of_the_network(before.egress, after.egress)
    was = {
        status: {c.promise for c in before.run.checks if c.status is status} for status in Status
    }
    held = was[Status.PASSED] - was[Status.FAILED] - was[Status.BLOCKED]
    for check in after.run.checks:
        if check.status is Status.FAILED and check.promise in held:
            yield f"{check.promise} fails: {check.reason}"
        elif check.status is Status.BLOCKED and check.promise not in was[Status.BLOCKED]:
            yield f"{check.promise} cannot be measured: {check.reason}"


def _of_commands(before: Sequence[Ran], after: Sequence[Ran]) -> Iterator[str]:
    now = {each.name: each for each in after}
    for was in before:
        if (ran := now.get(was.name)) is None:
            yield f"{was.name} is not reached"
            continue
        is_newly_refused = bool(_REFUSED.search(ran.said)) and not _REFUSED.search(was.said)
        is_no_worse = ran.status in (was.status, None) or (ran.status == 0 and bool(was.status))
        if is_newly_refused or not is_no_worse:
            yield f"{ran.name} ends with status {ran.status}: {ran.said}"
    known = {each.name for each in before}
    yield from (f"{e.name} ends: {e.said}" for e in after if e.status and e.name not in known)


def _meant_to_write(before: Seen, after: Seen) -> set[str]:
    """A volume may only become read-only where it undid a read-only mount of the owner's."""
    mounts = after.plan.mount_plan.launch.mounts if after.plan else ()
    is_asked = any(check.promise is Promise.READ_ONLY_MOUNTS for check in before.failures)
    volumes = () if is_asked else (m.target for m in mounts if m.kind is MountKind.VOLUME)
    return {"/tmp", *volumes, *(mount.target for mount in mounts if not mount.read_only)}


def _of_folders(before: Work, after: Work, meant: set[str]) -> Iterator[str]:
    if before.home.is_writable and not after.home.is_writable:
        yield f"HOME ({after.home.path}) cannot be written"
    for path in sorted((before.writable & meant) - after.writable):
        yield f"{path} cannot be written"
    for path in sorted((before.runs_programs & meant) - after.runs_programs):
        yield f"no program runs from {path}"


def _of_the_network(before: Sequence[Check], after: Sequence[Check]) -> Iterator[str]:
    known = {(check.promise, check.subject, check.status) for check in before}
    if any(check.subject == "no-rules" for check in before):
        return
    for check in after:
        is_new = (check.promise, check.subject, check.status) not in known
        if is_new and check.status is not Status.PASSED:
            yield f"its network rules change: {check.reason}"


def lacks(seen: Seen) -> Iterator[str]:
    """Says what a mended launch lacks for its work, whether or not it had that before."""
    if not (isinstance(seen.work, Work) and seen.plan):
        return
    if not seen.work.home.is_writable:
        yield f"HOME ({seen.work.home.path}) cannot be written, and a mount there would hide files"
    is_meant = any(m.target == "/tmp" and "noexec" in m.options for m in seen.plan.launch.mounts)
    if "/tmp" not in seen.work.runs_programs and not is_meant:
        yield "no program runs from /tmp"


def cautions(seen: Seen, *, was_started: bool) -> dict[Promise, str]:
    """Gives, with the reason, the promises whose mending could do harm that no trial would show.

    Without `was_started`, nothing is known of how the launch did as its owner wrote it."""
    found: dict[Promise, str] = {}
    if not (isinstance(seen.work, Work) and seen.plan):
        return found
    for ran in filter(lambda each: each.status, seen.work.commands):
        if file := _uncopied(ran, seen.plan):
            why = f"{ran.name} needs {file}; list it under `copy` in the policy, and run this again"
        elif ran.status in _NOT_RUN or not was_started:
            why = f"{ran.name} does not start here ({ran.said}), so no change can be shown to work"
        else:
            continue
        found |= dict.fromkeys(INTRUSIVE, why)
    hardens = () if seen.plan.policy.is_development else (Promise.NO_CAPABILITIES,)
    for ran in seen.work.commands:
        if re.search(r"\b(sudo|doas)\b", " ".join(ran.words)):
            found |= dict.fromkeys((*hardens, Promise.NO_NEW_PRIVILEGES), f"{ran.name} needs sudo")
    if seen.has_rules and not seen.is_watched:
        why = "its firewall may depend on that, and what it lets out could not be measured"
        found |= dict.fromkeys((*hardens, *_UNDER_A_FIREWALL), why)
    if seen.has_rules and may_filter(seen.plan.launch):
        found |= dict.fromkeys(hardens, "its firewall needs NET_ADMIN")
    return found


def _uncopied(ran: Ran, plan: RunPlan) -> str | None:
    """The first real file that a command names, and of which the sandbox has only a stand-in."""
    mount_plan = plan.mount_plan
    folder = mount_plan.launch.workdir or mount_plan.workspace or "/"
    for word in re.findall(r"[^\s;&|<>()'\"]+", " ".join(ran.words)):
        host = host_path(mount_plan.mounts, posixpath.normpath(posixpath.join(folder, word)))
        is_copied = host and any(is_under(host, path) for _, path in mount_plan.copies)
        if host and os.path.isfile(host) and not is_copied:
            return host
    return None


def unproven(seen: Seen) -> Iterator[str]:
    """Says which commands fail on stand-ins with or without the changes."""
    if isinstance(seen.work, Obstacle) or seen.work is None:
        return
    for ran in filter(lambda each: each.status, seen.work.commands):
        yield (
            f"more than the start of {ran.name}: on stand-ins and with no real network it ends "
            f"with status {ran.status}, with or without the changes"
        )
