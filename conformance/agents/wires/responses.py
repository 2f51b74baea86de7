"""OpenAI's Responses. A tool in a namespace is called NAMESPACE.TOOL here."""

import json
import secrets
from collections.abc import Iterator, Sequence
from typing import Any

from conformance.agents.wires import model


def read(body: Any) -> model.Request:
    """Reads the body of a Responses request. Tools that a search found count as offered."""

    def said_by(*roles: str) -> list[str]:
        said = [item["content"] for item in body["input"] if item.get("role") in roles]
        return list(map(model.text_of, said))

    outputs = [item for item in body["input"] if item.get("type", "").endswith("call_output")]
    searches = [item for item in body["input"] if item.get("type") == "tool_search_output"]
    tools = [*(body.get("tools") or ()), *(tool for each in searches for tool in each["tools"])]
    return model.Request(
        system=model.text_of([body.get("instructions"), *said_by("system", "developer")]),
        prompts=tuple(said_by("user")),
        schemas=dict(_tools(tools)),
        tool_bytes=model.size_of(body.get("tools")),
        results={item["call_id"]: model.text_of(item.get("output")) for item in outputs + searches},
        forced=body.get("tool_choice") not in (None, "auto", "none"),
    )


def _tools(tools: Any, prefix: str = "") -> Iterator[tuple[str, model.Schema]]:
    for tool in tools:
        if tool["type"] == "namespace":
            yield from _tools(tool["tools"], f"{tool['name']}.")
        else:
            name = prefix + tool.get("name", tool["type"])
            yield name, model.schema_of(tool.get("parameters"))


def write(calls: Sequence[model.Call]) -> bytes:
    """Spells the calls as a streamed response, one item each. With none, it ends the turn."""
    content = [{"type": "output_text", "text": model.DONE}]
    ending = {"type": "message", "role": "assistant", "content": content}
    items = [_item(call) for call in calls] or [ending]
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    response = {"id": f"resp_{secrets.token_hex(8)}"}
    return model.typed_events(
        [
            {"type": "response.created", "response": response},
            *({"type": "response.output_item.done", "item": item} for item in items),
            {"type": "response.completed", "response": {**response, "usage": usage}},
        ]
    )


def _item(call: model.Call) -> object:
    namespace, _, name = call.tool.rpartition(".")
    item = {"call_id": call.id, "name": name, **({"namespace": namespace} if namespace else {})}
    if call.tool == "tool_search":
        search = {"type": "tool_search_call", "execution": "client", "arguments": call.arguments}
        return {"call_id": call.id, **search}
    if isinstance(call.arguments, str):
        return {**item, "type": "custom_tool_call", "input": call.arguments}
    return {**item, "type": "function_call", "arguments": json.dumps(call.arguments)}


WIRE = model.Wire("/responses", read, write)
