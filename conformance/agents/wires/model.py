"""What every wire protocol is read into and written from."""

import json
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

#: What the model says when it has nothing to call.
DONE = "Done."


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
    #: The names of each offered tool's parameters.
    tools: Mapping[str, frozenset[str]]
    tool_bytes: int
    #: By call id.
    results: Mapping[str, str]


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


def parameters_of(schema: Any) -> frozenset[str]:
    """Gives the names of the parameters in a tool's JSON Schema."""
    return frozenset(map(str, (schema or {}).get("properties") or ()))


def size_of(tools: Any) -> int:
    """Counts the bytes that tool descriptions take as compact JSON."""
    return len(json.dumps(tools, separators=(",", ":"))) if tools else 0


def typed_events(events: Iterable[Mapping[str, object]]) -> bytes:
    """Encodes server-sent events, each named after its `type` field."""
    return "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode()
