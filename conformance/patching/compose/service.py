"""One service's keys across a project's files, changed so that no other service changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conformance.base.textfile import Drafts, read_exactly
from conformance.launch.compose.sources import Definition, Scope, Sources
from conformance.patching.splicing import Text
from conformance.patching.tree import Keys, Kind, Node, Verbatim
from conformance.patching.writer import Refusal, with_draft

RESET = Verbatim("!reset null")
_ANEW = ("!override", "!reset")


@dataclass(frozen=True, eq=False)
class Part:
    """One definition of the service, in the text that is being edited."""

    definition: Definition
    text: Text

    @property
    def scope(self) -> Scope:
        return self.definition.scope

    @property
    def path(self) -> Path:
        return self.definition.document.path

    def at(self, *keys: str | int) -> Keys:
        """Gives the keys from the top of the document."""
        return ("services", self.definition.name, *keys)

    def find(self, *keys: str | int) -> Node | None:
        """Gives a value of the service, through aliases and merges."""
        return self.text.tree.find(self.at(*keys))

    def items(self, key: str) -> dict[str | int, Node]:
        """Gives the items of a list or a mapping. One value alone counts as a list."""
        node = self.find(key)
        if node is None or node.tag == "!reset":
            return {}
        return {0: node} if node.kind is Kind.SCALAR and node.value else node.merged()

    def writes(self, *keys: str | int) -> bool:
        """Whether a value is written in the service itself."""
        return len(self.text.tree.written(self.at(*keys))) > len(self.at(*keys))


class Service:
    """A service's definitions. `home` indexes the one of `homes` that gets what is new."""

    def __init__(self, name: str, sources: Sources, home: int = 0) -> None:
        self.name, self.sources = name, sources
        self._texts: dict[tuple[Path, int], Text] = {}
        self._drafts = sources.drafts
        self.parts = [Part(each, self._text(each)) for each in sources.services[name]]
        own = [part for part in reversed(self.parts) if not part.definition.is_base]
        #: The last file first, but for an override file, which is seldom under version control.
        self.homes = sorted(own, key=lambda part: ".override." in part.path.name)
        self.home = self.homes[home]

    def drafts(self) -> Drafts:
        """Gives the project's drafts with all that was changed."""
        drafts, seen = self._drafts, set()
        for (path, _), text in self._texts.items():
            if str(text) != read_exactly(path, drafts=self._drafts):
                if path in seen:
                    raise Refusal(f"it is set in several YAML documents of {path.name}")
                seen.add(path)
                drafts = with_draft(drafts, path, str(text))
        return drafts

    def deciding(self, *keys: str) -> list[Part]:
        """Gives the definitions whose value of a key counts, the earliest first."""
        parts: list[Part] = []
        for part in self.parts:
            ways = (part.find(*keys[:end]) for end in range(len(keys) + 1))
            parts = [] if any(node and node.tag in _ANEW for node in ways) else parts
            parts += [part] if (node := part.find(*keys)) and node.tag != "!reset" else []
        return parts

    def put(self, part: Part, keys: Keys, value: Any) -> None:
        """Sets a value in one definition."""
        self.unshare(part, keys[:-1])
        self._refuse_if_reused(part, keys)
        part.text.put(part.at(*keys), value)

    def append(self, part: Part, key: str, value: Any) -> None:
        """Adds an item to a list in one definition."""
        self.unshare(part, (key,))
        part.text.append(part.at(key), value)

    def remove(self, part: Part, keys: Keys) -> None:
        """Removes a value from one definition, and the key above it if nothing else is left."""
        self.unshare(part, keys[:-1])
        parent = part.text.tree.written(part.at(*keys[:-1]))[-1]
        if self._is_merged(part, keys):
            self._spell_out_merge(part, keys[:-1])
            parent = part.text.tree.written(part.at(*keys[:-1]))[-1]
        self._refuse_if_reused(part, keys, within=True)
        is_last = len(parent.entries) < 2 and len(keys) > 1
        if is_last and not parent.tag and not self._is_merged(part, keys[:-1]):
            self.remove(part, keys[:-1])
        elif parent.kind is Kind.SCALAR:
            part.text.put(part.at(*keys[:-1]), [])
        else:
            part.text.remove(part.at(*keys))

    def unset(self, *keys: str, off: Any = "") -> None:
        """Takes a value away. Where the service inherits it, it is reset, or set to `off`."""
        for part in self.deciding(*keys):
            if not part.definition.is_base and (keys[1:] or not self._is_merged(part, keys)):
                self.remove(part, keys)
        if left := self.deciding(*keys):
            heir = self.heir(left[-1])
            # Compose drops a key that is reset before it merges, and `<<` then brings it back.
            is_reset = off is not False and not self._is_merged(heir, keys)
            self.put(heir, keys, RESET if is_reset else off)

    def heir(self, part: Part) -> Part:
        """Gives the service's own definition that a part is, or that extends it."""
        later = self.parts[self.parts.index(part) :]
        return next(each for each in later if not each.definition.is_base)

    def unshare(self, part: Part, keys: Keys) -> None:
        """Writes out in the service what it has by an alias or a merge, down to these keys."""
        self._refuse_if_extended(part)
        for end in range(len(keys) + 1):
            at, node = part.at(*keys[:end]), part.find(*keys[:end])
            written = part.text.tree.written(at)
            if node is None:
                return
            if len(written) > len(at) and written[-1].kind is not Kind.ALIAS:
                self._refuse_if_reused(part, keys[:end])
                if node.tag == "!reset":
                    part.text.put(at, Verbatim("!override []"))
            elif len(written) > len(at) and node.kind is Kind.MAPPING:
                part.text.put(at, {Verbatim("<<"): Verbatim(f"*{written[-1].anchor}")})
            else:
                part.text.put(at, node.data())

    def _is_merged(self, part: Part, keys: Keys) -> bool:
        """Whether `<<` gives this key, whether or not the service also writes it."""
        parent = part.find(*keys[:-1])
        is_an_alias = not part.writes(*keys) and part.find(*keys) is not None
        if not (parent and (merge := parent.entry("<<"))):
            return is_an_alias and parent is not None and parent.kind is Kind.MAPPING
        return keys[-1] in Node(Kind.MAPPING, 0, 0, entries=[merge]).merged()

    def _spell_out_merge(self, part: Part, keys: Keys) -> None:
        node = part.find(*keys)
        for name, value in node.merged().items() if node else ():
            if not part.writes(*keys, name):
                part.text.put(part.at(*keys, name), value.data())
        part.text.remove(part.at(*keys, "<<"))

    def _refuse_if_reused(self, part: Part, keys: Keys, within: bool = False) -> None:
        tree = part.text.tree
        nodes = tree.written(part.at(*keys))
        if within and part.writes(*keys):
            nodes += tree.nodes(nodes[-1])
        for node in nodes:
            if node.kind is not Kind.ALIAS and node.anchor in tree.reused:
                raise Refusal(
                    f"in {part.path.name} it falls under the anchor &{node.anchor}, "
                    "so whatever else uses that anchor would change too"
                )

    def _refuse_if_extended(self, part: Part) -> None:
        for name in self._extending(part):
            raise Refusal(f"the service {name} extends {self.name}, and would change too")

    def _extending(self, part: Part) -> Iterator[str]:
        for name, definitions in self.sources.services.items():
            bases = ((each.document.path, each.name) for each in definitions if each.is_base)
            if name != self.name and (part.path, self.name) in bases:
                yield name

    def _text(self, definition: Definition) -> Text:
        path = definition.document.path
        documents = [each for each in self.sources.documents if each.path == path]
        index = next(at for at, each in enumerate(documents) if each is definition.document)
        if (path, index) not in self._texts:
            self._texts[path, index] = Text(read_exactly(path, drafts=self._drafts), document=index)
        return self._texts[path, index]
