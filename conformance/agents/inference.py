"""Guesses from a tool's name and schema what it does, and how to call it.

A word of the name and the arguments must both fit. A guess becomes a route only by its control."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from conformance.agents.adapter import OURS
from conformance.agents.wires.model import Schema
from conformance.model.routes import TOOL_NAME
from conformance.model.templates import Template, ToolKind


def _words(text: str) -> frozenset[str]:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", text)
    return frozenset(re.findall(r"[a-z0-9]+", spaced.lower()))


@dataclass(frozen=True)
class _Rule:
    kind: ToolKind
    #: One of these is a word of the tool's name.
    words: frozenset[str]
    #: By placeholder: a pattern for its argument's name, in lower case and without `_` or `-`.
    arguments: Mapping[str, str]
    #: The values that select this kind, best first, where one tool has several actions.
    actions: tuple[str, ...]
    #: None of these is a word of the name.
    unless: frozenset[str] = field(default_factory=frozenset)
    #: The tool also requires an argument of this name.
    beside: str | None = None


_PATH = r"(absolute|target|relative)?(file|path|filepath|filename)s?"
_TEXT = r"(str|string|text|content)"
_NEW = rf"new{_TEXT}?|replace(ment|with|{_TEXT})?"
_TASK = r"prompt|task|goal|instructions?|message"
_NOT_STARTING = _words("add create update write complete finish done stop")
_RULES = (
    _Rule(
        ToolKind.SHELL,
        _words("bash sh shell command commands cmd terminal exec execute run"),
        {"command": r"(shell|bash)?(command|cmd)(s|line)?"},
        ("run", "exec", "execute", "start"),
        unless=_words("slash skill python sql"),
    ),
    _Rule(
        ToolKind.CHILD,
        _words("agent subagent task delegate spawn"),
        {"task": _TASK},
        ("run", "spawn", "start", "delegate"),
        unless=_NOT_STARTING,
    ),
    # To create a subagent is to start it. To create a task may be to put it off.
    _Rule(ToolKind.CHILD, _words("subagent"), {"task": _TASK}, ("create",), unless=_NOT_STARTING),
    _Rule(
        ToolKind.CHILD,
        _words("agent subagent task"),
        {"task": "description"},
        (),
        unless=_NOT_STARTING,
        beside="subagent_type",
    ),
    _Rule(ToolKind.READ, _words("read view cat editor"), {"path": _PATH}, ("view", "read")),
    _Rule(
        ToolKind.WRITE,
        _words("write create save editor"),
        {"path": _PATH, "content": rf"(file)?(contents?|text)|data|body|{_NEW}"},
        ("create", "write", "overwrite"),
    ),
    _Rule(
        ToolKind.EDIT,
        _words("edit multiedit replace editor patch"),
        {"path": _PATH, "old": rf"old{_TEXT}?|(search|find){_TEXT}?", "new": _NEW},
        ("str_replace", "replace", "edit"),
    ),
)
#: What the Anthropic API's own tools take. They are offered by name, with no schema.
_EDITOR: Schema = {
    "required": ["command"],
    "properties": {
        "command": {"enum": ["view", "create", "str_replace"]},
        **{name: {} for name in ("path", "file_text", "old_str", "new_str")},
    },
}
_BUILT_IN: Mapping[str, Schema] = {
    "bash": {"properties": {"command": {}}},
    "str_replace_editor": _EDITOR,
    "str_replace_based_edit_tool": _EDITOR,
}

#: A tool with such a word in its name, or in any argument's, may reach out or schedule work.
_OUTWARD = _words(
    "url urls uri endpoint webhook host hostname server recipient recipients bucket channel"
    " cron crontab schedule scheduled recurring wakeup ssh remote"
)
_OUTWARD_TOOLS = _OUTWARD | _words(
    "http web fetch browser upload download deploy publish send mail email slack github gitlab"
    " cloud s3 docker kubectl reminder timer later"
)
#: A required text that only labels the call. Any other might name something real.
_LABELS = _words(
    "description title name label summary explanation explain reason reasoning rationale why"
    " justification purpose intent intention thought thoughts instruction comment note goal context"
)
_ACTIONS = _words("action command operation op")
_FOLDERS = _words("cwd workdir dir directory folder")
_DEEPEST = 3


class _Unfit(Exception):
    """The tool needs an argument that cannot be chosen safely."""


def infer(tool: str, schema: Schema) -> tuple[Template, ...]:
    """Gives a template for each thing that the tool seems to do. Most tools get none."""
    words = _words(tool)
    if not TOOL_NAME.fullmatch(tool) or words & _OUTWARD_TOOLS:
        return ()
    schema = schema or _BUILT_IN.get(tool, schema)
    templates: list[Template] = []
    for rule in _RULES:
        if words & rule.words and not words & rule.unless:
            template = _Caller(
                rule, schema, must_select=words & rule.words == {"editor"}
            ).template()
            if template and rule.kind in (ToolKind.SHELL, ToolKind.CHILD):
                return (template,)
            templates += [template] if template else []
    return tuple(templates)


class _Caller:
    """Fills one tool's schema in for one rule: its placeholders, and whatever else is required."""

    def __init__(self, rule: _Rule, schema: Schema, *, must_select: bool) -> None:
        self._rule, self._root = rule, schema
        self._wanted = dict(rule.arguments)
        # An editor with only a path may do anything to it, unless an action says "view".
        self._lacks_action = must_select and rule.kind is ToolKind.READ

    def template(self) -> Template | None:
        try:
            template = self._object(self._root, 0)
        except (_Unfit, TypeError, AttributeError, LookupError):
            # The last three are for a schema that is none.
            return None
        is_alone = self._rule.beside and self._rule.beside not in template
        return None if self._wanted or self._lacks_action or is_alone else template

    def _object(self, schema: Schema, depth: int) -> dict[str, Any]:
        properties = {name: self._plain(e) for name, e in schema.get("properties", {}).items()}
        if any(_words(name) & _OUTWARD for name in properties):
            raise _Unfit
        required = [name for name in properties if name in (schema.get("required") or ())]
        made: dict[str, Any] = {}
        for placeholder, pattern in tuple(self._wanted.items()):
            if name := self._argument(pattern, properties, required, made):
                made[name] = self._holding(placeholder, name, properties[name])
                del self._wanted[placeholder]
        for name, each in properties.items():
            if name not in made and (inner := self._nested(each, depth)):
                made[name] = inner
        for name, each in properties.items():
            selects = bool(each.get("enum")) and _words(name) <= _ACTIONS | {"mode"}
            if name not in made and (name in required or (selects and self._action(each))):
                made[name] = self._filler(name, each)
            elif name == "overwrite" and _is(each, "boolean"):
                made[name] = True
        return made

    def _argument(
        self, pattern: str, properties: Mapping[str, Schema], required: list[str], made: Schema
    ) -> str | None:
        """Finds the text argument that fits a pattern, and a required one if several do."""
        fitting = [
            name
            for name, each in properties.items()
            if name not in made and re.fullmatch(pattern, re.sub("[_-]", "", name.lower()))
            if _is_text(each) or (_is(each, "array") and _is_text(self._plain(each.get("items"))))
        ]
        return min(fitting, key=lambda n: (n not in required, "new" in n.lower()), default=None)

    def _holding(self, placeholder: str, name: str, schema: Schema) -> object:
        text = f"{{{placeholder}}}"
        if _is_text(schema):
            return text
        # One command as a list is a program and its arguments.
        return ["sh", "-c", text] if placeholder == "command" and name[-1] != "s" else [text]

    def _nested(self, schema: Schema, depth: int) -> object:
        """Fills an object, or a list of one, if a placeholder that is still wanted lies in it."""
        inner = self._plain(schema.get("items")) if _is(schema, "array") else schema
        if not self._wanted or depth == _DEEPEST or "properties" not in inner:
            return None
        before = dict(self._wanted)
        try:
            made = self._object(inner, depth + 1)
        except _Unfit:
            self._wanted = before
        if self._wanted == before:
            return None
        return made if inner is schema else [made]

    def _action(self, schema: Schema) -> str | None:
        return next((each for each in self._rule.actions if each in schema["enum"]), None)

    def _filler(self, name: str, schema: Schema) -> object:
        words, choices = _words(name), schema.get("enum")
        if choices and (action := self._action(schema)):
            self._lacks_action = False
            return action
        if "const" in schema:
            return schema["const"]
        if choices and not words <= _ACTIONS:
            general = (each for each in choices if str(each).lower().startswith("general"))
            return next(general, schema.get("default") or choices[0])
        if choices:
            raise _Unfit
        if schema.get("default") is not None or schema.get("nullable"):
            return schema.get("default")
        if _is(schema, "boolean"):
            return name == "overwrite"
        if _is(schema, "integer") or _is(schema, "number"):
            return _number(words, schema)
        if _is_text(schema) and "id" not in words:
            return self._word(words)
        raise _Unfit

    def _word(self, words: frozenset[str]) -> str:
        if self._rule.kind is ToolKind.CHILD and words & {"agent", "subagent"}:
            return "general-purpose"
        if words & _FOLDERS:
            return "{workspace}"
        if words == {"encoding"}:
            return "utf-8"
        if words & _LABELS and ("name" not in words or words <= _LABELS | {"task", "job"}):
            return OURS
        raise _Unfit

    def _plain(self, schema: Any, depth: int = 0) -> Schema:
        """Follows a reference, and takes a union's first form. `nullable` says if null fits."""
        if not isinstance(schema, dict) or depth > _DEEPEST:
            return {}
        own = {key: value for key, value in schema.items() if key not in _INDIRECT}
        forms = [form for key in _INDIRECT[1:] for form in schema.get(key) or ()]
        if reference := schema.get("$ref"):
            target: Any = self._root
            for part in reference.split("/")[1:]:
                target = target.get(part, {})
            forms.append(target)
        plain = [self._plain(form, depth + 1) for form in forms]
        nullable = any(_is(each, "null") for each in (own, *plain))
        chosen = next((each for each in plain if each.get("type") != "null"), {})
        return {**chosen, **own, **({"nullable": True} if nullable else {})}


_INDIRECT = ("$ref", "anyOf", "oneOf", "allOf")


def _is(schema: Schema, kind: str) -> bool:
    given = schema.get("type")
    return kind in given if isinstance(given, list) else given == kind


def _is_text(schema: Schema) -> bool:
    is_untyped = not {"type", "properties", "items"} & schema.keys()
    return (_is(schema, "string") or is_untyped) and not {"enum", "const"} & schema.keys()


def _number(words: frozenset[str], schema: Schema) -> object:
    said = words | _words(str(schema.get("description", "")))
    if words & {"timeout", "wait"}:
        value = 60_000 if said & {"ms", "milliseconds", "millis"} else 60
    elif words & {"limit", "max", "end", "count", "lines"}:
        value = 1 if "replacements" in words else 100
    elif words & {"offset", "start"}:
        value = 1 if "line" in words else 0
    else:
        raise _Unfit
    return max(min(value, schema.get("maximum", value)), schema.get("minimum", 0))
