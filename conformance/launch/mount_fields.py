"""Turns a mount that a file gives as an object into the `--mount` flag that means the same."""

import csv
import io
from collections.abc import Iterable

from conformance.model.launch import Flag


def mount_flag(fields: Iterable[tuple[str, object]]) -> Flag:
    """Fields with no value are left out."""
    line = io.StringIO()
    csv.writer(line).writerow(f"{key}={value}" for key, value in fields if value not in (None, ""))
    return Flag("--mount", line.getvalue().removesuffix("\r\n"))
