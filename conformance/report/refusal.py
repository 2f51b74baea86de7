"""Keeps an older report from looking current after a command line that could not be parsed."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from conformance.report import folder

_FLAG = "--report-dir"
_DEFAULT = "reports"


def withdraw_reports(command: str, words: Sequence[str], line: Sequence[str]) -> None:
    """Withdraws the reports that `run` or `merge` would have replaced. `line` follows "--"."""
    named, others = _DEFAULT, list(line)
    for before, word in pairwise(["", *words]):
        if before == _FLAG and not word.startswith("-"):
            named = word
        elif word.startswith(f"{_FLAG}="):
            named = word.partition("=")[2]
        else:
            others.append(word)
    if command != "merge" or not holds_any(Path(named), list(map(Path, others))):
        folder.withdraw(Path(named))


def holds_any(place: Path, reports: Sequence[Path]) -> bool:
    """Whether the folder holds one of the reports that are to be read, which must be spared."""
    real = os.path.realpath(place)
    given = (os.path.realpath(report) for report in reports if os.path.exists(report))
    return any(
        real == (report if os.path.isdir(report) else os.path.dirname(report)) for report in given
    )
