"""Reads `[agent.NAME]`: how an agent is started, and the tools that the policy names itself."""

import json
import re
from collections.abc import Collection
from typing import Any

from msgspec import Struct

from conformance.launch.mounts import normalized
from conformance.launch.secrecy import HIDDEN, hidden_words
from conformance.model.policy import AgentSettings
from conformance.model.routes import TOOL_NAME
from conformance.model.templates import Template, ToolKind, kind_of, placeholders_in
from conformance.policy.table import Strings, Table, Values, suggestion

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_FILE = re.compile(r"(\{scratch\})?(/[^/\0]+)+|\{config\}/[^/\0]+")
_KINDS = "{command}; {task}; {path}; {path} and {content}; or {path}, {old} and {new}"


class _AgentKeys(Struct, forbid_unknown_fields=True):
    command: Strings = ()
    env: Values = {}
    files: Values = {}
    tools: Values = {}
    config: str | None = None
    extensions: Strings = ()
    routes: Strings = ()


def read_agent(agents: Table, name: str, known: Collection[str]) -> AgentSettings:
    """Reads one agent's table. A name that is not among the `known` needs a command."""
    if not isinstance(values := agents.values[name], dict):
        raise agents.error(name, f"{name} must be a table")
    if not _NAME.fullmatch(name) or name == "none":
        cause = "use at most 40 letters, digits, - and _, and not 'none'"
        raise agents.error(name, f"{name!r} cannot name an agent: {cause}")
    table = agents.inner(values, name)
    keys = table.convert(_AgentKeys)
    if name not in known and not keys.command:
        hint = f"{suggestion(name, known)} (any other agent needs a `command`)"
        raise agents.error(name, f"unknown agent {name!r}; {hint}")
    if name not in known and keys.extensions:
        raise table.error("extensions", f"{name} loads its own extensions: put them in `command`")
    started = placeholders_in((keys.command, keys.env, keys.files))
    if "config" in started and name not in known and keys.config is None:
        raise agents.error(name, f"{name} uses {{config}}, so it needs a `config` folder to copy")
    tools = table.inner(keys.tools, "tools")
    return AgentSettings(
        command=keys.command,
        env=_environment(table.inner(keys.env, "env")),
        files=_files(table.inner(keys.files, "files")),
        tools={tool: _templates(tools, tool) for tool in keys.tools},
        config=None if keys.config is None else _inside(table, "config", keys.config),
        extensions=tuple(_inside(table, "extensions", each) for each in keys.extensions),
        routes=tuple(route.removeprefix(f"{name}.") for route in keys.routes),
    )


def shown(settings: AgentSettings) -> dict[str, Any]:
    """Gives the keys that may hold a secret as a report shows them. No file's text is shown."""
    pairs = hidden_words(tuple(f"{name}={value}" for name, value in settings.env.items()))
    values = (pair.partition("=")[2] if "=" in pair else HIDDEN for pair in pairs)
    keys = {name: value for name, value in settings.env.items() if value == "{key}"}
    return {
        "command": hidden_words(settings.command),
        "env": dict(zip(settings.env, values, strict=True)) | keys,
        "files": {path: f"<{len(text)} characters>" for path, text in settings.files.items()},
        "tools": {tool: list(templates) for tool, templates in settings.tools.items()},
    }


def _inside(table: Table, key: str, path: str) -> str:
    if not path.startswith("/") or "\0" in path:
        raise table.error(key, f"{key} takes absolute paths inside the container, not {path!r}")
    return normalized(path)


def _text(table: Table, key: str) -> str:
    if not isinstance(value := table.values[key], str):
        # A key with a dot and no quotes makes a table.
        quoted = "it, and its key," if isinstance(value, dict) else "it"
        raise table.error(key, f"the value of {key} must be a string: put {quoted} in quotes")
    if "\0" in value:
        raise table.error(key, f"the value of {key} cannot hold a NUL character")
    return value


def _environment(table: Table) -> dict[str, str]:
    for name in table.values:
        if not _VARIABLE.fullmatch(name):
            raise table.error(name, f"{name!r} cannot name a variable: use letters, digits and _")
    return {name: _text(table, name) for name in table.values}


def _files(table: Table) -> dict[str, str]:
    for path in table.values:
        if not _FILE.fullmatch(path) or {".", ".."} & set(path.split("/")):
            cause = "write it as {scratch}/FILE, {config}/FILE or an absolute path, with no .."
            raise table.error(path, f"{path!r} is no place for a file: {cause}")
    return {path: _text(table, path) for path in table.values}


def _templates(table: Table, tool: str) -> tuple[Template, ...]:
    if not TOOL_NAME.fullmatch(tool):
        raise table.error(tool, f"{tool!r} cannot name a tool: use letters, digits, -, _ and .")
    given = table.values[tool]
    templates = tuple(given) if isinstance(given, list) else (given,)
    if not all(isinstance(each, dict | str) for each in templates):
        cause = "a table of its arguments, its free text, a list of those, or [] to leave it alone"
        raise table.error(tool, f"{tool} must be {cause}")
    try:
        json.dumps(templates, allow_nan=False)
    except (TypeError, ValueError):
        raise table.error(tool, f"{tool}'s arguments hold a value that JSON lacks") from None
    kinds = [kind_of(each) for each in templates]
    if None in kinds:
        raise table.error(tool, f"{tool}'s arguments must hold exactly one of: {_KINDS}")
    if len(set(kinds)) < len(kinds) or (kinds[1:] and {ToolKind.SHELL, ToolKind.CHILD} & {*kinds}):
        raise table.error(tool, f"{tool}'s list may hold one read, one write and one edit")
    return templates
