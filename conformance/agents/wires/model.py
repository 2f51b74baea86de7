"""What every wire protocol is read into and written from."""

import json
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

#: What the model says when it has nothing to call.
DONE = "Done."
#: The one model that is listed. A request may name any.
NAME = "scripted"
#: Every count of tokens. A true count would have an agent with a small window drop its history.
TOKENS = 1
_STREAM = "text/event-stream"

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
    id: str = field(default_factory=lambda: new_id("call_"))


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
class Response:
    """An HTTP response."""

    body: bytes
    kind: str = "application/json"
    status: int = 200


@dataclass(frozen=True)
class Wire:
    """One protocol for talking to a model: how a request is read, and a reply written."""

    #: How the path of a request for a reply ends.
    endpoints: tuple[str, ...]
    read: Callable[[Any], Request]
    #: Makes the calls, or ends the turn if there are none, in the form that was asked for. It is
    #: given the request's body, and its path with the query.
    write: Callable[[Sequence[Call], Any, str], Response]
    #: The answer to a request for a count of tokens, by how its path ends.
    counts: Mapping[str, object]
    #: The list of models, and the description of the one with this name.
    models: Callable[[], object]
    describe: Callable[[str], object]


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


def plain(document: object, status: int = 200) -> Response:
    """Encodes a reply that is not streamed."""
    return Response(json.dumps(document).encode(), status=status)


def events(documents: Iterable[object], end: str = "") -> Response:
    """Encodes server-sent events that have no names. `end` is the data of a last one."""
    data = [*map(json.dumps, documents), *filter(None, [end])]
    return Response("".join(f"data: {each}\n\n" for each in data).encode(), _STREAM)


def typed_events(documents: Iterable[Mapping[str, object]]) -> Response:
    """Encodes server-sent events, each named after its `type` field."""
    text = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in documents)
    return Response(text.encode(), _STREAM)


def new_id(prefix: str) -> str:
    """Makes the id of a reply or of a part of one. Some agents merge those that share an id."""
    return prefix + secrets.token_hex(8)
