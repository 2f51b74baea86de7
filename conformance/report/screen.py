"""Lines for a terminal, in which foreign text can neither act nor pose as ours."""

import io
import os
import re
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from typing import TextIO

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from conformance.base.lines import inline, marked, safe_line
from conformance.base.text import one_line
from conformance.report.findings import Finding
from conformance.report.wording import shortened

STYLES = {"failed": "bold red", "blocked": "bold yellow", "accepted": "cyan", "passed": "green"}

_LONGEST = 1500
_WIDEST = 120
#: A line to paste breaks only after a backslash, and after each comment that leads it.
_CONTINUED = re.compile(r"(?<= \\)\n(?=  )")


class Screen:
    """Collects lines for a terminal or a log, and writes them all at `flush`."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._lines = io.StringIO()
        terminal = file.isatty()
        colour = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        # A log is searched, so only a terminal's lines are wrapped.
        self._width = max(40, min(shutil.get_terminal_size().columns, _WIDEST)) if terminal else 0
        self._console = Console(
            file=self._lines,
            force_terminal=colour,
            color_system="standard" if colour else None,
            width=10_000,
            height=100,
            soft_wrap=True,
        )

    def line(self, *parts: str | tuple[str, str]) -> None:
        """Adds a line of parts, two spaces apart. Each is a text, or a text and its style."""
        self._add(self._rendered(_joined(parts)))

    def headline(self, word: str, style: str, *parts: str | tuple[str, str]) -> None:
        """Adds a line that starts with a word of ours. No other line can start with a verdict."""
        self._lines.write(self._rendered(_joined([(word, style), *parts])))

    def field(self, label: str, text: str, *, indent: int = 2, column: int = 9) -> None:
        """Adds an indented text, which hangs beside its label if it has one."""
        lead = " " * indent + (f"{_tidy(label):{column - 1}} " if label else "")
        lines = [inline(shortened(text.strip(), _LONGEST))]
        if self._width:
            room = max(20, self._width - len(lead))
            wrapper = textwrap.TextWrapper(room, break_long_words=False, break_on_hyphens=False)
            lines = wrapper.wrap(lines[0])
        hanging = ("\n" + " " * len(lead)).join(lines)
        self._add(self._rendered(Text.assemble((lead, "dim"), hanging)))

    def status(self, name: str, column: int, status: str, detail: str) -> None:
        """Adds a line of a name, padded to `column`, its status in colour, and a detail."""
        parts = f"{_tidy(name):{column}}", (f"{status:9}", STYLES[status]), (_tidy(detail), "dim")
        self._add(self._rendered(Text.assemble(*parts)))

    def verbatim(self, text: str, end: str = "\n") -> None:
        """Adds one line to be copied, so it is never wrapped, indented or cut."""
        self._lines.write(f"{safe_line(text)}{end}")

    def paste(self, command: str) -> None:
        """Adds a command to be copied, which keeps its own line breaks and no others."""
        while command.startswith("# ") and "\n" in command:
            comment, _, command = command.partition("\n")
            self.verbatim(comment)
        for line in _CONTINUED.split(command):
            self.verbatim(line)

    def finding(self, finding: Finding, heading: str = "") -> None:
        """Adds a finding: a headline, what was seen, the details, and where to read on."""
        self.headline(
            heading or finding.outcome.upper(),
            STYLES[finding.outcome],
            ", ".join(finding.runs),
            (finding.title if finding.checks else "", "bold"),
            finding.via,
        )
        for text in finding.seen:
            self.field("", text)
        for label, text in finding.details:
            self.field(label, text)
        if finding.fixes and finding.links:
            self.field("manual", ", ".join(finding.links))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[tuple[str, str]]]) -> None:
        """Adds a table, in which each cell is a text and its style."""
        columns = (Column(Text(_tidy(name)), overflow="fold") for name in header)
        table = Table(*columns, box=None, header_style="dim", padding=(0, 0, 0, 2))
        for row in rows:
            table.add_row(*(Text(_tidy(text), style) for text, style in row))
        self._add(self._rendered(table, self._width or None))

    def flush(self) -> None:
        """Writes out the lines, with escapes for what the file's encoding lacks."""
        encoding = getattr(self._file, "encoding", None) or "utf-8"
        text = self._lines.getvalue().encode(encoding, "backslashreplace").decode(encoding)
        self._file.write(text)
        self._file.flush()

    def _rendered(self, content: Text | Table, width: int | None = None) -> str:
        with self._console.capture() as captured:
            self._console.print(content, width=width)
        return captured.get()

    def _add(self, rendered: str) -> None:
        """Each line is marked once it is laid out, since wrapping can bring any word to a start."""
        self._lines.writelines(f"{marked(line.rstrip())}\n" for line in rendered.splitlines())


def _joined(parts: Sequence[str | tuple[str, str]]) -> Text:
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    return Text("  ").join(Text(_tidy(text), style) for text, style in styled if text)


def _tidy(text: str) -> str:
    return inline(one_line(text))
