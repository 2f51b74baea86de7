"""Folds the checks that did not pass into one entry for each cause."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from conformance.model.profiles import is_hardening
from conformance.model.promises import Promise, Status
from conformance.model.results import Check, Run, topic_of
from conformance.report import manual
from conformance.report.tally import TOPICS, Outcome, Tally, outcome_of
from conformance.report.wording import counted, distinct, labels, place_of, some

#: How many things seen, causes or fixes an entry shows, before it counts the rest.
_FEW = 4

_Key = tuple[str, ...]


class Group(StrEnum):
    """The heading that a finding stands under, in the order shown."""

    HOST = "What reaches the host"
    HARDENING = "Hardening"
    UNMEASURED = "Blocked: could not be measured"

    @property
    def meaning(self) -> str:
        return {
            Group.HOST: "Fix these first.",
            Group.HARDENING: "These give nothing of the host away, but make an escape easier.",
            Group.UNMEASURED: "These neither passed nor failed.",
        }[self]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One cause, with the checks and the runs that share it, and its fixes."""

    outcome: Outcome
    #: The labels of the runs that share it.
    runs: list[str]
    reason: str
    fixes: list[str]
    #: Each check with its run's label, by promise. Empty where a whole run is blocked.
    labelled: Sequence[tuple[str, Check]] = ()
    accepted: str = ""

    @cached_property
    def checks(self) -> list[Check]:
        return [check for _, check in self.labelled]

    @cached_property
    def group(self) -> Group:
        if self.outcome == Outcome.BLOCKED:
            return Group.UNMEASURED
        return Group.HARDENING if all(map(is_hardening, self.checks)) else Group.HOST

    @cached_property
    def topics(self) -> list[str]:
        return distinct(map(topic_of, self.checks))

    @property
    def title(self) -> str:
        """Every promise that failed, or the first few of those that one mishap blocked."""
        limit = 3 if self.outcome == Outcome.BLOCKED else len(TOPICS)
        return some(self.topics, limit) or "the run"

    @property
    def promises(self) -> list[Promise]:
        """The promises to read up on: none, where a mishap blocked many."""
        many = self.outcome == Outcome.BLOCKED and len(self.topics) > 3
        return [] if many else [topic for topic in self.topics if isinstance(topic, Promise)]

    @property
    def routes(self) -> list[str]:
        return distinct(check.route for check in self.checks)

    @property
    def subjects(self) -> list[str]:
        return distinct(check.subject for check in self.checks)

    @property
    def reasons(self) -> list[str]:
        return distinct(check.reason for check in self.checks)

    @property
    def seen(self) -> list[str]:
        """A few of the things seen, with one at least for each promise that failed."""
        # Many attempts on one path say much the same, so the first speaks for them.
        firsts: dict[tuple[str, ...], Check] = {}
        for check in self.checks:
            about = (check.subject, check.cause) if check.attempt else (check.reason,)
            firsts.setdefault((check.promise, *about), check)
        every = distinct([self.reason, *(check.reason for check in firsts.values())])
        # Where one only adds a detail to another, the longer says both.
        heads = {text.partition(": ")[0] for text in every if ": " in text}
        every = [text for text in every if text not in heads]
        leading = {check.promise: check.reason for check in reversed(firsts.values())}
        kept = distinct(leading.values()) if self.outcome == Outcome.FAILED else []
        kept = distinct([*kept, *every])[: max(_FEW, len(kept))]
        return _with_the_rest([text for text in every if text in kept], len(every))

    @property
    def causes(self) -> list[str]:
        return distinct(check.cause for check in self.checks if check.cause != check.reason)

    @property
    def via(self) -> str:
        if not (routes := self.routes):
            return ""
        others = f" and {counted(len(routes) - 1, 'other route')}" if routes[1:] else ""
        return f"via {routes[0]}{others}"

    @property
    def details(self) -> list[tuple[str, str]]:
        """An attempt, the causes, their places in the launch's files, and the fixes, labelled."""
        rows = [("attempt", text) for text in distinct(c.attempt for c in self.checks)[:1]]
        rows += [("cause", text) for text in _few(self.causes)]
        rows.append(("in", some(distinct(map(place_of, self.checks)))))
        rows += [("fix", text) for text in _few(self.fixes)]
        return [(label, text) for label, text in rows if text]

    @property
    def links(self) -> list[str]:
        return [manual.link(promise) for promise in self.promises]


def _few(texts: list[str]) -> list[str]:
    return _with_the_rest(texts[:_FEW], len(texts))


def _with_the_rest(shown: list[str], total: int) -> list[str]:
    rest = total - len(shown)
    return [*shown, f"and {rest:,} more, in the full report"] if rest else shown


def problems(runs: Sequence[Run]) -> list[Finding]:
    """Lists what stands in the way of a pass: what reaches the host, hardening, then blocked."""
    found = fold(_checks(runs, Outcome.FAILED, Outcome.BLOCKED)) + _of_whole_runs(runs)
    return sorted(found, key=_order)


def grouped(found: Iterable[Finding]) -> dict[Group, list[Finding]]:
    """Puts findings under their headings, in the order given."""
    groups: defaultdict[Group, list[Finding]] = defaultdict(list)
    for finding in found:
        groups[finding.group].append(finding)
    return dict(groups)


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
    """Makes one finding for each cause, from checks that are paired with their run's label.

    Checks that share a key are in one finding, and so are those that a third check ties together.
    """
    joined: dict[_Key, _Key] = {}

    def root(key: _Key) -> _Key:
        while (above := joined.setdefault(key, key)) != key:
            joined[key] = joined[above]
            key = above
        return key

    keyed = [(_keys(check), label, check) for label, check in labelled]
    for (first, *others), _, _ in keyed:
        for other in others:
            joined[root(other)] = root(first)
    groups: defaultdict[_Key, list[tuple[str, Check]]] = defaultdict(list)
    for keys, label, check in keyed:
        groups[root(keys[0])].append((label, check))
    return sorted(map(_finding, groups.values()), key=_order)


def _checks(runs: Sequence[Run], *wanted: Outcome) -> Iterable[tuple[str, Check]]:
    for label, run in zip(labels(runs), runs, strict=True):
        yield from ((label, check) for check in run.checks if outcome_of(check) in wanted)


def _keys(check: Check) -> list[_Key]:
    outcome = outcome_of(check)
    if outcome == Outcome.ACCEPTED:
        return [(outcome, check.promise, check.accepted or "")]
    if outcome == Outcome.BLOCKED:
        # One mishap, such as a container that died, blocks many promises, and is still one cause.
        # A fix ties nothing here, since "run it again" follows mishaps of every kind.
        return [(outcome, check.cause or check.reason)]
    own = ("cause", check.cause) if check.cause else (check.promise, check.reason)
    return [(outcome, *own), *([(outcome, "fix", check.fix)] if check.fix else [])]


def _finding(group: list[tuple[str, Check]]) -> Finding:
    runs = distinct(label for label, _ in group)
    group = sorted(group, key=lambda each: TOPICS.index(topic_of(each[1])))
    _, first = group[0]
    outcome = outcome_of(first)
    return Finding(
        outcome=outcome,
        runs=runs,
        reason=first.reason,
        fixes=_attributed(((label, check.fix) for label, check in group), len(runs)),
        labelled=group,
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


def _order(finding: Finding) -> tuple[int, int, int]:
    place = TOPICS.index(finding.topics[0]) if finding.topics else -1
    return list(Outcome).index(finding.outcome), list(Group).index(finding.group), place
