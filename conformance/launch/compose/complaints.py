"""Words Compose's complaints with a file and a line, and without the secrets that they quote."""

import re

from conformance.launch.compose.sources import Sources

_WARNING = re.compile(r'time=".*level=(warn|info|debug)|WARN\b')
_ENV_FILE = re.compile(r"failed to read (.+?): line (\d+): (unterminated quoted value)?")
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
    # Only the first line: those after it repeat the value that was refused.
    said = next((x for x in output.splitlines() if x.strip() and not _WARNING.match(x)), "")
    if found := _ENV_FILE.search(said):
        cause = "a quote is never closed" if found[3] else "expected NAME=VALUE"
        return f"{found[1]}: line {found[2]}: {cause}"
    file = _FILE.match(said)
    cause = said[file.end() if file else 0 :].removesuffix(": invalid compose project")
    path = file[1] if file else str(sources.files[0])
    if line := _LINE.search(cause):
        return f"{path}: line {line[1] or line[2]}: {cause[line.end() :]}"
    place = _by_variable(cause, sources) or _by_keys(cause, sources, path)
    place = place or _by_topic(cause, sources) or path
    return f"{place}: {cause or 'Compose refused it, and did not say why'}"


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
