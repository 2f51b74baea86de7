"""Answers an HTTP request in whichever protocol it speaks."""

import json
import re
from collections.abc import Callable, Collection, Sequence

from conformance.agents.wires import anthropic, chat, gemini, model, responses

WIRES = (chat.WIRE, responses.WIRE, anthropic.WIRE, gemini.WIRE)
_MODELS = re.compile(r"/models(?:/([^:]+))?/?$")
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def answer(
    path: str,
    headers: Collection[str],
    body: bytes,
    reply: Callable[[model.Request], Sequence[model.Call] | None],
    note: Callable[..., None],
) -> model.Response | None:
    """Gives the response to a request, or None where `reply` withholds it.

    `headers` are names in lower case. `note` is told of each request that is turned down."""
    route = path.partition("?")[0]
    for wire in WIRES:
        for ending, count in wire.counts.items():
            if route.endswith(ending):
                return model.plain(count)
        if route.endswith(wire.endpoints):
            try:
                request = wire.read(sent := json.loads(body))
                # Whatever else in the body is misshapen must show before the script moves on.
                ending_the_turn = wire.write((), sent, path)
            except _MISSHAPEN as error:
                note("unreadable", path=path, error=repr(error))
                return _error(400, "invalid_request_error", "the request cannot be read")
            if (calls := reply(request)) is None:
                return None
            return wire.write(calls, sent, path) if calls else ending_the_turn
    if asked := _MODELS.search(route):
        wire = _vendor(route, headers)
        return model.plain(wire.describe(asked[1]) if asked[1] else wire.models())
    note("ignored", path=path)
    return _error(404, "not_found_error", "the scripted model has no such endpoint")


def _vendor(route: str, headers: Collection[str]) -> model.Wire:
    """All three list their models at the same path."""
    if "anthropic-version" in headers:
        return anthropic.WIRE
    is_google = "x-goog-api-key" in headers or "/v1beta/models" in route
    return gemini.WIRE if is_google else chat.WIRE


def _error(status: int, kind: str, message: str) -> model.Response:
    """In a shape that every vendor's client reads."""
    return model.plain({"type": "error", "error": {"type": kind, "message": message}}, status)
