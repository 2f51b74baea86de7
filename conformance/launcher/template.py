"""Fills in the Go templates that an engine's `--format` takes, from plain data."""

import json
import operator
import re
from collections import ChainMap, deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

#: Of the template, of its output, and of each text that a function makes on the way.
MAX_CHARACTERS = 1 << 20
MAX_DEPTH = 40
MAX_STEPS = 20_000

_SPACE = " \t\r\n"
_OPENING = re.compile(r"\{\{(-\s)?(/\*.*?\*/)?", re.DOTALL)
_CLOSING = re.compile(r"\s*?(\s-)?\}\}")
_TOKEN = re.compile(
    r"""\s*( "(?:[^"\\\n]|\\.)*" | `[^`]*` | [-+]?[0-9][\w.]* | := | [=|,(] | \.(?!\w)
           | (?:\$\w*|\)|\.?[^\W\d]\w*) (?:\.\w+)* )""",
    re.VERBOSE,
)
_VERB = re.compile(r"%([-+0 #]*)([0-9]{0,3})(\.[0-9]{0,3})?(.?)", re.DOTALL)
_CONSTANTS = {"true": True, "false": False, "nil": None}
_BLOCKS = ("if", "with", "range")


class TemplateError(Exception):
    """A template that is malformed, goes past a limit, or misuses a function."""


def fill(template: str, data: object) -> str:
    """Gives the text of `template` for `data`. Raises TemplateError.

    Unlike in Go, a field is also found in another case, and a missing one prints as nothing."""
    if len(template) > MAX_CHARACTERS:
        raise TemplateError(f"the template is longer than the limit of {MAX_CHARACTERS} characters")
    nodes, ending = _parse(_pieces(template), 0)
    if ending:
        raise TemplateError(f"unexpected {{{{{ending[0]}}}}}")
    filling = _Filling()
    filling.write(nodes, ChainMap({"$": data, ".": data}))
    return "".join(filling.output)


@dataclass(frozen=True)
class _Term:
    """A literal, a name or a pipeline in parentheses, and the fields that are looked up in it."""

    head: "str | _Pipeline"
    fields: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Pipeline:
    commands: list[list[_Term]]
    variables: list[str]
    declares: bool


@dataclass(frozen=True)
class _Block:
    keyword: str
    pipeline: _Pipeline
    body: "list[_Node]"
    otherwise: "list[_Node]"


_Node = str | _Pipeline | _Block
_Scope = ChainMap[str, Any]


def _pieces(template: str) -> Iterator[str | list[str]]:
    """Yields each stretch of text, and each action as its tokens."""
    place, trims = 0, False
    while True:
        opening = _OPENING.search(template, place)
        text = template[place : opening.start() if opening else None]
        text = text.lstrip(_SPACE) if trims else text
        yield text.rstrip(_SPACE) if opening and opening[1] else text
        if not opening:
            return
        place, tokens = opening.end(), []
        while not (closing := _CLOSING.match(template, place)):
            if not (token := _TOKEN.match(template, place)):
                raise TemplateError(f"unclosed action, at {template[place : place + 20]!r}")
            tokens.append(token[1])
            place = token.end()
        if bool(tokens) == bool(opening[2]):
            raise TemplateError("an action holds either a command or a comment")
        if tokens:
            yield tokens
        place, trims = closing.end(), bool(closing[1])


def _parse(pieces: Iterator[str | list[str]], depth: int) -> tuple[list[_Node], list[str]]:
    """Reads nodes up to an `else` or an `end`, and gives that action too."""
    nodes: list[_Node] = []
    for piece in pieces:
        if isinstance(piece, str):
            nodes.append(piece)
        elif piece[0] in ("else", "end"):
            return nodes, piece
        elif piece[0] in _BLOCKS:
            nodes.append(_block(piece, pieces, depth + 1))
        else:
            nodes.append(_whole_pipeline(piece, depth))
    return nodes, []


def _block(tokens: list[str], pieces: Iterator[str | list[str]], depth: int) -> _Block:
    pipeline = _whole_pipeline(tokens[1:], depth)
    body, ending = _parse(pieces, depth)
    otherwise: list[_Node] = []
    if ending == ["else"]:
        otherwise, ending = _parse(pieces, depth)
    elif ending[:2] in (["else", "if"], ["else", "with"]):
        otherwise, ending = [_block(ending[1:], pieces, depth + 1)], ["end"]
    if ending != ["end"]:
        raise TemplateError(f"{tokens[0]} has no end")
    return _Block(tokens[0], pipeline, body, otherwise)


