"""Lists the flags and mounts that a launcher's source spells out, in whatever language.

The text is never run or parsed as a program, so a word only counts where the launch bears it out.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.base.textfile import read_text
from conformance.launch.misplaced import SCRIPTS
from conformance.launch.places.written import HOLE, SERVICE, Written, filled, flags_among, written

_Lines = list[tuple[int, str]]

_LONGEST_LINE = 1000
_MOST_FILES = 32
_COMMENT = re.compile(r"(?:^|\s)(?:#|//(?:\s|$)).*|^\s*//.*")
_BLOCK_COMMENT = re.compile(r'^[ \t]*(?:/\*(?s:.*?)(?:\*/|\Z)|"""(?s:.*?)(?:"""|\Z))', re.MULTILINE)
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-?\s*[\"']?([A-Z_]{2,})\b")
#: A message, or a pattern with which a script reads its own options.
_NOT_AN_ORDER = re.compile(
    r"^\s*(?:echo|printf?|log\w*|warn\w*|info|error|die|console\.\w+)\b.*|^\s*-[\w|=* -]+\)"
)
_ASSIGNED = re.compile(r"^\s*(?:(?:local|export|readonly)\s+)?(\w+)=(\S*)\s*$")
_SOURCED = re.compile(r"^\s*(?:\.|source)\s.*?((?:/[\w.-]+)+|(?<=[\s\"'])[\w./-]+)[\"']?\s*$")
_STARTS = re.compile(
    r"(?:\b(?:docker|podman)|\$\{?\w+(?:\[@\])?\}?)[\"',\s]+(?:container\s+)?(?:run|create)\b"
)
_MOUNT_LIKE = re.compile(r"[^:]+:/[^/].*|.*\b(?:target|dst|destination)=/.*")
_MOUNTS = re.compile(r"mount|volume|bind", re.IGNORECASE)
_USUAL_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")


def read_scripts(paths: Sequence[Path]) -> dict[Path, _Lines]:
    """Reads those of the paths that are scripts, and what they source, without their comments."""
    scripts: dict[Path, _Lines] = {}
    pending = [(path, False) for path in paths]
    for path, is_sourced in pending:
        if path in scripts or len(scripts) >= _MOST_FILES or not os.path.isfile(path):
            continue
        with suppress(BadInput):
            text = read_text(path)
            if is_sourced or text.startswith("#!") or path.name.endswith(SCRIPTS):
                scripts[path] = _without_comments(text)
                named = (found[1] for _, line in scripts[path] if (found := _SOURCED.match(line)))
                pending += ((path.parent / name.lstrip("/"), True) for name in named)
    return scripts


def in_scripts(scripts: Mapping[Path, _Lines], environ: Mapping[str, str]) -> list[Written]:
    """Lists the scripts' settings, with those nearest to the agent's `run` last."""
    start = _start(scripts)
    values = {**environ, **_constants(scripts, environ)}
    found = [each for file, lines in scripts.items() for each in _settings(file, lines, values)]
    found.sort(key=lambda e: (e.file == start.file, -abs((e.line or 0) - (start.line or 0))))
    return [*found, start]


def compose_files(scripts: Mapping[Path, _Lines], project: Path) -> list[Path]:
    """Finds the user's compose files that the scripts name, or that a bare `compose` reads."""
    named, calls = [], False
    for file, lines in scripts.items():
        text = "\n".join(line for _, line in lines)
        calls = calls or bool(re.search(r"\bcompose\b", text))
        for name in re.findall(r"(?<![\w./-])[\w./-]+\.ya?ml\b", text):
            named += [project / name.lstrip("/"), file.parent / name.lstrip("/")]
    usual = [project / name for name in _USUAL_NAMES if os.path.isfile(project / name)]
    there = [Path(os.path.normpath(path)) for path in named if os.path.isfile(path)]
    return (there or usual[:1]) if calls else []


def _without_comments(text: str) -> _Lines:
    text = _BLOCK_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    lines = enumerate((line[:_LONGEST_LINE] for line in text.split("\n")), 1)
    return [(number, code) for number, line in lines if (code := _COMMENT.sub("", line)).strip()]


def _orders(lines: _Lines) -> _Lines:
    """The lines that can add to a command: no here-document, and no message."""
    orders, until = [], ""
    for number, line in lines:
        if until:
            until = "" if line.strip() == until else until
            continue
        orders.append((number, _NOT_AN_ORDER.sub("", line)))
        until = found[1] if (found := _HERE_DOCUMENT.search(line)) else ""
    return orders


def _start(scripts: Mapping[Path, _Lines]) -> Written:
    """The agent's `run`: the only one, or the only one that asks for a terminal."""
    starts = [
        Written(SERVICE, "", file, number, None, line)
        for file, lines in scripts.items()
        for number, line in _orders(lines)
        if _STARTS.search(line)
    ]
    on_a_terminal = [e for e in starts if re.search(r"[\s\"']-d?(it|ti)\b|--tty\b", e.text)]
    likely = on_a_terminal or starts
    if len(likely) == 1:
        return likely[0]
    return Written(SERVICE, "", likely[0].file if likely else next(iter(scripts)), None, None)


def _constants(scripts: Mapping[Path, _Lines], environ: Mapping[str, str]) -> dict[str, str]:
    """The shell variables that are set only once."""
    lines = (line for each in scripts.values() for _, line in _orders(each))
    given = [found.groups() for line in lines if (found := _ASSIGNED.match(_bare(line)))]
    times = Counter(name for name, _ in given)
    values: dict[str, str] = {}
    for name, text in given:
        values[name] = filled(text, {**environ, **values}) if times[name] == 1 else HOLE
    return values


def _settings(file: Path, lines: _Lines, values: Mapping[str, str]) -> Iterator[Written]:
    for known in (None, values):
        for name, text, line in flags_among(_words(_orders(lines), known)):
            # With nothing but a variable after it, -v or -p is as likely to be another program's.
            if text != HOLE:
                yield written(name, text, file, line, None)
    for word, line in _words(lines, values):
        if _MOUNT_LIKE.fullmatch(word):
            mount = written("mount" if "=/" in word else "volume", word, file, line)
            yield Written("mention", mount.value, file, line, None, word)
    # Many launchers hand a mount's paths to a function of their own.
    for number, code in _orders(lines):
        words = (
            [word for word, _ in _words([(number, code)], values)] if _MOUNTS.search(code) else []
        )
        for path in (word for word in words if word.startswith(("/", f"{HOLE}/"))):
            yield Written("mention", path, file, number, None, ",".join(words))


def _words(lines: _Lines, values: Mapping[str, str] | None) -> list[tuple[str, int]]:
    return [
        (re.sub(r"\{[^{}]*\}", HOLE, filled(word, values)), number)
        for number, line in lines
        for piece in re.sub(r"(?<![\w,=-])\w+\+?=(?=[(-])|[()]", " ", _bare(line)).split()
        if (word := piece.strip("[],;\\"))
    ]


def _bare(line: str) -> str:
    """Takes out quotes and what a command prints, and parts the items of a list of strings."""
    line = re.sub(r"\$\([^()]*\)", HOLE, line.replace("$(pwd)", "${PWD}"))
    return re.sub(r"\bf?[\"'`](?<=\Wf.)|[\"'`]", "", re.sub(r"[\"'],\s*", " ", line))
