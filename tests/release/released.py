"""What the release, commit d177362, wrote and offered. The files are never to be changed.

| In d177362/ | Is |
|---|---|
| report.json | Written by `conformance` with the words of command.txt, in /tmp/project |
| conformance.toml | The policy that this run read |
| the other .toml files | The rest of policy format 1 |
| policies.json | The `policy` that `explain --json` printed for each of them |
| reference-ids.txt | The check ids of a run on the reference image, with Pi |
| surface.json | The output of surface.py |

One thing was replaced in report.json: Docker's data folder is written as /docker.
"""

import json
from pathlib import Path

FOLDER = Path(__file__).with_name("d177362")
#: Where the release ran.
PROJECT = "/tmp/project"


def stored(name):
    return json.loads((FOLDER / name).read_text())


def reference_ids():
    return set((FOLDER / "reference-ids.txt").read_text().splitlines())


def lost(old, new, place=""):
    """The places where `new` lacks a key or a value of `old`. Added keys are no loss."""
    if isinstance(old, dict) and isinstance(new, dict):
        gone = [f"{place}.{key} is gone" for key in old if key not in new]
        pairs = [(f"{place}.{key}", old[key], new[key]) for key in old if key in new]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        gone = []
        pairs = [(f"{place}[{i}]", each, new[i]) for i, each in enumerate(old)]
    else:
        return [] if old == new else [f"{place} was {old!r}, and is {new!r}"]
    return gone + [each for at, was, now in pairs for each in lost(was, now, at)]
