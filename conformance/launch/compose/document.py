"""One compose file as it is written: its size with aliases expanded, its values and its lines."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from conformance.base.errors import BadInput
from conformance.base.textfile import MEGABYTE, NO_DRAFTS, Drafts, read_text

MAX_DEPTH = 64
MAX_VALUES = 50_000
MAX_CHARACTERS = 8 * MEGABYTE

# libyaml takes the same tabs as Compose's parser, which PyYAML's own does not.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass
class Size:
    """How large some YAML is, with its aliases expanded."""

    values: int = 0
    characters: int = 0
    depth: int = 0

    def add(self, other: "Size", levels_down: int = 0) -> None:
        """Counts in another part, which lies `levels_down` below this one's top."""
        self.values += other.values
        self.characters += other.characters
        self.depth = max(self.depth, other.depth + levels_down)

    def check(self, place: str) -> None:
        """Raises BadInput, naming the place, if the size is past a limit."""
        if self.depth > MAX_DEPTH:
            raise BadInput(f"{place}: nested deeper than the limit of {MAX_DEPTH} levels")
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            raise BadInput(
                f"{place}: expands, with its aliases and includes, past the limit of "
                f"{MAX_VALUES:,} values or {MAX_CHARACTERS // MEGABYTE} MB"
            )


@dataclass(frozen=True)
class Document:
    """One YAML document of a compose file, with the line on which each key is written."""

    path: Path
    size: Size
    #: Dicts, lists, strings and None: every scalar is left as the text that was written.
    data: dict[str, Any] = field(repr=False)
    lines: dict[tuple[str, ...], int] = field(repr=False)

    @property
    def services(self) -> dict[str, dict[str, Any]]:
        return {name: mapping(body) for name, body in mapping(self.data.get("services")).items()}

    def place(self, keys: Sequence[str]) -> str:
        """Names the file, and the line that these keys lead to if it is known."""
        line = self.lines.get(tuple(keys))
        return f"{self.path}: line {line}" if line else str(self.path)

    def scalars(self) -> list[tuple[tuple[str, ...], str]]:
        """Lists every string, with the keys that lead to it."""
        return [(keys, value) for keys in self.lines if isinstance(value := self._at(keys), str)]

    def _at(self, keys: tuple[str, ...]) -> Any:
        value: Any = self.data
        for key in keys:
            value = value[int(key)] if isinstance(value, list) else value[key]
        return value


def mapping(value: Any) -> dict[str, Any]:
    """Gives the value if it is a mapping, or an empty one. Compose complains of other shapes."""
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    """Gives as a list the value of a key that takes one item or a list of them."""
    return value if isinstance(value, list) else [] if value is None else [value]


def read_documents(path: Path, drafts: Drafts = NO_DRAFTS) -> list[Document]:
    """Reads a compose file's YAML documents, which Compose lays each over the one before it."""
    if path.exists() and not path.is_file():
        raise BadInput(f"{path}: cannot be read: not a regular file")
    text = read_text(path, drafts=drafts)
    try:
        sizes = _measure(text, path)
        roots = list(yaml.compose_all(text, _LOADER))
    except yaml.MarkedYAMLError as error:
        raise BadInput(f"{path}: {_cause(error, text)}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise BadInput(f"{path}: line {line}: holds a control character") from None
    documents = []
    for root, size in zip(roots, sizes, strict=True):
        lines: dict[tuple[str, ...], int] = {}
        data = _value(root, (), lines)
        if not isinstance(data, dict):
            line = root.start_mark.line + 1
            raise BadInput(f"{path}: line {line}: expected a mapping, such as `services:`")
        documents.append(Document(path, size, data, lines))
    if not documents:
        raise BadInput(f"{path}: line 1: it is empty; expected `services:`")
    return documents


def _measure(text: str, path: Path) -> list[Size]:
    """Sizes are added up from the parser's events, so that no alias is ever expanded."""
    sizes: list[Size] = []
    total = Size()
    anchors: dict[str | None, Size] = {}
    unclosed: list[tuple[str | None, Size]] = []
    for event in yaml.parse(text, _LOADER):
        place = f"{path}: line {event.start_mark.line + 1 if event.start_mark else 1}"
        if isinstance(event, yaml.CollectionStartEvent):
            anchors.pop(event.anchor, None)
            unclosed.append((event.anchor, Size(values=1)))
            total.add(Size(values=1), len(unclosed))
            total.check(place)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, size = unclosed.pop()
            anchors[anchor] = size
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = size = Size(1, len(event.value))
            total.add(size)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise BadInput(f"{place}: *{event.anchor} names no anchor that ends before it")
            size = anchors[event.anchor]
            total.add(size, len(unclosed))
        else:
            continue
        total.check(place)
        if unclosed:
            unclosed[-1][1].add(size, 1)
        else:
            sizes.append(size)
    return sizes


def _value(node: yaml.Node, keys: tuple[str, ...], lines: dict[tuple[str, ...], int]) -> Any:
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") or node.tag == "!reset" else node.value
    if isinstance(node, yaml.SequenceNode):
        entries = {str(index): (item, item) for index, item in enumerate(node.value)}
    else:
        entries = _entries(node)
    values = {}
    for name, (key, item) in entries.items():
        lines[(*keys, name)] = key.start_mark.line + 1
        values[name] = _value(item, (*keys, name), lines)
    return list(values.values()) if isinstance(node, yaml.SequenceNode) else values


def _entries(node: yaml.Node) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """A mapping's keys and values, with those that `<<` merges in."""
    entries: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    for key, item in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.tag.endswith(":merge"):
            for merged in item.value if isinstance(item, yaml.SequenceNode) else [item]:
                entries = _entries(merged) | entries
        elif isinstance(key, yaml.ScalarNode):
            entries[key.value] = key, item
    return entries


def _cause(error: yaml.MarkedYAMLError, text: str) -> str:
    index = error.problem_mark.line if error.problem_mark else 0
    if any(line.lstrip(" ").startswith("\t") for line in text.split("\n")[index : index + 1]):
        return f"line {index + 1}: indented with a tab, which YAML forbids; use spaces"
    cause = f"line {index + 1}: {error.problem}"
    if error.context_mark:
        cause += f" ({error.context}, from line {error.context_mark.line + 1})"
    return cause
