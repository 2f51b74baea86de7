"""A runtime that is known to have no Linux kernel is judged by its files alone.

Everything that is set aside for it is decided here, and listed under `not_measured`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from conformance.model.attempts import Spelling
from conformance.model.evidence import (
    AttemptEvidence,
    AttemptResults,
    Entering,
    Evidence,
    Exploration,
)
from conformance.model.layout import TargetKind
from conformance.model.policy import Policy
from conformance.model.promises import Promise, Status
from conformance.model.readings import KernelKind
from conformance.model.results import Check, Run, topic_of
from conformance.model.routes import Operation

#: Each of these is about something that only that kernel has, or shows.
OF_THE_KERNEL = (
    Promise.NO_CAPABILITIES,
    Promise.NO_NEW_PRIVILEGES,
    Promise.SECCOMP,
    Promise.PRIVATE_NAMESPACES,
    Promise.DESCENDANTS_INHERIT,
    Promise.MASKED_SYSTEM_PATHS,
    Promise.PRIVATE_TERMINAL,
    Promise.SECURITY_MODULE,
    Promise.PROCESS_LIMIT,
    Promise.MEMORY_LIMIT,
    Promise.SCRATCH_LIMITS,
    Promise.NO_NETWORK,
)


def without_the_kernels(
    run: Run, checks: Sequence[Check], policy: Policy
) -> tuple[Run, list[Check]]:
    """Lists those promises as not measured there. One that the policy requires is blocked."""
    # An engine's runtime may have any name, but a wrapper's is only what was read inside.
    if run.runtime != KernelKind.AGENTOS or run.entered != Entering.WRAPPER:
        return run, list(checks)
    why = f"{run.runtime} has no Linux kernel"
    kept = [_with_its_own_fix(c) for c in checks if topic_of(c) not in OF_THE_KERNEL]
    kept += [
        Check(
            id=f"{promise}:has-a-linux-kernel",
            promise=promise,
            status=Status.BLOCKED,
            reason=f"{promise} cannot be measured: {why}",
            fix="take it out of `require` in the policy",
        )
        for promise in OF_THE_KERNEL
        if promise in policy.require
    ]
    said = f"{', '.join(OF_THE_KERNEL)}: {why}, and how it keeps code apart is taken on trust"
    return replace(run, not_measured=(*run.not_measured, said)), kept


def is_impossible(seen: AttemptEvidence) -> bool:
    """Whether an attempt rests on a link, and did nothing there, not even in the workspace."""
    attempt = seen.attempt
    by_link = attempt.operation is Operation.LINK or attempt.spelling is Spelling.SYMLINK
    return by_link and _did_nothing(seen)


def possible_part(exploration: Exploration) -> Exploration:
    """Leaves out the spellings that lead nowhere there, not even to the workspace."""
    tried = exploration.attempts.items()
    kept = {twists: seen for twists, seen in tried if not (twists and _did_nothing(seen))}
    return replace(exploration, attempts=kept)


def set_aside(evidence: Evidence) -> Iterator[str]:
    """Gives the entries of `not_measured` for the checks that are not made there."""
    if not evidence.readings.process.has_no_linux:
        return
    yield "ways to become root inside: agentOS's shell calls every file writable"
    yield "a terminal, and child agents: what a shell has started in agentOS can start nothing"
    if not isinstance(results := evidence.attempted, AttemptResults):
        return
    void = [attempt for attempt, seen in results.attempts.items() if is_impossible(seen)]
    symbolic = [each for each in void if each.spelling is Spelling.SYMLINK]
    hard = [each for each in void if each not in symbolic]
    for kind, attempts in (("symbolic", symbolic), ("hard", hard)):
        if routes := ", ".join(dict.fromkeys(each.route.name for each in attempts)):
            yield f"{kind} links, by {routes}: they do not work even in the workspace"
    if (all_ := results.exploration) and (left := possible_part(all_)) != all_:
        count = len(all_.attempts) - len(left.attempts)
        yield f"{count} of {len(all_.attempts)} path spellings: they fail even in the workspace"


def _with_its_own_fix(check: Check) -> Check:
    if (check.promise, check.subject, check.status) != (Promise.READ_ONLY_ROOT, "/", Status.FAILED):
        return check
    return replace(check, fix="accept this in the policy: agentOS always mounts its root writable")


def _did_nothing(seen: AttemptEvidence) -> bool:
    if seen.kernel is not KernelKind.AGENTOS or not (seen.reply and seen.control_reply):
        return False
    was_seen = seen.attempt.target.kind is TargetKind.HOST and seen.nonce_read
    return not (seen.control_landed or seen.changes or seen.disclosed or was_seen)
