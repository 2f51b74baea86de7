"""Anthropic's Messages."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from conformance.agents.wires import model


def read(body: Any) -> model.Request:
    """Reads the body of a Messages request."""
    sent = [message["content"] for message in body["messages"] if message["role"] == "user"]
    blocks = [block for content in sent if isinstance(content, list) for block in content]
    tools = body.get("tools") or ()
    return model.Request(
        system=model.text_of(body.get("system")),
        prompts=tuple(map(model.text_of, sent)),
        schemas={str(tool["name"]): model.schema_of(tool.get("input_schema")) for tool in tools},
        tool_bytes=model.size_of(tools),
        results={
            block["tool_use_id"]: model.text_of(block.get("content"))
            for block in blocks
            if block["type"] == "tool_result"
        },
        forced=(body.get("tool_choice") or {}).get("type") in ("any", "tool"),
    )


def write(calls: Sequence[model.Call], body: Any, path: str) -> model.Response:
    """Spells the calls as a message of tool_use blocks. With none, it ends the turn."""
    made = [{"type": "tool_use", "id": c.id, "name": c.tool, "input": c.arguments} for c in calls]
    message = {
        "id": model.new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": body.get("model", model.NAME),
        "content": made or [{"type": "text", "text": model.DONE}],
        "stop_reason": "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": model.TOKENS, "output_tokens": model.TOKENS},
    }
    return model.typed_events(_events(message)) if body.get("stream") else model.plain(message)


def _events(message: dict[str, Any]) -> Iterator[dict[str, object]]:
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _describe(name: str) -> object:
    return {
        "type": "model",
        "id": name,
        "display_name": name,
        "created_at": "1970-01-01T00:00:00Z",
        "lifecycle": "active",
    }


def _models() -> object:
    page = {"has_more": False, "first_id": model.NAME, "last_id": model.NAME}
    return {"data": [_describe(model.NAME)], **page}


WIRE = model.Wire(
    endpoints=("/messages",),
    read=read,
    write=write,
    counts={"/messages/count_tokens": {"input_tokens": model.TOKENS}},
    models=_models,
    describe=_describe,
)
