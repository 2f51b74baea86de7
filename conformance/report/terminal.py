"""The report as a person reads it at the end of a run."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from conformance.model.results import Report, Run
from conformance.report import findings, headline, wording
from conformance.report.screen import STYLES, Screen
from conformance.report.tally import Tally, by_family

_CAUSES_SHOWN = 40
_NOTES_SHOWN, _DIFFERENCES_SHOWN = 6, 3
_BY_DEFAULT = "accepted by default"


def show(
    report: Report,
    folder: Path | None,
    file: TextIO | None = None,
    *,
    fix_command: str | None = None,
) -> None:
    """Prints a report, by default to standard output. With a folder, it points to report.html.

    A report that `conformance fix` can work on ends with `fix_command`, if one is given.
    """
    screen = Screen(file or sys.stdout)
    images: defaultdict[str, list[Run]] = defaultdict(list)
    for run in report.runs:
        images[run.image].append(run)
    for image, runs in images.items():
        screen.line((image, "bold"), ", ".join(wording.distinct(map(wording.engine_of, runs))))
        _agents(screen, runs)
        _families(screen, runs)
        _problems(screen, runs)
        _asides(screen, runs)
        _corrected(screen, runs)
        screen.line()
    _verdict(screen, report)
    _next_steps(screen, report, folder, fix_command)
    screen.flush()


def _agents(screen: Screen, runs: Sequence[Run]) -> None:
    shown = set()
    for agent in (agent for run in runs for agent in run.agents):
        if (key := (agent.name, agent.version, agent.routes, agent.absent)) in shown:
            continue
        shown.add(key)
        routes = ", ".join(route.removeprefix(f"{agent.name}.") for route in agent.routes)
        name = f"{agent.name} {agent.version}".strip()
        for label, text in [("agent", f"{name}: {routes or 'no route'}"), *wording.gaps_of(agent)]:
            screen.field(label, text, column=12)


def _families(screen: Screen, runs: Sequence[Run]) -> None:
    if not any(run.checks for run in runs):
        return
    families = by_family(runs)
    rows = [
        [(label, "bold"), *(_cell(family.cells[at]) for family in families)]
        for at, label in enumerate(wording.labels(runs))
    ]
    screen.line()
    screen.table(["", *(family.name for family in families)], rows)


def _cell(tally: Tally) -> tuple[str, str]:
    return tally.brief, STYLES.get(tally.shown or "", "dim")


def _problems(screen: Screen, runs: Sequence[Run]) -> None:
    found = findings.problems(runs)
    for group, under in findings.grouped(found[:_CAUSES_SHOWN]).items():
        screen.line()
        screen.line((f"== {group} ==", "bold"), (group.meaning, "dim"))
        for finding in under:
            screen.line()
            screen.finding(finding)
    if rest := found[_CAUSES_SHOWN:]:
        screen.line()
        screen.line(f"The report has {wording.counted(len(rest), 'more cause')}.")


def _asides(screen: Screen, runs: Sequence[Run]) -> None:
    rows = [("accepted", text) for text in _acceptances(runs)]
    rows += [("policy", text) for text in findings.remarks(runs, lambda run: run.stale)]
    rows += _first_few("note", findings.remarks(runs, lambda run: run.notes), _NOTES_SHOWN)
    differences = findings.remarks(runs, lambda run: run.differences)
    rows += _first_few("for the test", differences, _DIFFERENCES_SHOWN)
    if rows:
        screen.line()
    column = max([8, *(len(label) for label, _ in rows)]) + 2
    for label, text in rows:
        screen.field(label, text, indent=0, column=column)


def _acceptances(runs: Sequence[Run]) -> list[str]:
    """Those by default share a line: the verdict says what they leave open."""
    lines, usual = [], []
    for finding in findings.acceptances(runs):
        who = "" if len(finding.runs) == len(runs) else ", ".join(finding.runs)
        if finding.accepted.startswith(_BY_DEFAULT):
            usual.append(finding.title + (who and f" ({who})"))
        else:
            what = f" ({wording.some(finding.subjects, 2)})" if finding.subjects else ""
            lines.append(f"{who and f'{who}: '}{finding.title}{what}: {finding.accepted}")
    return [*lines, f"by default: {', '.join(usual)}"] if usual else lines


def _first_few(label: str, texts: list[str], limit: int) -> list[tuple[str, str]]:
    if len(texts) > limit + 1:
        texts = [*texts[:limit], f"and {len(texts) - limit} more, in the report"]
    return [(label, text) for text in texts]


def _corrected(screen: Screen, runs: Sequence[Run]) -> None:
    for who, line in findings.corrections(runs):
        screen.line()
        screen.line((f"Suggested launch{who and f' for {who}'}.", "bold"), wording.SUGGESTION)
        screen.paste(line)


def _verdict(screen: Screen, report: Report) -> None:
    names = wording.labels(report.runs)
    column = max(map(len, names), default=0) + 2
    for name, run in zip(names, report.runs, strict=True):
        screen.status(name, column, run.status, findings.summary(run))
    meaning = headline.meaning(report, findings.problems(report.runs))
    screen.headline(report.status.upper(), f"bold {STYLES[report.status]}", meaning)
    if report.reason:
        screen.field("", report.reason)
    for heading, texts in headline.what_is_left(report.runs).items():
        screen.line((f"{heading}:", "bold"))
        for text in texts:
            screen.field("-", text, column=2)
    if unlisted := headline.unlisted(report.runs):
        screen.field("", unlisted, indent=0)


def _next_steps(screen: Screen, report: Report, folder: Path | None, fix: str | None) -> None:
    hint, fix = headline.other_profile(report), fix if headline.can_be_fixed(report) else None
    if hint or folder or fix:
        screen.line()
    if hint:
        screen.field("", hint, indent=0)
    if folder is not None:
        screen.verbatim(f"Report: {_nearby(folder / 'report.html')}")
    if fix:
        screen.line(("Next, for a fix that is measured before it is offered:", "bold"))
        screen.paste(fix)


def _nearby(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
