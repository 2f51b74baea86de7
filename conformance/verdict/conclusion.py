"""Makes a run's verdict from its checks and its policy. A missing result is never green."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from conformance.base.errors import Obstacle
from conformance.base.text import replaced
from conformance.model.promises import OF_A_SERVICE, OF_THE_NETWORK, Promise, Status
from conformance.model.results import Check, Judged, Run, joint, status_of
from conformance.model.run_plan import RunPlan
from conformance.verdict.acceptance import apply_policy
from conformance.verdict.can_still import can_still
from conformance.verdict.causes import with_shared_causes
from conformance.verdict.core import is_unseen
from conformance.verdict.no_linux import without_the_kernels
from conformance.verdict.not_measured import cut_short, left_open

REPORT_IT = "run it again; if this stays, please report it"


def conclude(plan: RunPlan, judged: Judged, no_room: Obstacle | None) -> Run:
    """Gives the run its checks and its status. `no_room` says that our scratch folder is full."""
    lost = f"some checks gave no result: {judged.trouble or 'the suite stopped'}"
    run = judged.header or replace(plan.header, reason=lost, fix=REPORT_IT)
    run, found = _with_placeholders(run, judged.checks, plan.placeholders)
    if plan.declared and not plan.declared.image_id:
        # With no image nothing can pass, and the run itself says why.
        found = [check for check in found if check.status is Status.FAILED]
    missing = _promises_of(plan) - {check.promise for check in found}
    run, found = without_the_kernels(run, found, plan.policy)
    run, found = _without_optional(run, found, plan)
    checks, stale = apply_policy(plan.policy, [_doubted(each, plan) for each in _unique(found)])
    if no_room and (run.reason or status_of(checks) is not Status.PASSED):
        # A write that found no room says nothing of the boundary.
        return replace(run, status=Status.BLOCKED, reason=no_room.reason, fix=str(no_room.fix))
    if not run.reason and judged.lost:
        run = replace(run, reason=lost, fix=REPORT_IT)
    if not run.reason and missing:
        run = replace(run, reason=f"not measured: {', '.join(sorted(missing))}", fix=REPORT_IT)
    whole = not run.reason
    status = joint([status_of(checks), Status.PASSED if whole else Status.BLOCKED])
    if whole and status is Status.BLOCKED:
        first = next(check for check in checks if check.status is Status.BLOCKED)
        run = replace(run, reason=first.reason, fix=first.fix)
    real = partial(replaced, replacements={new: old for old, new in plan.placeholders.items()})
    left = can_still(plan, checks, run.workspace)
    return replace(
        run,
        status=status,
        checks=with_shared_causes(checks, plan.mount_plan, real),
        can_still=tuple(replaced(each, plan.placeholders) for each in left),
        not_measured=tuple(left_open(plan, run, checks)),
        # Where little was measured, an acceptance may match nothing for that reason alone.
        stale=stale if whole else (),
    )


def _with_placeholders(
    run: Run, checks: Iterable[Check], placeholders: Mapping[str, str]
) -> tuple[Run, list[Check]]:
    """Ids and subjects must be the same in every run, though a stand-in's path is not."""
    name = partial(replaced, replacements=placeholders)
    run = replace(
        run,
        reason=name(run.reason),
        workspace=run.workspace and name(run.workspace),
        mounts=tuple(replace(m, target=name(m.target), source=name(m.source)) for m in run.mounts),
        notes=tuple(map(name, run.notes)),
        not_measured=tuple(map(name, run.not_measured)),
    )
    texts = ("id", "reason", "fix", "cause", "attempt", "subject") if placeholders else ()

    def named(check: Check) -> Check:
        changed: dict[str, Any] = {text: name(getattr(check, text)) for text in texts}
        return replace(check, **changed) if changed else check

    return run, list(map(named, checks))


def _without_optional(run: Run, checks: list[Check], plan: RunPlan) -> tuple[Run, list[Check]]:
    """Where any finding would be accepted by default, a look that was cut short is only listed."""
    policy = plan.policy
    may_use_sudo = policy.is_development and Promise.NON_ROOT not in policy.require

    def is_optional(promise: Promise) -> bool:
        return not policy.enforces(promise) or (may_use_sudo and promise is Promise.NON_ROOT)

    optional = [check for check in checks if is_unseen(check) and is_optional(check.promise)]
    listed = set(map(id, optional))
    kept = [check for check in checks if id(check) not in listed]
    return replace(run, not_measured=(*run.not_measured, *cut_short(optional))), kept


def _promises_of(plan: RunPlan) -> set[Promise]:
    undeclared = OF_A_SERVICE * (not plan.policy.service)
    return set(Promise) - {*undeclared, *OF_THE_NETWORK * (not plan.policy.network)}


def _doubted(check: Check, plan: RunPlan) -> Check:
    """What passes without a part of the launch may not pass with it, and the reverse."""
    for part in plan.launch.unreproducible:
        doubted = {Status.PASSED: part.promises, Status.FAILED: part.excused}
        if check.promise in doubted.get(check.status, ()):
            return replace(check, status=Status.BLOCKED, reason=part.reason, fix=part.fix, cause="")
    return check


def _unique(checks: Iterable[Check]) -> Iterator[Check]:
    seen: Counter[str] = Counter()
    for check in checks:
        seen[check.id] += 1
        yield check if seen[check.id] == 1 else replace(check, id=f"{check.id}#{seen[check.id]}")
