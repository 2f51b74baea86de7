"""report.html: one file, with no script and nothing to fetch."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from conformance.base.text import plain
from conformance.model.promises import Promise
from conformance.model.results import Check, Report, topic_of
from conformance.report import (
    as_json,
    boundary,
    findings,
    headline,
    manual,
    tally,
    transcripts,
    wording,
)

_TEMPLATES = Path(__file__).with_name("templates")
_EXHIBITS = 6


def render(report: Report) -> str:
    """Gives the text of report.html."""
    runs = report.runs
    problems = findings.problems(runs)
    accepted = findings.acceptances(runs)
    cited = {promise for finding in (*problems, *accepted) for promise in finding.promises}
    return _page().render(
        report=report,
        runs=runs,
        labels=wording.labels(runs),
        images=wording.distinct(run.image for run in runs),
        families={c.route: c.family for run in runs for c in run.checks if c.route},
        problems=problems,
        places=_places(problems),
        accepted=accepted,
        sections={promise: manual.section(promise) for promise in Promise if promise in cited},
        corrected=findings.corrections(runs),
        pictures=boundary.pictures(runs),
        networks=boundary.network_pictures(runs),
        stale=findings.remarks(runs, lambda run: run.stale),
        differences=findings.remarks(runs, lambda run: run.differences),
        notes=findings.remarks(runs, lambda run: run.notes),
    )


def _places(problems: Sequence[findings.Finding]) -> dict[tuple[str, str], int]:
    """For a run's label and a row of a grid, the number of the first finding about them."""
    places: dict[tuple[str, str], int] = {}
    for number, finding in enumerate(problems, 1):
        for label, check in finding.labelled:
            places.setdefault((label, check.route or tally.OTHER_CHECKS), number)
            places.setdefault((label, topic_of(check)), number)
    return places


def _exhibits(finding: findings.Finding) -> list[tuple[str, Check]]:
    """A few checks whose evidence stands for the rest: one for each run and route."""
    firsts: dict[tuple[str, str], tuple[str, Check]] = {}
    for label, check in finding.labelled:
        firsts.setdefault((label, check.route or check.id), (label, check))
    return list(firsts.values())[:_EXHIBITS]


def _link(transcript: str) -> str:
    return quote(transcript, errors="replace") if transcripts.is_ours(transcript) else ""


def _prose(text: str) -> Markup:
    """One of our own paragraphs, whose only Markdown is `code`."""
    parts = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(p) if at % 2 else p for at, p in parts)


@cache
def _page() -> Template:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,
    )
    environment.globals.update(
        style=Markup((_TEMPLATES / "page.css").read_text(encoding="utf-8")),
        wording=wording,
        tally=tally,
        findings=findings,
        headline=headline,
        prose=_prose,
        pretty=as_json.pretty,
        exhibits=_exhibits,
        link=_link,
    )
    return environment.get_template("page.html")


def _as_text(value: object) -> object:
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value
