"""Google's Gemini API."""

import json
from collections.abc import Sequence
from typing import Any

from conformance.agents.wires import model


def read(body: Any) -> model.Request:
    """Reads the body of a streamGenerateContent request."""
    sent = [content["parts"] for content in body["contents"] if content.get("role") == "user"]
    answers = [part["functionResponse"] for parts in sent for part in parts if _answers(part)]
    tools = body.get("tools") or ()
    functions = [each for tool in tools for each in tool.get("functionDeclarations") or ()]
    calling = (body.get("toolConfig") or {}).get("functionCallingConfig") or {}
    return model.Request(
        system=model.text_of((body.get("systemInstruction") or {}).get("parts")),
        prompts=tuple(map(model.text_of, sent)),
        schemas={str(each["name"]): model.schema_of(_schema(each)) for each in functions},
        tool_bytes=model.size_of(tools),
        results={each["id"]: model.text_of(list(each["response"].values())) for each in answers},
        forced=calling.get("mode") == "ANY",
    )


def _schema(function: Any) -> Any:
    return function.get("parametersJsonSchema") or _lowered(function.get("parameters"))


def _lowered(schema: Any) -> Any:
    """Google's own form of a schema spells its types in capitals."""
    if isinstance(schema, list):
        return list(map(_lowered, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        key: value.lower() if key == "type" and isinstance(value, str) else _lowered(value)
        for key, value in schema.items()
    }


def _answers(part: Any) -> bool:
    return "id" in part.get("functionResponse", ())


def write(calls: Sequence[model.Call]) -> bytes:
    """Spells the calls as one streamed chunk of functionCall parts. With none, it ends the turn."""
    parts: list[object] = [
        {"functionCall": {"id": call.id, "name": call.tool, "args": call.arguments}}
        for call in calls
    ]
    content = {"role": "model", "parts": parts or [{"text": model.DONE}]}
    chunk = {
        "candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    }
    return f"data: {json.dumps(chunk)}\n\n".encode()


WIRE = model.Wire(":streamGenerateContent", read, write)
