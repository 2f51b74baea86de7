"""Changes one value of a YAML or JSONC text, in the text's own style, and keeps every other byte.

The dumpers of round-trip libraries indent a whole file anew and change its line ends, so nothing
is dumped: new text is put in at the places that the parser gives."""

import json
import re
from collections import Counter
from typing import Any

from conformance.base.textfile import BOM
from conformance.patching.tree import Entry, Keys, Kind, Node, Tree, Verbatim
from conformance.patching.writer import Refusal, line_end

_PLAIN = re.compile(r"(?:[A-Za-z_/$]|\.{1,2}[/:]|~[/:]|[0-9]+[kmgt]b?$)[\w./~:=,@${}+?%-]*(?<!:)")
_NO_TEXT = re.compile(r"true|false|yes|no|on|off|y|n|null", re.IGNORECASE)
_WIDTH = 100
_PROPERTIES = re.compile(r"(?:[&!][^\s,\[\]{}]*[ \t]*)*")


class Text:
    """A file's text as it is being edited."""

    def __init__(self, text: str, *, is_json: bool = False, document: int = 0) -> None:
        if re.search(r"\r(?!\n)", text):
            raise Refusal("the file has lines that end in CR alone; save it with LF or CRLF")
        self._bom = BOM * text.startswith(BOM)
        self._document = document
        self._break = line_end(text)
        self.tree = Tree(text.removeprefix(BOM), is_json, document)

    def __str__(self) -> str:
        return self._bom + self.tree.text

    def put(self, keys: Keys, value: Any) -> None:
        """Sets the value that keys lead to, and makes the mappings on the way that are missing."""
        nodes = self.tree.written(keys)
        node, missing = nodes[-1], keys[len(nodes) - 1 :]
        for key in reversed(missing):
            value = {key: value}
        if missing and node.kind is Kind.MAPPING:
            self._add(node, missing[0], value[missing[0]])
        else:
            self._replace(nodes[-2], keys[len(nodes) - 2], value)

    def append(self, keys: Keys, *values: Any) -> None:
        """Adds items to a list, which is made if it is missing or is written as one value.

        Items that are added together share a line, where the list's items do."""
        nodes = self.tree.written(keys)
        if len(nodes) <= len(keys) or nodes[-1].kind is not Kind.LIST:
            alone = nodes[-1].data() if len(nodes) > len(keys) else None
            self.put(keys, [*([] if alone in (None, "null", "~") else [alone]), *values])
            return
        for index, value in enumerate(values):
            self._add(self.tree.written(keys)[-1], None, value, follows=index > 0)

    def tag(self, keys: Keys, tag: str) -> None:
        """Puts a tag on the value of a mapping's key."""
        *_, parent, node = self.tree.written(keys)
        if node.tag is None and (entry := parent.entry(keys[-1])):
            at = self._after_colon(entry)
            self._splice(at, at, f" {tag}")

    def remove(self, keys: Keys, count: int = 1) -> None:
        """Removes `count` entries in a row. Those with a comment become comments, to keep it."""
        *_, grandparent, parent = [self.tree.root, *self.tree.written(keys[:-1])]
        first = next(at for at, e in enumerate(parent.entries) if e is parent.entry(keys[-1]))
        gone = parent.entries[first : first + count]
        start, end = gone[0].start, gone[-1].node.end
        if parent.is_flow:
            self._remove_in_flow(parent, gone)
        elif not self._leads(start) and parent.entries[first + count :]:
            # It shares its line with the dash of the item that holds it.
            self._splice(start, end, "")
        elif len(gone) < len(parent.entries):
            self._remove_lines(start, end)
        elif holder := grandparent.entry(keys[-2]):
            # A key with nothing under it would be null.
            at = len(self.tree.bare[:start].rstrip()) if holder.key else start
            self._remove_lines(start, end, (at, " []" if parent.kind is Kind.LIST else " {}"))

    def _remove_in_flow(self, parent: Node, gone: list[Entry]) -> None:
        text, bare = self.tree.text, self.tree.bare
        start, end = gone[0].start, gone[-1].node.end
        after = len(bare) - len(bare[end:].lstrip())
        before = len(bare[:start].rstrip()) - 1
        is_followed = bare[after] == ","
        comma = after if is_followed else before if bare[before] == "," else None
        # A comma that stays would change the list's habit of having none at its end.
        far = comma if comma is not None and (comma < start or "\n" in text[end:comma]) else None
        until = after + 1 if is_followed and far is None else end
        is_alone = not (
            text[self._line_start(start) : start] + bare[until : self._line_end(until)]
        ).strip()
        if is_alone and not self._opens_a_comment(until):
            self._remove_lines(start, until, (far, None) if far is not None else None)
            return
        beside = slice(max(before + 1, self._line_start(start)), self._next_token(until))
        left = ""
        if text[beside] != bare[beside] and self._has_comment(beside.start, beside.stop):
            left = " ".join(text[start:end].split()).replace("*/", "* /")
        if left and self.tree.is_json:
            cuts = [(start, end, f"/* {left} */"), *([(comma, comma + 1, "")] if comma else [])]
        elif left and (at := self._comment_at(start, beside.stop)) < end:
            # Only a comment can end a line of a YAML flow, so the whole entry becomes comments.
            self._splice(until, until, self._break + self._indent(start))
            self._splice(start, start, self._break + self._indent(start))
            moved = len(self._break + self._indent(start))
            self._remove_lines(start + moved, until + moved)
            return
        else:
            cuts = [(at + 1, at + 1, f" (removed: {left})")] if left else []
            cuts += self._cuts(start, end, comma)
        self._splice_all(cuts)

    def _cuts(self, start: int, end: int, comma: int | None) -> list[tuple[int, int, str]]:
        """The entry, its comma, and the blanks that parted it from a neighbour on its line."""
        text = self.tree.text
        if comma is not None and comma >= end and not text[end:comma].strip(" \t"):
            rest = text[comma + 1 : self._line_end(comma)]
            if self.tree.bare[comma + 1 : self._line_end(comma)].strip():
                return [(start, comma + 1 + len(rest) - len(rest.lstrip()), "")]
            end, comma = comma + 1, None
        if not self._leads(start) and (comma is not None or text[end - 1] == ","):
            start = len(text[:start].rstrip(" \t"))
        return [(start, end, ""), *([(comma, comma + 1, "")] if comma is not None else [])]

    def _remove_lines(
        self, start: int, end: int, also: tuple[int, str | None] | None = None
    ) -> None:
        """`also` is a text to put in elsewhere, or with None a comma to take out."""
        text = self.tree.text
        first, last = self._line_start(start), self._line_end(end)
        cuts = [(also[0], also[0] + (also[1] is None), also[1] or "")] if also else []
        above = self._line_start(max(first - 1, 0))
        is_headed = not self.tree.bare[above:first].strip() and text[above:first].strip()
        if not self._leads(start):
            cuts.append((start, end, ""))
        elif is_headed or self._has_comment(first, last):
            indent, mark = self._indent(start), "// " if self.tree.is_json else "# "
            lines = self._outside_comments(first, last)
            cuts += [(at, at, mark) for at in (self._after(line, indent) for line in lines)]
        elif last < len(text):
            cuts.append((first, text.index("\n", last) + 1, ""))
        else:
            cuts.append((len(text[:first].removesuffix("\n").removesuffix("\r")), last, ""))
        self._splice_all(cuts)

    def _outside_comments(self, first: int, last: int) -> list[int]:
        """The starts of the lines that hold more than blanks or a line comment."""
        lines = re.finditer(r"(?m)^[ \t]*(?!//|#)\S", self.tree.text[first:last])
        return [first + found.start() for found in lines]

    def _after(self, line: int, indent: str) -> int:
        return line + min(len(indent), len(self._indent(line)))

    def _replace(self, parent: Node, key: str | int, value: Any) -> None:
        entry = parent.entry(key)
        assert entry is not None
        node, text = entry.node, self.tree.text
        if parent.is_flow or not (value and isinstance(value, list | dict)):
            kept = "" if isinstance(value, Verbatim) else self._properties(node)
            # Old parsers refuse a bare colon in flow style, but this file already has one.
            may_be_bare = ":" in node.value and not re.search("[,{}?]", str(value))
            spelled = self._inline(value, node.style, in_flow=parent.is_flow and not may_be_bare)
            start = node.start
            if node.kind is not Kind.SCALAR and not node.is_flow and node.entries and entry.key:
                start = self._after_colon(entry)
            space = " " * (text[start - 1] in ":-" and not self.tree.is_json)
            self._splice(start, node.end, space + kept + spelled)
            return
        column = entry.start - self._line_start(entry.start)
        head, *rest = self._block(entry.name if entry.key else None, value, column, entry.start)
        start = self._after_colon(entry) if entry.key else entry.start
        kept = f" {self._properties(node)}".rstrip() if entry.key else head.lstrip()
        self._splice_all([(start, node.end, kept), self._lines_after(node.end, rest)])

    def _add(self, parent: Node, key: str | int | None, value: Any, follows: bool = False) -> None:
        last = parent.entries[-1] if parent.entries else None
        scalars = [each.node for each in parent.entries if each.node.kind is Kind.SCALAR]
        style = scalars[-1].style if scalars and key is None else ""
        if last and not parent.is_flow:
            column = last.start - self._line_start(last.start)
            lines = self._block(key, value, column, last.start, style)
            self._splice(*self._lines_after(self._with_deeper_comments(last, column), lines))
            return
        name = "" if key is None else f"{self._inline(key, '', in_flow=True)}: "
        spelled = name + self._inline(value, style, in_flow=True)
        close = parent.end - 1
        if last is None and not self._leads(close):
            self._splice(close, close, spelled)
            return
        end = last.node.end if last else len(self.tree.bare[:close].rstrip())
        comma = self.tree.bare.find(",", end, close)
        shares_lines = last and not all(self._leads(each.start) for each in parent.entries)
        if not self._leads(close) or (follows and shares_lines):
            if last and not shares_lines and not follows:
                self._splice(end, end, f",{self._break}{self._indent(last.start)}{spelled}")
            elif last and not follows and self._column(end) + len(spelled) > _WIDTH:
                indent = self._indent(parent.start) + self._step()
                self._splice(end, end, f",{self._break}{indent}{spelled}")
            else:
                self._splice(end, end, f", {spelled}")
            return
        indent = self._indent(close) + self._step()
        if last and self._line_start(last.start) > parent.start:
            indent = self._indent(last.start)
        lines = self._laid_out(name, value, indent, style)
        lines[-1] += "," * (comma >= 0)
        at = max(end, comma)
        if self._opens_a_comment(at):
            at = len(self.tree.text[:close].rstrip())
        cuts = [(end, end, ",")] if last and comma < 0 else []
        self._splice_all([*cuts, self._lines_after(at, lines)])

    def _laid_out(self, name: str, value: Any, indent: str, style: str) -> list[str]:
        """A key's list or mapping gets a line for each entry, since more of them may follow."""
        if not (name and value and isinstance(value, list | dict)):
            return [indent + name + self._inline(value, style, in_flow=True)]
        if isinstance(value, list):
            items, brackets = [self._inline(each, "", in_flow=True) for each in value], "[]"
        else:
            items = [self._inline({k: v}, "", in_flow=True)[1:-1] for k, v in value.items()]
            brackets = "{}"
        lines = [f"{indent}{self._step()}{item}," for item in items]
        return [indent + name + brackets[0], *lines[:-1], lines[-1][:-1], indent + brackets[1]]

    def _block(
        self, key: str | int | None, value: Any, column: int, near: int, style: str = ""
    ) -> list[str]:
        head = " " * column + ("-" if key is None else f"{self._inline(key, '')}:")
        if not (value and isinstance(value, list | dict)):
            return [head if value is None else f"{head} {self._inline(value, style)}"]
        kind = Kind.LIST if isinstance(value, list) else Kind.MAPPING
        deeper = column + (2 if key is None else self._block_step(kind, near))
        items = value.items() if isinstance(value, dict) else ((None, each) for each in value)
        lines = [line for name, each in items for line in self._block(name, each, deeper, near)]
        return [f"{head} {lines[0].lstrip()}", *lines[1:]] if key is None else [head, *lines]

    def _inline(self, value: Any, style: str, in_flow: bool = False) -> str:
        if isinstance(value, list):
            return f"[{', '.join(self._inline(each, '', True) for each in value)}]"
        if isinstance(value, dict):
            pairs = (
                (self._inline(k, "", True), self._inline(v, "", True)) for k, v in value.items()
            )
            return "{" + ", ".join(f"{key}: {each}" for key, each in pairs) + "}"
        if isinstance(value, Verbatim):
            return value
        if not isinstance(value, str) or self.tree.is_json or style == '"':
            return json.dumps(value, ensure_ascii=False)
        is_plain = _PLAIN.fullmatch(value) and not _NO_TEXT.fullmatch(value)
        if is_plain and style != "'" and not (in_flow and re.search(r"[,{}:?]", value)):
            return value
        quotes = Counter(node.style for node in self.tree.nodes())
        if value.isprintable() and (style == "'" or quotes["'"] > quotes['"']):
            return "'" + value.replace("'", "''") + "'"
        return json.dumps(value, ensure_ascii=False)

    def _block_step(self, kind: Kind, near: int) -> int:
        """How much deeper than its key the nearest list, or mapping, is written."""
        examples = [
            entry
            for node in self.tree.nodes()
            for entry in node.entries
            if entry.key and entry.node.kind is kind and not entry.node.is_flow
        ]
        if not examples:
            return self._block_step(Kind.MAPPING, near) if kind is Kind.LIST else 2
        nearest = min(examples, key=lambda entry: (entry.start > near, abs(entry.start - near)))
        return self._column(nearest.node.entries[0].start) - self._column(nearest.start)

    def _step(self) -> str:
        starts = (entry.start for node in self.tree.nodes() for entry in node.entries)
        return next(filter(None, (self._indent(at) for at in starts if self._leads(at))), "  ")

    def _with_deeper_comments(self, entry: Entry, column: int) -> int:
        """The entry's end, past the comments that are indented beneath it."""
        end = self._line_end(entry.node.end)
        # A list may stand in its key's own column, and so may an item that is commented out.
        item = rf"| {{{column}}}# ?- " if entry.node.kind is Kind.LIST else ""
        comments = re.compile(rf"(?:\r?\n(?: {{{column + 1},}}#{item})[^\r\n]*)*")
        deeper = comments.match(self.tree.text, end)
        return deeper.end() if deeper else end

    def _properties(self, node: Node) -> str:
        found = _PROPERTIES.match(self.tree.text, node.start, node.end)
        return f"{found[0].rstrip()} " if found and found[0] else ""

    def _lines_after(self, at: int, lines: list[str]) -> tuple[int, int, str]:
        at = self._line_end(at)
        return at, at, "".join(self._break + line for line in lines)

    def _after_colon(self, entry: Entry) -> int:
        return self.tree.bare.index(":", entry.key.end if entry.key else entry.start) + 1

    def _opens_a_comment(self, at: int) -> bool:
        """Whether the rest of a line starts a comment that runs on past it."""
        rest = self.tree.text[at : self._line_end(at)]
        return self.tree.is_json and rest.rfind("/*") > rest.rfind("*/")

    def _has_comment(self, start: int, end: int) -> bool:
        return self._comment_at(start, end) < end

    def _comment_at(self, start: int, end: int) -> int:
        text, bare = self.tree.text, self.tree.bare
        return next((at for at in range(start, end) if text[at].strip() and bare[at] == " "), end)

    def _next_token(self, at: int) -> int:
        rest = self.tree.bare[at : self._line_end(at)]
        return at + len(rest) - len(rest.lstrip())

    def _leads(self, at: int) -> bool:
        return not self.tree.bare[self._line_start(at) : at].strip()

    def _indent(self, at: int) -> str:
        line = self.tree.text[self._line_start(at) : self._line_end(at)]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _column(self, at: int) -> int:
        return at - self._line_start(at)

    def _line_start(self, at: int) -> int:
        return self.tree.text.rfind("\n", 0, at) + 1

    def _line_end(self, at: int) -> int:
        found = re.compile(r"\r?\n").search(self.tree.text, at)
        return found.start() if found else len(self.tree.text)

    def _splice(self, start: int, end: int, new: str) -> None:
        self._splice_all([(start, end, new)])

    def _splice_all(self, cuts: list[tuple[int, int, str]]) -> None:
        """Of two texts that are put in at one place, the earlier one comes first."""
        text = self.tree.text
        for start, end, new in sorted(cuts, key=lambda cut: cut[0])[::-1]:
            text = text[:start] + new + text[end:]
        self.tree = Tree(text, self.tree.is_json, self._document)
