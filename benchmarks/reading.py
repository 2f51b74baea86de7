"""How the time to read a launch grows with its files, up to their limits."""

import hashlib
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import command, medians
from benchmarks.whole import Row
from conformance.backends.container.engine import Engine

_LINE = ("--", "docker", "run", "--rm")


class Input(NamedTuple):
    #: How many entries come near the limit of its file.
    most: int
    #: Gives the text of each file, for so many entries.
    files: Callable[[range], Mapping[str, str]]
    arguments: tuple[str, ...]


def _secret(number: int) -> str:
    return hashlib.sha256(b"%d" % number).hexdigest()[:28]


def _secrets(numbers: range) -> str:
    return "".join(f"S{n}_API_KEY={_secret(n)}\n" for n in numbers)


def _devcontainer(**settings: object) -> dict[str, str]:
    text = json.dumps({"image": "agent", **settings}, indent=0)
    return {".devcontainer.json": f"// A comment.\n{text}"}


def _compose(key: str, entries: Iterator[str]) -> dict[str, str]:
    lines = "".join(f"      - {each}\n" for each in entries)
    return {"compose.yaml": f"services:\n  agent:\n    image: agent\n    {key}:\n{lines}"}


_DEVCONTAINER, _COMPOSE = ("--devcontainer=.",), ("--compose=compose.yaml", "--service=agent")
INPUTS = {
    "a devcontainer's editor settings": Input(
        7000,
        lambda ns: _devcontainer(
            customizations={"vscode": {"settings": {f"editor.setting{n}": "value" for n in ns}}}
        ),
        _DEVCONTAINER,
    ),
    "a devcontainer's secrets": Input(
        4000,
        lambda ns: _devcontainer(containerEnv={f"S{n}_API_KEY": _secret(n) for n in ns}),
        _DEVCONTAINER,
    ),
    "a devcontainer's unknown keys": Input(
        7000, lambda ns: _devcontainer(**{f"setting{n}": "value" for n in ns}), _DEVCONTAINER
    ),
    "an env file's secrets": Input(
        20000, lambda ns: {"env": _secrets(ns)}, (*_LINE, "--env-file=env", "agent")
    ),
    "an env file's secrets and settings": Input(
        10000,
        lambda ns: {"env": _secrets(ns) + "".join(f"S{n}_MODE=a mode, number {n}\n" for n in ns)},
        (*_LINE, "--env-file=env", "agent"),
    ),
    "a Compose env file's secrets": Input(
        20000, lambda ns: {"env": _secrets(ns), **_compose("env_file", iter(["env"]))}, _COMPOSE
    ),
    "a Compose file's secrets": Input(
        16000, lambda ns: _compose("environment", iter(_secrets(ns).split())), _COMPOSE
    ),
    "a Compose file's command": Input(
        8000, lambda ns: _compose("command", (f"word{n}" for n in ns)), _COMPOSE
    ),
    "a Compose file's mounts": Input(
        2000, lambda ns: _compose("volumes", (f"./f{n}:/data/{n}:ro" for n in ns)), _COMPOSE
    ),
    "a Compose file's ports": Input(
        8000,
        lambda ns: _compose("ports", (f"127.0.0.1:{2000 + n}:{2000 + n}" for n in ns)),
        _COMPOSE,
    ),
}


def growth(engine: Engine, folder: Path, rounds: int) -> Iterator[Row]:
    for number, (name, (most, files, arguments)) in enumerate(INPUTS.items()):
        works = {}
        for count in (1, most // 4, most):
            (project := folder / f"reading-{engine.name}-{number}-{count}").mkdir()
            for file, text in files(range(count)).items():
                (project / file).write_text(text)
            explain = [sys.executable, "-m", "conformance", "explain", f"--engine={engine.name}"]
            works[str(count)] = command([*explain, *arguments], project)
        one, quarter, whole = medians(works, rounds).values()
        yield (
            f"{name}: {most:,} against a quarter (goal: 4 times)",
            f"{whole / quarter:.1f} times ({whole:.2f} s, {quarter:.2f} s; one takes {one:.2f} s)",
        )
