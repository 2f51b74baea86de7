"""report.md: a job summary. Foreign text is only ever shown as code, where it cannot act."""

import re
from collections.abc import Iterator, Sequence

from conformance.base.text import one_line, plain
from conformance.model.results import Report, Run
from conformance.report import findings, headline, wording
from conformance.report.findings import Finding
from conformance.report.tally import Outcome, Tally, by_family

#: In bytes. GitHub drops a step's summary that is over 1 MiB.
LIMIT = 500_000

_MARKS = {"passed": "✅", "failed": "❌", "blocked": "⚠️", "accepted": "☑️"}
_CAUSES_SHOWN = 50
_LONGEST = 1500


def render(report: Report) -> str:
    """Gives the text of report.md, cut short where it would pass the size limit."""
    kept, room = [], LIMIT
    for block in _blocks(report):
        room -= len(block.encode()) + 2
        if room < 100:
            kept.append("The rest does not fit here: see report.html.")
            break
        kept.append(block)
    return "\n\n".join(kept) + "\n"


def _blocks(report: Report) -> Iterator[str]:
    runs = report.runs
    yield f"## {_MARKS[report.status]} Boundary conformance: {report.status}"
    found = findings.problems(runs)
    yield headline.meaning(report, found)
    if report.reason:
        yield _code(report.reason)
    if not runs:
        return
    for heading, texts in headline.what_is_left(runs).items():
        yield f"**{heading}:**\n\n{_bullets(texts)}"
    if unlisted := headline.unlisted(runs):
        yield _code(unlisted)
    if hint := headline.other_profile(report):
        yield hint
    yield _table(runs)
    for group, under in findings.grouped(found[:_CAUSES_SHOWN]).items():
        yield f"### {group}\n\n{group.meaning}"
        yield from map(_finding, under)
    if rest := found[_CAUSES_SHOWN:]:
        yield f"report.html has {wording.counted(len(rest), 'more cause')}."
    if headline.can_be_fixed(report):
        yield f"### Next\n\n`conformance fix` {headline.WHAT_FIX_DOES}"
    for who, line in findings.corrections(runs):
        heading = f"### Suggested launch{who and f' for {_code(who)}'}"
        yield f"{heading}\n\n{wording.SUGGESTION}\n\n{_fenced(line, 'sh')}"
    if accepted := findings.acceptances(runs):
        yield "### Accepted failures\n\n" + "\n".join(map(_acceptance, accepted))
    if stale := findings.remarks(runs, lambda run: run.stale):
        yield f"### Acceptances that match nothing\n\n{_bullets(stale)}"
    for number, run in enumerate(runs, 1):
        yield _folded(f"What was tested, run {number} of {len(runs)}", _tested(report, run))


def _table(runs: Sequence[Run]) -> str:
    families = by_family(runs)
    rows = [["Image", "Engine", "Verdict", *(family.name for family in families)]]
    rows.append(["---"] * len(rows[0]))
    for at, run in enumerate(runs):
        verdict = f"{_MARKS[run.status]} **{Outcome(run.status).explained}**"
        cells = (_cell(family.cells[at]) for family in families)
        rows.append([_in_table(run.image), _in_table(run.engine), verdict, *cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _in_table(text: str) -> str:
    # A bar ends a cell even inside code, and parsers differ on a backslash before one.
    return _code(text.replace("|", "\N{BROKEN BAR}"))


def _cell(tally: Tally) -> str:
    return f"**{tally.brief}**" if tally.shown in ("failed", "blocked") else tally.brief


def _finding(finding: Finding) -> str:
    heading = f"#### {_MARKS[finding.outcome]} {finding.outcome.capitalize()}: {finding.title}"
    where = f"{', '.join(finding.runs)}  {finding.via}"
    rows = [("on", where), *(("seen", text) for text in finding.seen), *finding.details]
    rows += [("manual", link) for link in finding.links]
    lines = [f"- **{label}** {_code(text)}" for label, text in rows if text]
    return "\n".join([heading, "", *lines])


def _acceptance(finding: Finding) -> str:
    what = f" {_code(wording.some(finding.subjects))}" if finding.subjects else ""
    where = _code(", ".join(finding.runs))
    return f"- **{finding.title}**{what} on {where}: {_code(finding.accepted)}"


def _tested(report: Report, run: Run) -> str:
    rows = wording.facts(report, run)
    for agent in run.agents:
        rows.append(("Agent", f"{agent.name} {agent.version}: {', '.join(agent.routes)}"))
        rows += [(label.capitalize(), text) for label, text in wording.gaps_of(agent)]
    rows += [("Changed for the test", text) for text in run.differences]
    rows += [("Note", text) for text in run.notes]
    return "\n".join(f"- **{label}** {_code(text)}" for label, text in rows)


def _bullets(texts: Sequence[str]) -> str:
    return "\n".join(f"- {_code(text)}" for text in texts)


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _code(text: str) -> str:
    text = one_line(wording.shortened(text, _LONGEST)) or "-"
    ticks, space = _ticks(text, 1), " " if "`" in text else ""
    return f"{ticks}{space}{text}{space}{ticks}"


def _fenced(text: str, language: str) -> str:
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{plain(text)}\n{fence}"


def _ticks(text: str, least: int) -> str:
    """A run of backticks that nothing in the text can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
