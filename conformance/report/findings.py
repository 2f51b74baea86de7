"""Folds the checks that did not pass into one entry for each cause."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from conformance.model.promises import Status
from conformance.model.results import Check, Run
from conformance.report.tally import TOPICS, Outcome, Tally, outcome_of, topic_of
from conformance.report.wording import counted, distinct, labels, some

_FIXES_SHOWN = 4


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One cause, with the checks and the runs that share it, and its fixes."""

    outcome: Outcome
    #: The labels of the runs that share it.
    runs: list[str]
    reason: str
    fixes: list[str]
    #: Each check with its run's label. Empty where a whole run is blocked.
    labelled: Sequence[tuple[str, Check]] = ()
    attempt: str = ""
    cause: str = ""
    accepted: str = ""

    @property
    def checks(self) -> list[Check]:
        return [check for _, check in self.labelled]

    @property
    def topics(self) -> list[str]:
        named = set(map(topic_of, self.checks))
        return [topic for topic in TOPICS if topic in named]

    @property
    def title(self) -> str:
        return some(self.topics, 3) or "the run"

    @property
    def routes(self) -> list[str]:
        return distinct(check.route for check in self.checks)

    @property
    def subjects(self) -> list[str]:
        return distinct(check.subject for check in self.checks)

    @property
    def via(self) -> str:
        if not (routes := self.routes):
            return ""
        others = f" and {counted(len(routes) - 1, 'other route')}" if routes[1:] else ""
        return f"via {routes[0]}{others}"

    @property
    def details(self) -> list[tuple[str, str]]:
        rows = [("attempt", self.attempt), ("cause", self.cause)]
        rows += [("fix", fix) for fix in self.fixes]
        return [(label, text) for label, text in rows if text]


def problems(runs: Sequence[Run]) -> list[Finding]:
    """Lists what stands in the way of a pass: failed first, host access before hardening."""
    found = fold(_checks(runs, Outcome.FAILED, Outcome.BLOCKED)) + _of_whole_runs(runs)
    return sorted(found, key=_order)


def acceptances(runs: Sequence[Run]) -> list[Finding]:
    """Lists the accepted failures, with one finding for each promise and reason."""
    return fold(_checks(runs, Outcome.ACCEPTED))


def remarks(runs: Sequence[Run], texts_of: Callable[[Run], Iterable[str]]) -> list[str]:
    """Lists each of the runs' texts once, after the runs that it is about unless that is all."""
    named = zip(labels(runs), runs, strict=True)
    return _attributed(((label, text) for label, run in named for text in texts_of(run)), len(runs))


def _attributed(said: Iterable[tuple[str, str]], everyone: int) -> list[str]:
    about: defaultdict[str, list[str]] = defaultdict(list)
    for label, text in dict.fromkeys(said):
        if text:
            about[text].append(label)
    return [text if len(who) == everyone else f"{some(who)}: {text}" for text, who in about.items()]


def corrections(runs: Sequence[Run]) -> list[tuple[str, str]]:
    """Lists each corrected launch line, after the runs that it is for unless that is all."""
    about: defaultdict[str, list[str]] = defaultdict(list)
    for label, run in zip(labels(runs), runs, strict=True):
        if run.corrected:
            about[run.corrected].append(label)
    return [("" if len(who) == len(runs) else some(who), line) for line, who in about.items()]


def fold(labelled: Iterable[tuple[str, Check]]) -> list[Finding]:
    """Makes one finding for each cause, from checks that are paired with their run's label."""
    groups: defaultdict[tuple[str, ...], list[tuple[str, Check]]] = defaultdict(list)
    for label, check in labelled:
        groups[_key(check)].append((label, check))
    return sorted(map(_finding, groups.values()), key=_order)


def _checks(runs: Sequence[Run], *wanted: Outcome) -> Iterable[tuple[str, Check]]:
    for label, run in zip(labels(runs), runs, strict=True):
        yield from ((label, check) for check in run.checks if outcome_of(check) in wanted)


def _key(check: Check) -> tuple[str, ...]:
    outcome = outcome_of(check)
    if outcome == Outcome.ACCEPTED:
        return outcome, check.promise, check.accepted or ""
    # One mishap, such as a container that died, blocks many promises, and is still one cause.
    promise = "" if outcome == Outcome.BLOCKED else check.promise
    return outcome, promise, check.cause or check.reason


def _finding(group: list[tuple[str, Check]]) -> Finding:
    _, first = group[0]
    outcome, runs = outcome_of(first), distinct(label for label, _ in group)
    fixes = _attributed(((label, check.fix) for label, check in group), len(runs))
    return Finding(
        outcome=outcome,
        runs=runs,
        reason=first.reason,
        fixes=fixes[:_FIXES_SHOWN],
        labelled=group,
        attempt=first.attempt,
        cause="" if first.cause == first.reason else first.cause,
        accepted=(first.accepted or "") if outcome == Outcome.ACCEPTED else "",
    )


def _of_whole_runs(runs: Sequence[Run]) -> list[Finding]:
    """The reasons for a run's status that none of its checks gives."""
    groups: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for label, run in zip(labels(runs), runs, strict=True):
        if reason := unexplained(run):
            groups[reason, run.fix].append(label)
    return [
        Finding(outcome=Outcome.BLOCKED, runs=who, reason=reason, fixes=distinct([fix]))
        for (reason, fix), who in groups.items()
    ]


def unexplained(run: Run) -> str:
    """Says why a run did not pass, or was not measured in full, where no check says so."""
    if run.status == Status.PASSED:
        return ""
    open_ = [c for c in run.checks if outcome_of(c) in (Outcome.FAILED, Outcome.BLOCKED)]
    if not run.reason:
        return "" if open_ else f"the run is {run.status}, and its report does not say why"
    return "" if any(run.reason in (c.reason, c.cause) for c in open_) else run.reason


def summary(run: Run) -> str:
    """Counts a run's checks in words, and adds "incomplete" where the run stopped early."""
    return f"{Tally.of(run.checks)}{'; incomplete' if run.checks and unexplained(run) else ''}"


def _order(finding: Finding) -> tuple[int, int]:
    topics = finding.topics
    place = TOPICS.index(topics[0]) if topics else -1
    return list(Outcome).index(finding.outcome), place
