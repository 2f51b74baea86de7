"""Words Compose's complaints with a file and a line, and without the secrets that they quote."""

import re
from pathlib import Path

from conformance.base.textfile import read_text
from conformance.launch.compose.sources import Sources

_WARNING = re.compile(r'time=".*level=(warn|info|debug)|WARN\b')
_ENV_FILE = re.compile(
    r"failed to (?:read|load(?: env file)?|parse env_file) (/.+?): (?:line (\d+): )?(.*)"
)
#: What is said in place of a complaint about an env file, by a phrase in it.
_ENV_CAUSES = {
    "unterminated quoted value": "a quote is never closed",
    "Invalid template": "a ${...} cannot be read; put a value with a dollar sign in single quotes",
    "required variable": "a ${NAME:?} asks for a variable that is not set",
    "in variable name": "expected NAME=VALUE",
    "key cannot contain": "expected NAME=VALUE",
    "contains whitespaces": "expected NAME=VALUE",
    "no variable name": "expected NAME=VALUE",
}
_QUOTED = re.compile(r"""variable (\w+) is missing|["'](.+)["']""")
_SYSTEM_ERROR = re.compile(r"(?:open|read|stat) /.*: [a-z ]+")
_FILE = re.compile(r"(?:validating|failed to parse) (/.+?): ")
_LINE = re.compile(r"line (\d+): (?!line )|at L(\d+)\.C\d+: ")
_KEYS = re.compile(r"\b(?:services|volumes|networks|secrets|configs|include)(?:[.\[][\w.\[\]-]+)")
_REQUIRED = re.compile(r"required variable (\w+)")
_SERVICE = re.compile(r"""service ["']?([\w.-]+)""")
_EXTRA_KEY = re.compile(r"[Aa]dditional propert(?:y|ies) '?([\w.-]+)")
#: Complaints that name no key, by a phrase in them.
_TOPICS = {
    "ports": re.compile(r"(?i)port\b|invalid proto|IP address"),
    "volumes": re.compile(r"undefined volume|invalid spec|mount"),
    "depends_on": re.compile(r"depends on|dependency cycle"),
    "networks": re.compile(r"undefined network"),
    "secrets": re.compile(r"undefined secret"),
    "configs": re.compile(r"undefined config"),
    "env_file": re.compile(r"env file"),
    "extends": re.compile(r"extend|Circular"),
    "command": re.compile(r"command line"),
}


def explain(output: str, sources: Sources) -> str:
    """Turns what Compose printed on refusing a project into one line: the place and the cause."""
    # Only the first line: those after it repeat the value that was refused.
    said = next((x for x in output.splitlines() if x.strip() and not _WARNING.match(x)), "")
    if about_an_env_file := _of_env_file(said, sources):
        return about_an_env_file
    file = _FILE.match(said)
    cause = said[file.end() if file else 0 :].removesuffix(": invalid compose project")
    path = file[1] if file else str(sources.files[0])
    if line := _LINE.search(cause):
        return f"{path}: line {line[1] or line[2]}: {cause[line.end() :]}"
    place = _by_variable(cause, sources) or _by_keys(cause, sources, path)
    place = place or _by_topic(cause, sources) or path
    return f"{place}: {cause or 'Compose refused it, and did not say why'}"


def _of_env_file(said: str, sources: Sources) -> str | None:
    """Compose quotes the line that it refused, so none of its own words are passed on."""
    found = _ENV_FILE.search(said)
    cause = next((ours for phrase, ours in _ENV_CAUSES.items() if phrase in said), None)
    if not found:
        # Some releases name no file. A compose file can require a variable too.
        is_one = cause and "required variable" not in said
        return f"{sources.files[0]}: in one of its env files: {cause}" if is_one else None
    path, number, rest = found.groups()
    if not cause and _SYSTEM_ERROR.fullmatch(rest):
        return f"{path}: cannot be read: {rest.rpartition(': ')[2]}"
    number = number or _line_quoted(rest, Path(path))
    return f"{path}: {f'line {number}: ' if number else ''}{cause or 'expected NAME=VALUE'}"


def _line_quoted(complaint: str, path: Path) -> int | None:
    if not (quoted := _QUOTED.search(complaint)) or not path.is_file():
        return None
    before, found, _ = read_text(path).partition(quoted[2] or f"${{{quoted[1]}")
    return before.count("\n") + 1 if found else None


def _by_variable(cause: str, sources: Sources) -> str | None:
    if not (required := _REQUIRED.search(cause)):
        return None
    for document in sources.documents:
        for keys, text in document.scalars():
            if re.search(rf"\$\{{{required[1]}:?\?", text):
                return document.place(keys)
    return None


def _by_keys(cause: str, sources: Sources, path: str) -> str | None:
    dotted, extra = _KEYS.search(cause), _EXTRA_KEY.search(cause)
    keys = re.findall(r"[\w-]+", dotted[0]) if dotted else []
    keys += [extra[1]] if extra else []
    documents = sorted(sources.documents, key=lambda document: str(document.path) != path)
    for end in range(len(keys), 0, -1):
        for document in documents:
            if tuple(keys[:end]) in document.lines:
                return document.place(keys[:end])
    return None


def _by_topic(cause: str, sources: Sources) -> str | None:
    named = [name for name in _SERVICE.findall(cause) if name in sources.services][:1]
    topic = next((key for key, phrase in _TOPICS.items() if phrase.search(cause)), "")
    words = {word for word in re.split(r"""[\s:"',]+""", cause) if word}
    candidates = [
        (len(words.intersection(re.split(r"[:/ ]", text)) | words & {text}), document.place(keys))
        for document in sources.documents
        for keys, text in document.scalars()
        if keys[0] == "services" and topic in keys[2:3] and (not named or keys[1] in named)
    ]
    if candidates:
        return max(candidates, key=lambda candidate: candidate[0])[1]
    return sources.place(named[0], topic) if named else None