def _whole_pipeline(tokens: list[str], depth: int) -> _Pipeline:
    count = 3 if tokens[1:2] == [","] else 1
    sign = "".join(tokens[count : count + 1])
    variables = tokens[:count:2] if sign in (":=", "=") and tokens[0].startswith("$") else []
    rest = deque(tokens[count + 1 :] if variables else tokens)
    commands = _commands(rest, depth)
    if rest:
        raise TemplateError("unexpected right parenthesis")
    return _Pipeline(commands, variables, sign == ":=")


def _commands(rest: deque[str], depth: int) -> list[list[_Term]]:
    if depth > MAX_DEPTH:
        raise TemplateError(f"nested deeper than the limit of {MAX_DEPTH}")
    commands: list[list[_Term]] = [[]]
    while rest and not rest[0].startswith(")"):
        token = rest.popleft()
        if token == "|":
            commands.append([])
        elif token == "(":
            inner = _Pipeline(_commands(rest, depth + 1), [], False)
            if not rest:
                raise TemplateError("unclosed left parenthesis")
            commands[-1].append(_Term(inner, tuple(rest.popleft().split(".")[1:])))
        elif token == "." or token[0] in '"`+-0123456789':
            commands[-1].append(_Term(token))
        else:
            head, *fields = token.split(".")
            if head and head[0] != "$" and head not in (*_FUNCTIONS, *_CONSTANTS, "and", "or"):
                raise TemplateError(f'function "{head}" not defined')
            commands[-1].append(_Term(head or ".", tuple(fields)))
    if not all(commands):
        raise TemplateError("missing value for command")
    return commands


