"""Anthropic's Messages."""

import json
import secrets
from collections.abc import Sequence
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


def write(calls: Sequence[model.Call]) -> bytes:
    """Spells the calls as a streamed message of tool_use blocks. With none, it ends the turn."""
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": f"msg_{secrets.token_hex(8)}",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [],
        "usage": usage,
    }
    ending = ({"type": "text", "text": ""}, {"type": "text_delta", "text": model.DONE})
    events: list[dict[str, object]] = [{"type": "message_start", "message": message}]
    for index, (block, delta) in enumerate([_block(call) for call in calls] or [ending]):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    stop = {"stop_reason": "tool_use" if calls else "end_turn"}
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return model.typed_events(events)


def _block(call: model.Call) -> tuple[object, object]:
    return (
        {"type": "tool_use", "id": call.id, "name": call.tool, "input": {}},
        {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)},
    )


WIRE = model.Wire("/messages", read, write)
