"""What changed between two reports."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from conformance.model.promises import Status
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


_KINDS = {
    Outcome.FAILED: Kind.EXPOSED,
    Outcome.BLOCKED: Kind.UNMEASURED,
    Outcome.ACCEPTED: Kind.ACCEPTED,
}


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
        for kind, check in _of_checks(before, after):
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
            yield Kind.FIXED, _said(check, f"was: {old[id_].cause or old[id_].reason or was}")
        else:
            yield Kind.MEASURED, _said(check, "")
    gone = "the new report does not hold " + ("these checks" if after else "this run")
    searched = {id_.removesuffix(f":{check.subject}") for id_, check in new.items()}
    for id_, check in old.items():
        if id_ in new:
            continue
        # A search gives one check for each thing that it finds, and a bare one if it finds none.
        found_none = new.get(id_.removesuffix(f":{check.subject}"))
        if found_none and found_none.status == Status.PASSED and check.status == Status.FAILED:
            yield Kind.FIXED, _said(check, f"was: {check.cause or check.reason}")
        elif id_ not in searched:
            yield Kind.UNMEASURED, replace(_said(check, gone), status=Status.BLOCKED)


def _by_id(run: Run | None) -> dict[str, Check]:
    """Should an id be repeated, its gravest check stands."""
    gravity = {outcome: -place for place, outcome in enumerate(Outcome)}
    checks = sorted(run.checks if run else (), key=lambda check: gravity[outcome_of(check)])
    return {check.id: check for check in checks}


def _said(check: Check, reason: str) -> Check:
    return replace(check, reason=reason, cause="", attempt="", fix="")
