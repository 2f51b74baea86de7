"""Reads each promise's section of docs/promises.md, for the reports that quote it."""

import re
from dataclasses import dataclass
from functools import cache

from conformance.base.shipped import shipped
from conformance.model.promises import Promise

PAGE = "docs/promises.md"
_SECTION = re.compile(r"^## (\S+)\n(.*?)(?=^#|\Z)", re.MULTILINE | re.DOTALL)
_LABELLED = re.compile(r"\*\*([^*]+)\.\*\* (.+)")


@dataclass(frozen=True)
class Section:
    """What the manual says of one promise.

    Each field is one paragraph on one line. Its only Markdown is `code`, so it has no links."""

    #: The promise as a sentence.
    title: str
    checks: str
    why: str
    example: str
    fix: str


def section(promise: Promise) -> Section:
    """Gives the manual's section on a promise."""
    title, *paragraphs = (" ".join(each.split()) for each in _bodies()[promise].split("\n\n"))
    parts = {found[1]: found[2] for found in map(_LABELLED.fullmatch, paragraphs) if found}
    return Section(
        title=title,
        checks=parts["What it checks"],
        why=parts["Why it matters"],
        example=parts["A failing example"],
        fix=parts["The fix"],
    )


def link(promise: Promise) -> str:
    """Gives the address of a promise's section, relative to the project's root."""
    return f"{PAGE}#{promise}"


@cache
def _bodies() -> dict[str, str]:
    text = shipped(PAGE).read_text(encoding="utf-8")
    return {name: body.strip() for name, body in _SECTION.findall(text)}
