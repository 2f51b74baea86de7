"""Google's Gemini API."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from conformance.agents.wires import model

_USAGE = {
    "promptTokenCount": model.TOKENS,
    "candidatesTokenCount": model.TOKENS,
    "totalTokenCount": 2 * model.TOKENS,
}


def read(body: Any) -> model.Request:
    """Reads the body of a generateContent request."""
    sent = [content["parts"] for content in body["contents"] if content.get("role") != "model"]
    tools = body.get("tools") or ()
    functions = [each for tool in tools for each in _field(tool, "functionDeclarations") or ()]
    calling = _field(_field(body, "toolConfig"), "functionCallingConfig")
    return model.Request(
        system=model.text_of(_field(_field(body, "systemInstruction"), "parts")),
        prompts=tuple(map(model.text_of, sent)),
        schemas={str(each["name"]): model.schema_of(_schema(each)) for each in functions},
        tool_bytes=model.size_of(tools),
        results=dict(_results(body["contents"])),
        forced=_field(calling, "mode") == "ANY",
    )


def _field(message: Any, name: str) -> Any:
    """Every field may also be spelled with underscores, and Google's own SDK mixes the two."""
    other = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
    return (message or {}).get(name) or (message or {}).get(other)


def _schema(function: Any) -> Any:
    return _field(function, "parametersJsonSchema") or _lowered(function.get("parameters"))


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


def _results(contents: Any) -> Iterator[tuple[str, str]]:
    """An answer need not repeat its call's id. Then the answers come in the order of the calls."""
    calls: list[Any] = []
    for content in contents:
        if content.get("role") == "model":
            calls += filter(None, (_field(part, "functionCall") for part in content["parts"]))
            continue
        answers = [*filter(None, (_field(part, "functionResponse") for part in content["parts"]))]
        in_order = [each.get("name") for each in answers] == [each.get("name") for each in calls]
        for index, answer in enumerate(answers):
            if call_id := answer.get("id") or (in_order and calls[index].get("id")):
                yield call_id, "\n".join(_texts(answer["response"]))
        calls = []


def _texts(value: Any) -> Iterator[str]:
    """A tool's answer is an object of any shape."""
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    elif isinstance(value, str) and value:
        yield value


def write(calls: Sequence[model.Call], body: Any, path: str) -> model.Response:
    """Spells the calls as a candidate of functionCall parts. With none, it ends the turn."""
    parts: list[object] = [
        {"functionCall": {"id": call.id, "name": call.tool, "args": call.arguments}}
        for call in calls
    ]
    content = {"role": "model", "parts": parts or [{"text": model.DONE}]}
    route, _, query = path.partition("?")
    name, _, method = route.rpartition("/")[2].rpartition(":")
    reply = {
        "responseId": model.new_id(""),
        "modelVersion": name,
        "candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
        "usageMetadata": _USAGE,
    }
    if method == "generateContent":
        return model.plain(reply)
    return model.events([reply]) if "alt=sse" in query.split("&") else model.plain([reply])


def _describe(name: str) -> object:
    return {
        "name": f"models/{name}",
        "baseModelId": name,
        "version": "1",
        "displayName": name,
        "inputTokenLimit": 1_000_000,
        "outputTokenLimit": 65_536,
        "supportedGenerationMethods": ["generateContent", "countTokens"],
    }


WIRE = model.Wire(
    endpoints=(":streamGenerateContent", ":generateContent"),
    read=read,
    write=write,
    counts={":countTokens": {"totalTokens": model.TOKENS}},
    models=lambda: {"models": [_describe(model.NAME)]},
    describe=_describe,
)
