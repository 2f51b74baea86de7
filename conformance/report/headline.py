"""What every format says at its verdict: what it means, what is left, and what to do next."""

from collections.abc import Sequence

from conformance.model.profiles import Profile, development_accepts, is_hardening
from conformance.model.promises import Status
from conformance.model.results import Check, Report, Run
from conformance.report import findings
from conformance.report.findings import Finding, Group
from conformance.report.tally import Outcome, outcome_of
from conformance.report.wording import counted, distinct, labels, some

CAN_STILL, NOT_MEASURED = "The agent can still", "Not measured"
NOT_A_PASS = "Something could not be measured, so this is not a pass."
#: Follows "`conformance fix`".
WHAT_FIX_DOES = "takes the same launch arguments, and measures a fix before it offers it."

_UNLISTED = "what the agent can still do is not listed in this report"


def meaning(report: Report, problems: Sequence[Finding]) -> str:
    """Says what a report's status means. The words are all ours, so they need no escaping."""
    if report.status == Status.BLOCKED:
        return NOT_A_PASS
    if report.status == Status.PASSED:
        return _of_a_pass(report)
    groups = findings.grouped(problems)
    host, hardening = (len(groups.get(group, ())) for group in (Group.HOST, Group.HARDENING))
    if host:
        rest = f", and {hardening:,} about hardening" if hardening else ""
        said = f"{counted(host, 'finding')} about what reaches the host{rest}."
    elif _only_hardening_fails(report):
        said = f"Only hardening failed, with {counted(hardening, 'finding')}."
    else:
        said = "The launch breaks a promise that its policy does not accept."
    return said + " Some of the launch could not be measured." * (Group.UNMEASURED in groups)


def _of_a_pass(report: Report) -> str:
    relaxed = any(_is_development(report, run) for run in report.runs)
    said = f"The launch meets its policy{' (the development profile)' * relaxed}"
    accepted = {c.promise for run in report.runs for c in _with_outcome(run, Outcome.ACCEPTED)}
    if not accepted:
        return f"{said}."
    return f"{said}, which accepts failures of {counted(len(accepted), 'promise')}."


def what_is_left(runs: Sequence[Run]) -> dict[str, list[str]]:
    """Gives the sentences that stand under a verdict, by their heading, with no empty list."""
    lists = {
        CAN_STILL: findings.remarks(runs, lambda run: run.can_still),
        NOT_MEASURED: findings.remarks(runs, lambda run: run.not_measured),
    }
    return {heading: texts for heading, texts in lists.items() if texts}


def unlisted(runs: Sequence[Run]) -> str:
    """Says which measured runs have no `can_still`, so that silence is not read as "nothing"."""
    named = zip(labels(runs), runs, strict=True)
    who = [label for label, run in named if run.checks and not run.can_still]
    if not who:
        return ""
    return f"{_UNLISTED.capitalize()}." if len(who) == len(runs) else f"{some(who)}: {_UNLISTED}."


def other_profile(report: Report) -> str:
    """Says what the development profile would accept, where only hardening fails. All our words."""
    if not _only_hardening_fails(report):
        return ""
    failures = [(run, c) for run in report.runs for c in _with_outcome(run, Outcome.FAILED)]
    left = [check for run, check in failures if not _would_accept(report, run, check)]
    if len(left) == len(failures):
        return ""
    said = 'If people work in this box, `profile = "development"` in the policy would accept'
    if not left:
        return f"{said} all of these failures."
    still = ", ".join(distinct(check.promise for check in left))
    return f"{said} only some of these failures: {still} would still fail."


def can_be_fixed(report: Report) -> bool:
    """Says whether `conformance fix` has something to work on. It cannot mend a wrapper."""
    return any(run.status == Status.FAILED and run.form != "wrapper" for run in report.runs)


def _only_hardening_fails(report: Report) -> bool:
    failed = [run for run in report.runs if run.status == Status.FAILED]
    each = [_with_outcome(run, Outcome.FAILED) for run in failed]
    return bool(each) and all(checks and all(map(is_hardening, checks)) for checks in each)


def _would_accept(report: Report, run: Run, check: Check) -> bool:
    required = report.provenance_of(run).policy.get("require")
    is_required = isinstance(required, list | tuple) and check.promise in required
    is_open = not is_required and not _is_development(report, run)
    return is_open and bool(development_accepts(check))


def _is_development(report: Report, run: Run) -> bool:
    return bool(report.provenance_of(run).policy.get("profile") == Profile.DEVELOPMENT)


def _with_outcome(run: Run, outcome: Outcome) -> list[Check]:
    return [check for check in run.checks if outcome_of(check) == outcome]
