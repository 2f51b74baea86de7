"""report.json: the result model, exactly."""

import json

import msgspec

from conformance.model.results import Report


def render(report: Report) -> str:
    """Gives the text of report.json."""
    return pretty(report) + "\n"


def pretty(value: object) -> str:
    """Spells a value as indented JSON that a strict reader takes."""
    try:
        data = msgspec.json.encode(value, enc_hook=str)
    except UnicodeEncodeError:
        # A file name that is not UTF-8 holds lone surrogates, which strict JSON readers refuse.
        builtins = msgspec.to_builtins(value, enc_hook=str)
        cleaned = json.dumps(builtins, ensure_ascii=False).encode(errors="replace")
        data = msgspec.json.encode(json.loads(cleaned))
    return msgspec.json.format(data, indent=2).decode()
