"""Keeps what a lane's engine says of itself, in the form that tests/engines/recorded has."""

import json
import re
from collections.abc import Callable
from typing import Any

from conformance.images import BASE
from tests.harness import ROOT

FOLDER = ROOT / "reports/lanes"
#: These tell of the machine and its network, and nothing of the engine.
_PRIVATE = re.compile(r"(?i)registr|IndexServer|proxy|^hostname$|^CreateCommand$")


def record(name: str, engine: Callable[..., str], *private: str) -> None:
    """Writes its `info`, and its `inspect` of a hardened container. `private` paths are renamed."""
    flags = ("--user=1000:1000", "--read-only", "--cap-drop=ALL", "--pids-limit=256")
    made = engine("create", *flags, "--tmpfs=/tmp", "--volume=/data", BASE, "true").strip()
    try:
        inspected = engine("container", "inspect", made)
    finally:
        engine("rm", "--volumes", made)
    said = f'{{"info": {engine("info", "--format={{json .}}")}, "inspect": {inspected}}}'
    for path in private:
        said = said.replace(path, "/lane")
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{name}.json").write_text(f"{json.dumps(json.loads(said, object_hook=_public))}\n")


def _public(table: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if not _PRIVATE.search(key)}