class _Filling:
    """One evaluation: its output, and how much it has spent."""

    def __init__(self) -> None:
        self.output: list[str] = []
        self._length = self._steps = 0

    def write(self, nodes: list[_Node], scope: _Scope) -> None:
        self._step()
        for node in nodes:
            if isinstance(node, _Block):
                self._block(node, scope.new_child())
                continue
            value = node if isinstance(node, str) else self._pipeline(node, scope)
            if isinstance(node, _Pipeline) and node.variables:
                _assign(node, [value], scope)
            elif value is not None:
                self.output.append(_text(value))
                self._length += len(self.output[-1])
                _check_length(self._length)

    def _step(self, count: int = 1) -> None:
        self._steps += count
        if self._steps > MAX_STEPS:
            raise TemplateError(f"it takes more than the limit of {MAX_STEPS} steps")

    def _block(self, block: _Block, scope: _Scope) -> None:
        value = self._pipeline(block.pipeline, scope)
        _assign(block.pipeline, [value, value], scope)
        if not value:
            self.write(block.otherwise, scope)
        elif block.keyword != "range":
            self.write(block.body, scope.new_child({".": value} if block.keyword == "with" else {}))
        elif isinstance(value, Mapping | list | tuple):
            for key in sorted(value) if isinstance(value, Mapping) else range(len(value)):
                _assign(block.pipeline, [key, value[key]], scope)
                self.write(block.body, scope.new_child({".": value[key]}))
        else:
            raise TemplateError(f"range cannot iterate over {_text(value)[:40]}")

    def _pipeline(self, pipeline: _Pipeline, scope: _Scope) -> Any:
        piped: list[Any] = []
        for first, *terms in pipeline.commands:
            piped = [self._command(first, terms, piped, scope)]
        return piped[0]

    def _command(self, first: _Term, terms: list[_Term], piped: list[Any], scope: _Scope) -> Any:
        self._step()
        arguments = []
        is_logic = first.head in ("and", "or")
        for term in terms:
            arguments.append(self._command(term, [], [], scope))
            if is_logic and bool(arguments[-1]) == (first.head == "or"):
                return arguments[-1]
        arguments += piped
        value = (lambda *given: given[-1]) if is_logic else self._head(first.head, scope)
        for name in first.fields:
            value = _field(value, name)
        if not callable(value):
            if arguments and value is not None:
                raise TemplateError("cannot give an argument to what is not a function")
            return value
        for argument in arguments:
            self._step(len(_text(argument)) // 1000)
        try:
            result = value(*arguments)
        except (TypeError, ValueError, LookupError, AttributeError, OverflowError) as error:
            called = first.fields[-1] if first.fields else first.head
            raise TemplateError(f"error calling {called}: {error}") from None
        _check_length(len(result) if isinstance(result, str) else 0)
        return result

    def _head(self, head: str | _Pipeline, scope: _Scope) -> Any:
        if isinstance(head, _Pipeline):
            return self._pipeline(head, scope)
        for names in (scope, _FUNCTIONS, _CONSTANTS):
            if head in names:
                return names[head]
        if head[0] == "$":
            raise TemplateError(f'undefined variable "{head}"')
        try:
            if head[0] == '"':
                return head[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape")
            return head[1:-1] if head[0] == "`" else float(head) if "." in head else int(head, 0)
        except (ValueError, DeprecationWarning):
            raise TemplateError(f"bad literal {head[:40]}") from None


def _assign(pipeline: _Pipeline, values: list[Any], scope: _Scope) -> None:
    for name, value in zip(reversed(pipeline.variables), reversed(values), strict=False):
        owners = (names for names in scope.maps if pipeline.declares or name in names)
        if (owner := next(owners, None)) is None:
            raise TemplateError(f'undefined variable "{name}"')
        owner[name] = value


def _check_length(length: int) -> None:
    if length > MAX_CHARACTERS:
        raise TemplateError(f"the output is longer than the limit of {MAX_CHARACTERS} characters")


def _field(value: object, name: str) -> Any:
    if not isinstance(value, Mapping):
        return None
    if name in value:
        return value[name]
    return next((value[key] for key in value if key.lower() == name.lower()), None)


def _text(value: object) -> str:
    """Spells a value as Go's %v does."""
    if isinstance(value, Mapping):
        pairs = (f"{key}:{_text(value[key])}" for key in sorted(value) if not callable(value[key]))
        return f"map[{' '.join(pairs)}]"
    if isinstance(value, list | tuple):
        return f"[{' '.join(map(_text, value))}]"
    if isinstance(value, bool | float):
        return str(value).lower().removesuffix(".0")
    return "<nil>" if value is None else str(value)


def _json(value: object) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{_json(key)}:{_json(each)}" for key, each in value.items() if not callable(each))
        return f"{{{','.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_json, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _index(value: Any, *keys: Any) -> Any:
    for key in keys:
        if isinstance(value, Mapping):
            value = value.get(key)
        elif value is not None:
            if not 0 <= key < len(value):
                raise IndexError(f"index out of range: {key}")
            value = value[key]
    return value


def _equal(first: object, second: object, *others: object) -> bool:
    # A missing label is "" in Go, and nil here.
    first, *rest = ("" if each is None else each for each in (first, second, *others))
    return first in rest


def _join(values: Any, separator: str) -> str:
    _check_length(len(values or ()) * len(separator))
    return separator.join(map(_text, values or ()))


def _print(*values: object) -> str:
    """Puts a space between two values if neither is a string."""
    return "".join(
        ("" if isinstance(before, str | None) or isinstance(value, str | None) else " ")
        + _operand(value)
        for before, value in zip(("", *values), values, strict=False)
    )


def _operand(value: object) -> str:
    return "" if value is None else _text(value)


def _printf(layout: str, *values: Any) -> str:
    rest = deque(values)

    def spell(found: re.Match[str]) -> str:
        flags, width, precision, verb = found.groups("")
        if verb == "%" or not rest:
            return "%" if verb == "%" else f"%!{verb}(MISSING)"
        value = rest.popleft()
        if verb not in tuple("doxXef") or not isinstance(value, int | float):
            value, verb = _json(_operand(value)) if verb == "q" else _operand(value), "s"
        return str(f"%{flags}{width}{precision}{verb}" % value)

    return _VERB.sub(spell, layout)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "eq": _equal,
    "ne": lambda first, second: not _equal(first, second),
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "not": operator.not_,
    "index": _index,
    "len": lambda value: 0 if value is None else len(value),
    "slice": lambda value, start=0, end=None: None if value is None else value[start:end],
    "json": _json,
    "join": _join,
    "split": lambda text, by: _operand(text).split(by) if by else list(_operand(text)),
    "lower": lambda text: _operand(text).lower(),
    "upper": lambda text: _operand(text).upper(),
    "title": lambda text: re.sub(r"\b\w", lambda found: found[0].upper(), _operand(text)),
    "truncate": lambda text, length: _operand(text)[:length],
    "print": _print,
    "println": lambda *values: " ".join(map(_operand, values)) + "\n",
    "printf": _printf,
}
