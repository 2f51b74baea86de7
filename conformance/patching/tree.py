"""Where each value of a YAML or JSONC text stands, as libyaml's parser finds it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import yaml

from conformance.launch.jsonc import parse_jsonc
from conformance.patching.writer import Refusal

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_JSON_PIECE = re.compile(
    r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|//[^\r\n]*|/\*.*?\*/""", re.DOTALL
)
_LITERAL = re.compile(r"true|false|True|False|null|~|-?[0-9][0-9a-fox.]*")

#: The keys and indexes that lead to a value.
Keys = tuple[str | int, ...]


class Verbatim(str):
    """A number, a switch or a tagged value, which is written with no quotes."""


class Kind(Enum):
    """What a node is."""

    SCALAR = auto()
    LIST = auto()
    MAPPING = auto()
    ALIAS = auto()


@dataclass
class Node:
    """One value, from its anchor or tag to its last character."""

    kind: Kind
    start: int
    end: int
    value: str = ""
    #: A scalar's quote, or the indicator of a block scalar.
    style: str = ""
    #: For an alias, the one that it names.
    anchor: str | None = None
    tag: str | None = None
    is_flow: bool = False
    entries: list[Entry] = field(default_factory=list)
    aliased: Node | None = None

    @property
    def real(self) -> Node:
        """Itself, or what it is an alias of."""
        return self.aliased or self

    def entry(self, key: str | int) -> Entry | None:
        """Finds an entry that is written in this very node. Of two with one key, the last."""
        return next((each for each in reversed(self.entries) if each.name == key), None)

    def merged(self) -> dict[str | int, Node]:
        """Gives its values by key or index, through an alias and with what `<<` merges in."""
        values: dict[str | int, Node] = {}
        if merge := self.real.entry("<<"):
            named = merge.node.real
            for each in [e.node for e in named.entries] if named.kind is Kind.LIST else [named]:
                values = each.merged() | values
        return values | {each.name: each.node for each in self.real.entries if each is not merge}

    def data(self) -> Any:
        """Gives a copy as lists, dicts and texts, to be written elsewhere."""
        node = self.real
        if node.kind is not Kind.SCALAR:
            values = {key: each.data() for key, each in node.merged().items()}
            return list(values.values()) if node.kind is Kind.LIST else values
        if node.style:
            return node.value
        return Verbatim(node.value) if _LITERAL.fullmatch(node.value) else node.value or None


@dataclass
class Entry:
    """An item of a list or a mapping. It starts at its dash or its key, if it has one."""

    name: str | int
    start: int
    node: Node
    key: Node | None = None


class Tree:
    """A text with no BOM, parsed. Raises Refusal for one that cannot be."""

    def __init__(self, text: str, is_json: bool, document: int = 0) -> None:
        self.text, self.is_json = text, is_json
        # With no comments and no escapes, JSONC is YAML in flow style.
        parsed = _JSON_PIECE.sub(_masked, text).replace("\t", " ") if is_json else text
        self._lines = [0, *(found.end() for found in _BREAK.finditer(parsed)), len(text)]
        self._anchors: dict[str | None, Node] = {}
        #: The anchors that some alias names.
        self.reused: set[str | None] = set()
        try:
            #: The text with blanks for its comments.
            self.bare = parsed if is_json else self._without_comments()
            events = iter(yaml.parse(parsed, _LOADER))
            starts = (each for each in events if isinstance(each, yaml.DocumentStartEvent))
            self.root = [self._node(next(events), events) for _ in starts][document]
        except yaml.YAMLError:
            raise Refusal("the file is written in a style that cannot be edited") from None

    def written(self, keys: Keys) -> list[Node]:
        """Gives the nodes on the way to a value, for as far as each is written in the last."""
        nodes = [self.root]
        for key in keys:
            if not (entry := nodes[-1].entry(key)):
                break
            nodes.append(entry.node)
        return nodes

    def find(self, keys: Keys) -> Node | None:
        """Gives the value that keys lead to, through aliases and merges."""
        node: Node | None = self.root
        for key in keys:
            node = node and node.merged().get(key)
        return node and node.real

    def nodes(self, top: Node | None = None) -> Iterator[Node]:
        """Gives every node that is written in the document, or in a part of it."""
        yield (top := top or self.root)
        for entry in top.entries:
            yield from self.nodes(entry.node)

    def _at(self, mark: Any) -> int:
        return int(self._lines[mark.line] + mark.column)

    def _without_comments(self) -> str:
        pieces, reached = [], 0
        for token in yaml.scan(self.text, _LOADER):
            start, end = self._at(token.start_mark), self._at(token.end_mark)
            if end > reached:
                pieces += [_blank(self.text[reached:start]), self.text[max(start, reached) : end]]
                reached = end
        return "".join(pieces) + _blank(self.text[reached:])

    def _node(self, event: Any, events: Iterator[Any]) -> Node:
        start, end = self._at(event.start_mark), self._at(event.end_mark)
        if isinstance(event, yaml.AliasEvent):
            self.reused.add(event.anchor)
            return Node(
                Kind.ALIAS, start, end, anchor=event.anchor, aliased=self._anchors[event.anchor]
            )
        node = Node(Kind.SCALAR, start, end, anchor=event.anchor, tag=event.tag)
        self._anchors[event.anchor] = node
        if isinstance(event, yaml.ScalarEvent):
            node.style, spelled = event.style or "", self.text[start:end]
            node.value = parse_jsonc(spelled, "") if self.is_json and node.style else event.value
            node.end = start + len(spelled.rstrip())
            return node
        node.kind = Kind.LIST if isinstance(event, yaml.SequenceStartEvent) else Kind.MAPPING
        node.is_flow = bool(event.flow_style)
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            first = self._node(event, events)
            if node.kind is Kind.MAPPING:
                entry = Entry(first.value, first.start, self._node(next(events), events), first)
            else:
                at = first.start if node.is_flow else self.bare.rindex("-", 0, first.start)
                entry = Entry(len(node.entries), at, first)
            node.entries.append(entry)
        node.end = self._at(event.end_mark) if node.is_flow else node.entries[-1].node.end
        return node


def _blank(text: str) -> str:
    return re.sub(r"[^\r\n]", " ", text)


def _masked(piece: re.Match[str]) -> str:
    text = piece[0]
    return _blank(text) if text[0] == "/" else text[0] + "x" * (len(text) - 2) + text[0]
