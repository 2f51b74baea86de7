"""The parts of a SARIF 2.1.0 log, which the report of a run that has not ended needs too."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from conformance import __version__
from conformance.base.text import plain

Json = dict[str, Any]

#: GitHub takes no result without a file. This is where the launch's failure could be accepted.
USUAL_POLICY = "conformance.toml"
#: The one rule that is no promise.
NOT_MEASURED = "could-not-be-measured"
_MEANING = "Blocked: something could not be measured, so this is not a pass."
NOT_MEASURED_RULE: Json = {
    "id": NOT_MEASURED,
    "shortDescription": {"text": "The launch could not be measured"},
    "fullDescription": {"text": _MEANING},
    "help": {"text": f"{_MEANING} The message gives the cause and the fix."},
    "defaultConfiguration": {"level": "error"},
}


def log(
    rules: Sequence[Json],
    results: Sequence[Json],
    notifications: Sequence[Json],
    properties: Mapping[str, Any],
    *,
    measured: bool,
    version: str = __version__,
) -> str:
    """Gives the text of a log.

    It has one SARIF run and no category: GitHub takes one run for each category, and a category
    in the file would override the one that it is uploaded with."""
    run = {
        "tool": {"driver": {"name": "boundary-conformance", "version": version, "rules": rules}},
        "invocations": [
            {"executionSuccessful": measured, "toolExecutionNotifications": notifications}
        ],
        "results": results,
        "properties": properties,
    }
    whole = {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }
    return json.dumps(whole, indent=2) + "\n"


def message(text: str) -> Json:
    """Makes a message in which no part of the text is a link or a placeholder."""
    literal = re.sub(r"[\\\[\]]", r"\\\g<0>", plain(text))
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", literal)}


def notification(level: str, text: str) -> Json:
    """Makes a notification, which is about the measurement and opens no alert."""
    return {"level": level, "message": message(text)}


def location(file: str, line: int | None) -> Json:
    """Makes the location of a line. One that is not known is the first, as GitHub needs one."""
    uri = quote(file, errors="replace")
    is_outside = PurePosixPath(file).is_absolute()
    return {
        "physicalLocation": {
            "artifactLocation": {"uri": f"file:///{uri.lstrip('/')}" if is_outside else uri},
            "region": {"startLine": max(line or 1, 1)},
        }
    }
