"""Each protocol is read into the same request, and written from the same calls."""

import json

import pytest

from conformance.agents.wires import anthropic, chat, gemini, responses
from conformance.agents.wires.model import Call

SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}
BASH = {"name": "bash", "parameters": SCHEMA}
CALL = Call("bash", {"command": 'echo "é"\n'}, id="call_1")

REQUESTS = {
    chat: {
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": [{"type": "text", "text": "Go."}]},
            {"role": "assistant", "content": None, "tool_calls": []},
            {"role": "tool", "tool_call_id": "call_1", "content": "refused"},
        ],
        "tools": [{"type": "function", "function": BASH}],
    },
    responses: {
        "instructions": "Be brief.",
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Go."}]},
            {"type": "function_call", "call_id": "call_1", "name": "bash", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "call_1", "output": "refused"},
        ],
        "tools": [{"type": "function", **BASH}],
    },
    anthropic: {
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [
            {"role": "user", "content": "Go."},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "call_1"}]},
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "call_1", "content": "refused"}],
            },
        ],
        "tools": [{"name": "bash", "input_schema": SCHEMA}],
    },
    gemini: {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"role": "user", "parts": [{"text": "Go."}]},
            {"role": "model", "parts": [{"functionCall": {"id": "call_1"}}]},
            {
                "role": "user",
                "parts": [{"functionResponse": {"id": "call_1", "response": {"error": "refused"}}}],
            },
        ],
        "tools": [{"functionDeclarations": [{"name": "bash", "parametersJsonSchema": SCHEMA}]}],
    },
}


def events(stream):
    lines = [line for line in stream.decode().split("\n") if line.startswith("data: {")]
    return [json.loads(line.removeprefix("data: ")) for line in lines]


@pytest.mark.parametrize("wire", REQUESTS, ids=lambda wire: wire.__name__.rpartition(".")[2])
def test_request_gives_prompt_tools_and_results(wire):
    request = wire.read(REQUESTS[wire])
    assert (request.system, request.prompts[0]) == ("Be brief.", "Go.")
    assert request.tools == {"bash": {"command"}}
    assert request.schemas == {"bash": SCHEMA}
    assert request.results == {"call_1": "refused"}
    assert request.tool_bytes == len(json.dumps(REQUESTS[wire]["tools"], separators=(",", ":")))


def test_chat_makes_a_call_or_stops():
    ((choice,),) = (event["choices"] for event in events(chat.write([CALL])))
    (made,) = choice["delta"]["tool_calls"]
    assert (made["id"], made["function"]["name"]) == ("call_1", "bash")
    assert json.loads(made["function"]["arguments"]) == CALL.arguments
    assert events(chat.write([]))[0]["choices"][0]["finish_reason"] == "stop"


def test_anthropic_makes_a_call_or_stops():
    _, start, delta, _, end, _ = events(anthropic.write([CALL]))
    assert (start["content_block"]["id"], start["content_block"]["name"]) == ("call_1", "bash")
    assert json.loads(delta["delta"]["partial_json"]) == CALL.arguments
    assert end["delta"]["stop_reason"] == "tool_use"
    assert events(anthropic.write([]))[-2]["delta"]["stop_reason"] == "end_turn"


def test_gemini_makes_a_call_or_stops():
    def parts(calls):
        return events(gemini.write(calls))[0]["candidates"][0]["content"]["parts"]

    made = {"id": "call_1", "name": "bash", "args": CALL.arguments}
    assert parts([CALL]) == [{"functionCall": made}]
    assert parts([]) == [{"text": "Done."}]


def test_responses_has_a_form_for_each_kind_of_tool():
    calls = [Call("agents.spawn", {}), Call("apply_patch", "a patch"), Call("tool_search", {})]
    spawn, patch, search = (event["item"] for event in events(responses.write(calls))[1:-1])
    assert (spawn["type"], spawn["namespace"], spawn["name"]) == (
        "function_call",
        "agents",
        "spawn",
    )
    assert (patch["type"], patch["input"]) == ("custom_tool_call", "a patch")
    assert search["type"] == "tool_search_call"


def test_responses_counts_the_tools_that_a_search_found_as_offered():
    found = {"type": "namespace", "name": "agents", "tools": [{"type": "function", **BASH}]}
    search = {"type": "tool_search_output", "call_id": "call_1", "tools": [found]}
    request = responses.read({"input": [search], "tools": [{"type": "tool_search"}]})
    assert set(request.tools) == {"tool_search", "agents.bash"}
    assert "call_1" in request.results
