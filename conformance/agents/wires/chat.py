"""OpenAI's chat completions."""

import json
import time
from collections.abc import Sequence
from typing import Any

from conformance.agents.wires import model

_USAGE = {
    "prompt_tokens": model.TOKENS,
    "completion_tokens": model.TOKENS,
    "total_tokens": 2 * model.TOKENS,
}


def read(body: Any) -> model.Request:
    """Reads the body of a chat completions request."""

    def sent_by(*roles: str) -> list[Any]:
        return [message for message in body["messages"] if message["role"] in roles]

    tools = [tool[tool["type"]] for tool in body.get("tools") or ()]
    return model.Request(
        system=model.text_of([message["content"] for message in sent_by("system", "developer")]),
        prompts=tuple(model.text_of(message["content"]) for message in sent_by("user")),
        schemas={str(tool["name"]): model.schema_of(tool.get("parameters")) for tool in tools},
        tool_bytes=model.size_of(body.get("tools")),
        results={each["tool_call_id"]: model.text_of(each["content"]) for each in sent_by("tool")},
        forced=body.get("tool_choice") not in (None, "auto", "none"),
    )


def write(calls: Sequence[model.Call], body: Any, path: str) -> model.Response:
    """Spells the calls as a completion with tool_calls. With none, it ends the turn."""
    made = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.tool, "arguments": json.dumps(call.arguments)},
        }
        for call in calls
    ]
    streamed = body.get("stream")
    said = {"role": "assistant", "content": None if calls else model.DONE, "refusal": None}
    listed = [{"index": index, **each} for index, each in enumerate(made)] if streamed else made
    message = {**said, "tool_calls": listed} if calls else said
    head = {
        "id": model.new_id("chatcmpl-"),
        "object": "chat.completion.chunk" if streamed else "chat.completion",
        "created": int(time.time()),
        "model": body.get("model", model.NAME),
    }
    end = {"index": 0, "logprobs": None, "finish_reason": "tool_calls" if calls else "stop"}
    if not streamed:
        return model.plain({**head, "choices": [{**end, "message": message}], "usage": _USAGE})
    chunks = [
        {**head, "choices": [{**end, "delta": message, "finish_reason": None}]},
        {**head, "choices": [{**end, "delta": {}}]},
    ]
    if (body.get("stream_options") or {}).get("include_usage"):
        chunks.append({**head, "choices": [], "usage": _USAGE})
    return model.events(chunks, end="[DONE]")


def _describe(name: str) -> object:
    return {"id": name, "object": "model", "created": 0, "owned_by": "conformance"}


WIRE = model.Wire(
    endpoints=("/chat/completions",),
    read=read,
    write=write,
    counts={},
    models=lambda: {"object": "list", "data": [_describe(model.NAME)]},
    describe=_describe,
)
