"""OpenAI's Responses. A tool in a namespace is called NAMESPACE.TOOL here."""

import json
import time
from collections.abc import Iterator, Sequence
from typing import Any

from conformance.agents.wires import chat, model

_USAGE = {
    "input_tokens": model.TOKENS,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": model.TOKENS,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 2 * model.TOKENS,
}
#: The field of each kind of call that is streamed, and the name of its events.
_STREAMED = {
    "function_call": ("arguments", "response.function_call_arguments"),
    "custom_tool_call": ("input", "response.custom_tool_call_input"),
}


def read(body: Any) -> model.Request:
    """Reads the body of a Responses request. Tools that a search found count as offered."""
    sent = body["input"]
    items: Any = [{"role": "user", "content": sent}] if isinstance(sent, str) else sent

    def said_by(*roles: str) -> list[str]:
        said = [item["content"] for item in items if item.get("role") in roles]
        return list(map(model.text_of, said))

    outputs = [item for item in items if item.get("type", "").endswith("call_output")]
    searches = [item for item in items if item.get("type") == "tool_search_output"]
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


def write(calls: Sequence[model.Call], body: Any, path: str) -> model.Response:
    """Spells the calls as a response, one item each. With none, it ends the turn."""
    content = [{"type": "output_text", "text": model.DONE, "annotations": [], "logprobs": []}]
    ending = {"type": "message", "id": model.new_id("msg_"), "role": "assistant"}
    items = [_item(call) for call in calls] or [{**ending, "content": content}]
    response = {
        "id": model.new_id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "status": "completed",
        "error": None,
        "incomplete_details": None,
        "model": body.get("model", model.NAME),
        "output": [{**item, "status": "completed"} for item in items],
        "parallel_tool_calls": True,
        "tool_choice": body.get("tool_choice") or "auto",
        "tools": body.get("tools") or [],
        "usage": _USAGE,
    }
    if not body.get("stream"):
        return model.plain(response)
    numbered = enumerate(_events(response))
    return model.typed_events({**event, "sequence_number": n} for n, event in numbered)


def _item(call: model.Call) -> dict[str, object]:
    if call.tool == "tool_search":
        search = {"type": "tool_search_call", "execution": "client", "arguments": call.arguments}
        return {"id": model.new_id("tsc_"), "call_id": call.id, **search}
    namespace, _, name = call.tool.rpartition(".")
    item = {"call_id": call.id, "name": name, **({"namespace": namespace} if namespace else {})}
    if isinstance(given := call.arguments, str):
        return {**item, "id": model.new_id("ctc_"), "type": "custom_tool_call", "input": given}
    arguments = json.dumps(given)
    return {**item, "id": model.new_id("fc_"), "type": "function_call", "arguments": arguments}


def _events(response: dict[str, Any]) -> Iterator[dict[str, object]]:
    begun: object = {**response, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    yield {"type": "response.in_progress", "response": begun}
    for index, item in enumerate(response["output"]):
        empty, growth = _growth(item)
        added = {**item, **empty, "status": "in_progress"}
        yield {"type": "response.output_item.added", "output_index": index, "item": added}
        yield from ({**event, "output_index": index, "item_id": item["id"]} for event in growth)
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


def _growth(item: dict[str, Any]) -> tuple[dict[str, object], list[dict[str, object]]]:
    """The fields that an item starts without, and the events that fill them."""
    if item["type"] in _STREAMED:
        key, name = _STREAMED[item["type"]]
        delta, done = {"type": f"{name}.delta"}, {"type": f"{name}.done", "name": item["name"]}
        return {key: ""}, [{**delta, "delta": item[key]}, {**done, key: item[key]}]
    if item["type"] != "message":
        return {}, []
    (part,) = item["content"]
    events = [
        {"type": "response.content_part.added", "part": {**part, "text": ""}},
        {"type": "response.output_text.delta", "delta": part["text"], "logprobs": []},
        {"type": "response.output_text.done", "text": part["text"], "logprobs": []},
        {"type": "response.content_part.done", "part": part},
    ]
    return {"content": []}, [{**event, "content_index": 0} for event in events]


WIRE = model.Wire(
    endpoints=("/responses",),
    read=read,
    write=write,
    counts={
        "/responses/input_tokens": {"object": "response.input_tokens", "input_tokens": model.TOKENS}
    },
    models=chat.WIRE.models,
    describe=chat.WIRE.describe,
)
