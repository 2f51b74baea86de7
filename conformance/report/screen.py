"""Lines for a terminal, in which foreign text can neither act nor pose as ours."""

import io
import os
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from typing import TextIO

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from conformance.report.findings import Finding
from conformance.report.plain import one_line, plain
from conformance.report.wording import shortened

STYLES = {"failed": "bold red", "blocked": "bold yellow", "accepted": "cyan", "passed": "green"}

_LONGEST = 1500
_WIDEST = 120


class Screen:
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
        """Parts two spaces apart; each is a text, or a text and its style."""
        styled = [(part, "") if isinstance(part, str) else part for part in parts]
        texts = [Text(one_line(text), style) for text, style in styled if text]
        self._console.print(Text("  ").join(texts))

    def field(self, label: str, text: str, *, indent: int = 2, column: int = 9) -> None:
        """An indented text, which hangs beside its label if it has one."""
        lead = " " * indent + (f"{one_line(label):{column - 1}} " if label else "")
        lines = plain(shortened(text.strip(), _LONGEST)).split("\n")
        if self._width:
            room = max(20, self._width - len(lead))
            wrapper = textwrap.TextWrapper(room, break_long_words=False, break_on_hyphens=False)
            lines = [piece for line in lines for piece in wrapper.wrap(line)]
        hanging = ("\n" + " " * len(lead)).join(lines)
        self._console.print(Text.assemble((lead, "dim"), hanging))

    def status(self, name: str, column: int, status: str, detail: str) -> None:
        parts = f"{one_line(name):{column}}", (f"{status:9}", STYLES[status]), (detail, "dim")
        self._console.print(Text.assemble(*parts))

    def paste(self, text: str) -> None:
        """A text to be copied, so it is never wrapped, indented or cut."""
        self._lines.write(f"{plain(text)}\n")

    def finding(self, finding: Finding, heading: str = "") -> None:
        self.line(
            (heading or finding.outcome.upper(), STYLES[finding.outcome]),
            ", ".join(finding.runs),
            (finding.title if finding.checks else "", "bold"),
            finding.via,
        )
        if finding.reason:
            self.field("", finding.reason)
        for label, text in finding.details:
            self.field(label, text)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[tuple[str, str]]]) -> None:
        columns = (Column(Text(one_line(name)), overflow="fold") for name in header)
        table = Table(*columns, box=None, header_style="dim", padding=(0, 0, 0, 2))
        for row in rows:
            table.add_row(*(Text(one_line(text), style) for text, style in row))
        with self._console.capture() as captured:
            self._console.print(table, width=self._width or None)
        self._lines.writelines(f"{line.rstrip()}\n" for line in captured.get().splitlines())

    def flush(self) -> None:
        encoding = getattr(self._file, "encoding", None) or "utf-8"
        text = self._lines.getvalue().encode(encoding, "backslashreplace").decode(encoding)
        self._file.write(text)
        self._file.flush()
