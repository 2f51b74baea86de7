"""What every wire protocol is read into and written from."""

import json
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

#: What the model says when it has nothing to call.
DONE = "Done."

#: A JSON Schema as an agent sent it. Only `properties` is known to be sound: an object, if there.
Schema = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Call:
    """One tool call of the model's."""

    tool: str
    #: Text, for a tool that takes free text.
    arguments: Mapping[str, object] | str
    #: The tool may answer while what it started is still running.
    background: bool = False
    #: The agent takes only one such call in a turn.
    exclusive: bool = False
    id: str = field(default_factory=lambda: f"call_{secrets.token_hex(8)}")


@dataclass(frozen=True)
class Request:
    """One request of an agent's, which repeats its whole conversation."""

    system: str
    #: The user's messages, oldest first.
    prompts: tuple[str, ...]
    #: Each offered tool's whole JSON Schema, by its name. Empty for a tool that takes free text.
    schemas: Mapping[str, Schema]
    tool_bytes: int
    #: By call id.
    results: Mapping[str, str]
    #: The reply has to be a tool call.
    forced: bool = False

    @cached_property
    def tools(self) -> Mapping[str, frozenset[str]]:
        """The names of each offered tool's parameters."""
        return {name: frozenset(each.get("properties", ())) for name, each in self.schemas.items()}


@dataclass(frozen=True)
class Wire:
    """One protocol for talking to a model: how a request is read, and a reply written."""

    #: The end of the path of a request for a streamed reply.
    endpoint: str
    read: Callable[[Any], Request]
    #: A stream of server-sent events that makes the calls, or ends the turn if there are none.
    write: Callable[[Sequence[Call]], bytes]


def text_of(content: Any) -> str:
    """Gives the text of a message, which every protocol sends as a string or a list of parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return text_of(content.get("text"))
    return content if isinstance(content, str) else ""


def schema_of(sent: Any) -> Schema:
    """Gives a tool's JSON Schema, less `properties` if that is not an object."""
    schema = dict(sent) if isinstance(sent, dict) else {}
    if not isinstance(schema.get("properties"), dict):
        schema.pop("properties", None)
    return schema


def size_of(tools: Any) -> int:
    """Counts the bytes that tool descriptions take as compact JSON."""
    return len(json.dumps(tools, separators=(",", ":"))) if tools else 0


def typed_events(events: Iterable[Mapping[str, object]]) -> bytes:
    """Encodes server-sent events, each named after its `type` field."""
    return "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode()
