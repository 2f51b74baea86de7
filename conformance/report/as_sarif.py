"""report.sarif: a result for each cause and place, under the rule of its promise."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance import __version__
from conformance.base.repository import named_from, repository_of
from conformance.base.text import one_line, plain
from conformance.model.profiles import HARDENING, is_hardening
from conformance.model.promises import Promise, Status
from conformance.model.results import Check, Report, Run
from conformance.report import findings, manual, sarif_log
from conformance.report.findings import Finding
from conformance.report.sarif_log import NOT_MEASURED, Json, message, notification
from conformance.report.tally import Outcome, outcome_of
from conformance.report.wording import distinct, labels, shortened, some

#: GitHub's limits: the results that it shows of one run, and the length of a rule's description.
MOST_RESULTS, _LONGEST_DESCRIPTION = 5000, 1024
_LONGEST_TEXT = 600
_FEW = 4
_BLOCKED = "Blocked (could not be measured)"

_Place = tuple[str, int | None]


@dataclass(frozen=True)
class _Alert:
    rule: str
    level: str
    text: str
    place: _Place
    #: What stays the same when lines move, or a message is reworded.
    identity: tuple[str, ...]
    is_blocked: bool = False


def render(report: Report) -> str:
    """Gives the text of report.sarif."""
    alerts = [*_of_the_checks(report)]
    unmeasured = [*_of_whole_runs(report)]
    alerts += (alert for alert, stands_alone in unmeasured if stands_alone)
    blocked = [a for a in alerts if a.is_blocked] + [alert for alert, _ in unmeasured]
    notifications = [notification("error", text) for text in distinct(a.text for a in blocked)]
    notifications += (notification("note", text) for text in _what_is_left(report.runs))
    alerts.sort(key=lambda alert: alert.level != "error")
    if rest := alerts[MOST_RESULTS:]:
        notifications.append(notification("error", f"{len(rest):,} more are only in report.json."))
    rules = [*map(_rule, Promise), sarif_log.NOT_MEASURED_RULE]
    return sarif_log.log(
        rules,
        [*_results(alerts[:MOST_RESULTS], [rule["id"] for rule in rules])],
        notifications,
        {"status": report.status, "runs": [_summary(run) for run in report.runs]},
        # GitHub drops the results of an unsuccessful run, so a failure must not be called one.
        measured=report.status != Status.BLOCKED,
        version=plain(report.version) or __version__,
    )


def _rule(promise: Promise) -> Json:
    section, is_mild = manual.section(promise), promise in HARDENING
    parts = {
        "What it checks": section.checks,
        "Why it matters": section.why,
        "A failing example": section.example,
        "The fix": section.fix,
        "In the manual of boundary-conformance": f"`{manual.link(promise)}`",
    }
    return {
        "id": promise,
        "shortDescription": {"text": section.title.replace("`", "")[:_LONGEST_DESCRIPTION]},
        "fullDescription": {"text": section.why.replace("`", "")[:_LONGEST_DESCRIPTION]},
        "help": {
            "text": "\n\n".join(f"{label}: {text}" for label, text in parts.items()),
            "markdown": "\n\n".join(f"**{label}.** {text}" for label, text in parts.items()),
        },
        "defaultConfiguration": {"level": "warning" if is_mild else "error"},
        "properties": {
            "tags": ["security", "hardening" if is_mild else "host-access"],
            "precision": "very-high",
            "security-severity": "5.0" if is_mild else "8.0",
        },
    }


def _of_the_checks(report: Report) -> Iterator[_Alert]:
    """Accepted failures give none, since GitHub opens an alert for a suppressed result too."""
    groups: defaultdict[tuple[str, _Place], list[tuple[str, Check]]] = defaultdict(list)
    for label, run in zip(labels(report.runs), report.runs, strict=True):
        elsewhere = _elsewhere(report, run)
        for check in run.checks:
            if (outcome := outcome_of(check)) in (Outcome.FAILED, Outcome.BLOCKED):
                place = (check.file, check.line) if check.file else elsewhere
                promise = check.promise if outcome == Outcome.FAILED else ""
                groups[promise, place].append((label, check))
    for (_, place), labelled in groups.items():
        for finding in findings.fold(labelled):
            yield _alert(finding, place)


def _alert(finding: Finding, place: _Place) -> _Alert:
    checks = finding.checks
    about = min(check.subject for check in checks)
    causes = [f"cause: {text}" for text in finding.causes[:_FEW]]
    seen = _sentences([*finding.seen, *causes, *_fixes(finding.fixes), _on(finding.runs)])
    if finding.outcome == Outcome.FAILED:
        level = "warning" if all(map(is_hardening, checks)) else "error"
        return _Alert(checks[0].promise, level, seen, place, (about,))
    (topic, *others), text = finding.topics, f"{_BLOCKED}: {finding.title}. {seen}"
    rule = topic if isinstance(topic, Promise) and not others else NOT_MEASURED
    return _Alert(rule, "error", text, place, ("blocked", about), is_blocked=True)


def _of_whole_runs(report: Report) -> Iterator[tuple[_Alert, bool]]:
    """Each reason that no check gives, and whether it is all that speaks against its run."""

    def alert(texts: Sequence[str], place: _Place, *identity: str) -> _Alert:
        text = f"{_BLOCKED}. {_sentences(texts)}"
        return _Alert(NOT_MEASURED, "error", text, place, identity, is_blocked=True)

    for label, run in zip(labels(report.runs), report.runs, strict=True):
        if reason := findings.unexplained(run):
            texts = [reason, *_fixes([run.fix]), _on([label])]
            has_failures = any(outcome_of(check) == Outcome.FAILED for check in run.checks)
            yield alert(texts, _elsewhere(report, run), run.engine), not has_failures
    is_unexplained = all(run.status == Status.PASSED for run in report.runs)
    if report.status != Status.PASSED and (report.reason or is_unexplained):
        reason = report.reason or f"the report is {report.status}, and does not say why"
        yield alert([reason], _policy(report.policy_file)), True


def _elsewhere(report: Report, run: Run) -> _Place:
    """The place of what has none of its own: the launch's file, or else the policy's."""
    files = distinct(check.file for check in run.checks)
    return (files[0], None) if files else _policy(report.provenance_of(run).policy_file)


def _policy(file: str | None) -> _Place:
    """A merged report may name a file of another machine, or something that is no path."""
    if file and plain(file) == file:
        name = named_from(repository_of(Path(file)), Path(file))
        if not name.startswith("/"):
            return name, None
    return sarif_log.USUAL_POLICY, None


def _fixes(fixes: Sequence[str]) -> list[str]:
    return [f"fix: {fix}" for fix in distinct(fixes)[:_FEW]]


def _on(runs: Sequence[str]) -> str:
    return f"on {some(runs)}"


def _sentences(texts: Sequence[str]) -> str:
    """Only a plain word is given a capital: a path, a name or a flag keeps its spelling."""
    lines = (shortened(one_line(text), _LONGEST_TEXT) for text in texts if text.strip())
    starts = r"^(the|an?|no|its?|cause:|fix:|on|and|this|there|system|port|neither) "
    begun = (re.sub(starts, lambda found: found[0].capitalize(), line) for line in lines)
    return " ".join(line if line.endswith(".") else f"{line}." for line in begun)


def _results(alerts: Sequence[_Alert], rules: Sequence[str]) -> Iterator[Json]:
    sharing = Counter((alert.rule, alert.place) for alert in alerts)
    seen: Counter[str] = Counter()
    for alert in alerts:
        file, line = alert.place
        named = ascii([str(alert.rule), file, *alert.identity])
        seen[digest := hashlib.sha256(named.encode()).hexdigest()[:16]] += 1
        fingerprints = {"cause/v1": f"{digest}:{seen[digest]}"}
        # GitHub reads only this key. Its upload fills it in from the line's text, and warns of one
        # that differs, so it is given only where that text would not tell the result from others.
        if not line or sharing[alert.rule, alert.place] > 1:
            fingerprints["primaryLocationLineHash"] = fingerprints["cause/v1"]
        yield {
            "ruleId": alert.rule,
            "ruleIndex": rules.index(alert.rule),
            "level": alert.level,
            "message": message(alert.text),
            "locations": [sarif_log.location(file, line)],
            "partialFingerprints": fingerprints,
        }


def _what_is_left(runs: Sequence[Run]) -> list[str]:
    can = findings.remarks(runs, lambda run: (f"The agent can still {e}" for e in run.can_still))
    return can + findings.remarks(runs, lambda r: (f"Not measured: {e}" for e in r.not_measured))


def _summary(run: Run) -> Json:
    accepted = (c for c in run.checks if outcome_of(c) == Outcome.ACCEPTED)
    return {
        "engine": plain(run.engine),
        "image": plain(run.image),
        "status": run.status,
        "can_still": [*map(plain, run.can_still)],
        "not_measured": [*map(plain, run.not_measured)],
        "accepted": distinct(plain(f"{check.promise}: {check.accepted}") for check in accepted),
    }
