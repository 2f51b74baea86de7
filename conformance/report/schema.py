"""The JSON Schema of report.json. `python -m conformance.report.schema` prints it."""

import msgspec

from conformance.model.results import SCHEMA_VERSION, Report
from conformance.report import as_json

# What the public contract promises to be there, although the model has a default for it.
_ALWAYS_WRITTEN = {
    "Report": ["schema_version"],
    "Run": ["rootless", "image_id", "reason", "checks"],
    "Check": ["route", "family", "accepted", "reason", "fix", "evidence"],
}


def text() -> str:
    """Gives the schema as indented JSON."""
    schema = msgspec.json.schema(Report)
    types = schema["$defs"]
    for name, keys in _ALWAYS_WRITTEN.items():
        types[name]["required"] += keys
    types["Report"]["properties"]["schema_version"] = {"const": SCHEMA_VERSION}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return as_json.pretty(dialect | schema) + "\n"


if __name__ == "__main__":
    print(text(), end="")
