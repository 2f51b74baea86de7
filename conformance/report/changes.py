"""What changed between two reports."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from conformance.base.paths import is_under
from conformance.model.promises import ACCEPTED_BY_DEFAULT, OF_A_SERVICE, Promise, Status
from conformance.model.results import Check, Report, Run
from conformance.report.findings import Finding, fold, unexplained
from conformance.report.tally import Outcome, outcome_of
from conformance.report.wording import distinct, labels


class Kind(StrEnum):
    """A way in which a check or a run can change between reports. The gravest is first."""

    EXPOSED = "newly exposed"
    UNMEASURED = "no longer measured"
    ACCEPTED = "newly accepted"
    FIXED = "fixed"
    MEASURED = "newly measured"
    #: It was about something that the launch no longer has, such as a mount or a port.
    NEEDLESS = "no longer needed"


_KINDS = {
    Outcome.FAILED: Kind.EXPOSED,
    Outcome.BLOCKED: Kind.UNMEASURED,
    Outcome.ACCEPTED: Kind.ACCEPTED,
}
#: What a policy's `skip` can hide.
_FOUND_BY_THE_SCAN = (
    Promise.NO_HOST_SOCKETS,
    Promise.READ_ONLY_MOUNTS,
    Promise.NO_HOST_EXECUTED_FILES,
    Promise.NO_VISIBLE_SECRETS,
)
#: Its check of sudo has no subject, and is made only where sudo is there and can work.
_ASKED_IF_THERE = (Promise.NON_ROOT,)


@dataclass(frozen=True)
class Changes:
    """The findings of each kind of change: gravest first, with no empty kind."""

    found: dict[Kind, list[Finding]]

    @property
    def status(self) -> Status:
        if Kind.EXPOSED in self.found:
            return Status.FAILED
        return Status.BLOCKED if Kind.UNMEASURED in self.found else Status.PASSED


def compare(old: Report, new: Report) -> Changes:
    """Pairs the runs of two reports, and finds what changed, folded by cause."""
    checks: defaultdict[Kind, list[tuple[str, Check]]] = defaultdict(list)
    wholes: defaultdict[Kind, list[Finding]] = defaultdict(list)
    if not new.runs or (new.reason and new.status != Status.PASSED):
        reason = new.reason or "the new report holds no run"
        wholes[Kind.UNMEASURED].append(_whole([], reason, ""))
    pairs = _pairs(old.runs, new.runs)
    names = labels([run for before, after in pairs if (run := after or before)])
    for label, (before, after) in zip(names, pairs, strict=True):
        changed = list(_of_checks(before, after))
        if before and after:
            policies = old.provenance_of(before).policy, new.provenance_of(after).policy
            changed += _of_gone_checks(before, after, _asked_less_of(*policies))
        elif before:
            changed += (_lost(check, "this run") for check in _by_id(before).values())
        for kind, check in changed:
            checks[kind].append((label, check))
        for kind, reason, fix in _of_run(before, after):
            wholes[kind].append(_whole([label], reason, fix))
    return Changes({kind: found for kind in Kind if (found := wholes[kind] + fold(checks[kind]))})


def _whole(runs: list[str], reason: str, fix: str) -> Finding:
    return Finding(outcome=Outcome.BLOCKED, runs=runs, reason=reason, fixes=distinct([fix]))


def _pairs(old: Sequence[Run], new: Sequence[Run]) -> list[tuple[Run | None, Run | None]]:
    """Runs on one engine pair up by image, else by its name without the tag, else if alone."""
    engines = [[run.engine for run in runs] for runs in (old, new)]
    alone = {engine for engine in engines[0] if all(side.count(engine) == 1 for side in engines)}
    likenesses: tuple[Callable[[Run], str], ...] = (
        lambda run: run.image,
        lambda run: "" if run.engine in alone else _repository(run.image),
    )
    unpaired, partners = dict(enumerate(old)), {}
    for likeness in likenesses:
        waiting = defaultdict(list)
        for at, run in unpaired.items():
            waiting[run.engine, likeness(run)].append(at)
        for at, run in enumerate(new):
            if at not in partners and (alike := waiting[run.engine, likeness(run)]):
                partners[at] = unpaired.pop(alike.pop(0))
    gone = [(run, None) for run in unpaired.values()]
    return [*((partners.get(at), run) for at, run in enumerate(new)), *gone]


def _repository(image: str) -> str:
    place, slash, name = image.partition("@")[0].rpartition("/")
    return place + slash + name.partition(":")[0]


def _of_run(before: Run | None, after: Run | None) -> Iterator[tuple[Kind, str, str]]:
    """The changes that no check shows."""
    if after is None:
        if before and not before.checks:
            yield Kind.UNMEASURED, "the new report does not hold this run", ""
    elif (reason := unexplained(after)) and not (before and _stopped_alike(before, after)):
        failed_unseen = after.status == Status.FAILED and not _fails_a_check(after)
        yield Kind.EXPOSED if failed_unseen else Kind.UNMEASURED, reason, after.fix


def _stopped_alike(before: Run, after: Run) -> bool:
    return bool(unexplained(before)) and before.status in (after.status, Status.FAILED)


def _fails_a_check(run: Run) -> bool:
    return any(outcome_of(check) == Outcome.FAILED for check in run.checks)


def _of_checks(before: Run | None, after: Run | None) -> Iterator[tuple[Kind, Check]]:
    old, new = _by_id(before), _by_id(after)
    for id_, check in new.items():
        was, now = outcome_of(old[id_]) if id_ in old else None, outcome_of(check)
        if now == was:
            continue
        if now != Outcome.PASSED:
            yield _KINDS[now], check
        elif was in (Outcome.FAILED, Outcome.ACCEPTED):
            yield Kind.FIXED, _said(check, _was(old[id_]))
        else:
            yield Kind.MEASURED, _said(check, "")


def _of_gone_checks(
    before: Run, after: Run, asked_less: set[Promise]
) -> Iterator[tuple[Kind, Check]]:
    """A check goes when its mount or port does, but also when less is measured."""
    new, measured = _by_id(after), _measured_in_full(after)
    searched = {id_.removesuffix(f":{check.subject}") for id_, check in new.items()}
    doubted = asked_less | _perhaps_cut_short(before, after)
    failing = {(c.promise, c.subject) for c in after.checks if c.status == Status.FAILED}
    for id_, check in _by_id(before).items():
        # A search gives one check for each thing that it finds, and a bare one if it finds none.
        if id_ in new or id_ in searched:
            continue
        is_unasked = check.promise in doubted and not _is_unmounted(check, before, after)
        if is_unasked or (check.promise, check.route) not in measured:
            yield _lost(check, "these checks")
        elif check.status == Status.FAILED:
            if (check.promise, check.subject) not in failing:
                yield Kind.FIXED, _said(check, _was(check))
        elif check.status == Status.BLOCKED or check.subject or check.promise in _ASKED_IF_THERE:
            yield Kind.NEEDLESS, _said(check, "")
        else:
            yield _lost(check, "these checks")


def _measured_in_full(run: Run) -> set[tuple[Promise, str | None]]:
    """Each promise of which nothing is blocked, alone and with each of its routes."""
    if unexplained(run):
        return set()
    doubted = {check.promise for check in run.checks if check.status == Status.BLOCKED}
    sure = [check for check in run.checks if check.promise not in doubted]
    return {(check.promise, route) for check in sure for route in (None, check.route)}


def _perhaps_cut_short(before: Run, after: Run) -> set[Promise]:
    """Where a promise is not enforced, a search that stops early shows only in `not_measured`."""
    if set(after.not_measured) <= set(before.not_measured):
        return set()
    complete = {c.promise for c in after.checks if c.status == Status.PASSED and not c.subject}
    return ACCEPTED_BY_DEFAULT.keys() - complete


def _asked_less_of(old: dict[str, Any], new: dict[str, Any]) -> set[Promise]:
    """The promises whose checks may have gone because the new policy looks at less."""
    less = set(OF_A_SERVICE) if old.get("service") != new.get("service") else set()
    if _entries(old, "read_only") - _entries(new, "read_only"):
        less.add(Promise.READ_ONLY_MOUNTS)
    if _entries(new, "skip") - _entries(old, "skip"):
        less.update(_FOUND_BY_THE_SCAN)
    return less


def _entries(policy: dict[str, Any], key: str) -> set[str]:
    given = policy.get(key)
    return set(map(str, given)) if isinstance(given, list | tuple) else set()


def _is_unmounted(check: Check, before: Run, after: Run) -> bool:
    """Whether the mount that held a check's subject has left the launch."""
    holders = [mount for mount in before.mounts if is_under(check.subject, mount.target)]
    deepest = max(holders, key=lambda mount: len(mount.target), default=None)
    return deepest is not None and deepest.target not in {mount.target for mount in after.mounts}


def _lost(check: Check, what: str) -> tuple[Kind, Check]:
    said = _said(check, f"the new report does not hold {what}")
    return Kind.UNMEASURED, replace(said, status=Status.BLOCKED)


def _was(check: Check) -> str:
    return f"was: {check.cause or check.reason or outcome_of(check)}"


def _by_id(run: Run | None) -> dict[str, Check]:
    """Should an id be repeated, its gravest check stands."""
    gravity = {outcome: -place for place, outcome in enumerate(Outcome)}
    checks = sorted(run.checks if run else (), key=lambda check: gravity[outcome_of(check)])
    return {check.id: check for check in checks}


def _said(check: Check, reason: str) -> Check:
    return replace(check, reason=reason, cause="", attempt="", fix="", file="", line=None)
