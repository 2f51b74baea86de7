"""What real engines said of themselves. `nox -s engines` and `nox -s vm` write such files."""

import json
from pathlib import Path

from conformance.backends.container.engine import Engine
from conformance.backends.container.engine_info import facts_of

RECORDED = {
    file.stem: json.loads(file.read_text())
    for file in sorted(Path(__file__).with_name("recorded").glob("*.json"))
}


def engine_of(name):
    return Engine.of(facts_of(RECORDED[name]["info"], "podman" if "podman" in name else "docker"))
