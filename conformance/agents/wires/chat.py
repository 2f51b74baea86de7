"""OpenAI's chat completions."""

import json
from collections.abc import Sequence
from typing import Any

from conformance.agents.wires import model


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


def write(calls: Sequence[model.Call]) -> bytes:
    """Spells the calls as one streamed chunk of tool_calls. With none, it ends the turn."""
    made = [
        {
            "index": index,
            "id": call.id,
            "type": "function",
            "function": {"name": call.tool, "arguments": json.dumps(call.arguments)},
        }
        for index, call in enumerate(calls)
    ]
    delta = {"role": "assistant", **({"tool_calls": made} if calls else {"content": model.DONE})}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if calls else "stop"}
    chunk = {
        "id": "scripted",
        "object": "chat.completion.chunk",
        "choices": [choice],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()


WIRE = model.Wire("/chat/completions", read, write)
