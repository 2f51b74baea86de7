"""Changes the lines of a unit's [Container] section, and keeps every other byte."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from conformance.patching.writer import line_end

_COMMENT = r"[ \t]*[#;][^\r\n]*"
_CONTINUED = rf"\\[ \t]*\r?\n(?:{_COMMENT}\r?\n)*"
_STATEMENT = re.compile(
    rf"^[ \t]*(?:\[(?P<section>.*)\]"
    rf"|(?P<key>[\w-]+)[ \t]*=[ \t]*(?P<value>(?:{_CONTINUED}|[^\r\n])*))",
    re.MULTILINE,
)
_WORD = re.compile(
    rf"""{_CONTINUED}|((?:"(?:[^"\\]|\\[\s\S])*+"|'(?:[^'\\]|\\[\s\S])*+'|[^\s"'\\]|\\\S)++)"""
)


@dataclass(frozen=True)
class Assignment:
    """One Key=value, which can run over several lines."""

    key: str
    #: As one line.
    value: str
    start: int
    value_start: int
    end: int


class UnitText:
    """A unit's or a drop-in's text as it is being edited."""

    def __init__(self, text: str) -> None:
        self._text, self._break = text, line_end(text)

    def __str__(self) -> str:
        return self._text

    def assignments(self) -> list[Assignment]:
        """Lists those of [Container]."""
        section, assignments = "", []
        for found in _STATEMENT.finditer(self._text):
            section = found["section"] or section
            if found["key"] and section == "Container":
                value = re.sub(_CONTINUED, " ", found["value"]).strip()
                places = found.start(), found.start("value"), found.end()
                assignments.append(Assignment(found["key"], value, *places))
        return assignments

    def add(self, key: str, value: str) -> None:
        """Adds a line after the last with this key, or else at the section's end."""
        every = self.assignments()
        if not every:
            self._text += f"{self._break}[Container]{self._break}{key}={value}{self._break}"
            return
        last = [*every[-1:], *(each for each in every if each.key == key)][-1]
        head = self._text[last.start : last.value_start].replace(last.key, key)
        self._splice(last.end, last.end, f"{self._break}{head}{value}")

    def change(self, assignment: Assignment, value: str | None) -> None:
        """Sets a value, or removes the line. Under a comment, it becomes a comment itself."""
        start, end = assignment.start, assignment.end
        before = self._text[:start].removesuffix("\n").removesuffix("\r")
        has_comment = re.search(rf"(?m)^{_COMMENT}", self._text[before.rfind("\n") + 1 : end])
        if value is not None:
            self._splice(assignment.value_start, end, value)
        elif has_comment:
            lines = self._text[start:end]
            self._splice(start, end, re.sub(r"(?m)^([ \t]*)(?=[^\s#;])", r"\1# ", lines))
        else:
            self._splice(len(before), end, "")

    def change_words(self, assignment: Assignment, changes: Mapping[int, str | None]) -> None:
        """Sets or removes some of a value's words, by their places."""
        found = _WORD.finditer(self._text, assignment.value_start, assignment.end)
        words = [each.span() for each in found if each[1]]
        if len(changes) == len(words) and not any(changes.values()):
            self.change(assignment, None)
            return
        value = self._text[assignment.value_start : assignment.end]
        for place in sorted(changes, reverse=True):
            start, end = (at - assignment.value_start for at in words[place])
            before, after = value[:start], value[end:]
            if (word := changes[place]) is not None:
                value = before + quoted(word) + after
            elif before.rstrip(" \t")[-1:] not in ("", "\n"):
                value = before.rstrip(" \t") + after
            elif rest := re.match(r"[ \t]*\\[ \t]*\r?\n(?![ \t]*[#;])[ \t]*", after):
                value = before + after[rest.end() :]
            else:
                value = before + after.lstrip(" \t")
        # With its last line gone, the value must not run on into the next key.
        value = re.sub(rf"[ \t]*\\[ \t]*((?:\r?\n{_COMMENT})*)\r?\n[ \t]*\Z", r"\1", value)
        self._splice(assignment.value_start, assignment.end, value)

    def _splice(self, start: int, end: int, new: str) -> None:
        self._text = self._text[:start] + new + self._text[end:]


def quoted(word: str) -> str:
    """Quotes a word as systemd reads it, if it needs that."""
    return json.dumps(word, ensure_ascii=False) if re.search(r"""[\s"'\\]""", word) else word
