"""Each protocol is read into the same request. test_vendors_clients.py checks the replies."""

import json

import pytest

from conformance.agents.wires import anthropic, chat, gemini, responses
from conformance.agents.wires.endpoints import answer

SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}
BASH = {"name": "bash", "parameters": SCHEMA}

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


@pytest.mark.parametrize("wire", REQUESTS, ids=lambda wire: wire.__name__.rpartition(".")[2])
def test_request_gives_prompt_tools_and_results(wire):
    request = wire.read(REQUESTS[wire])
    assert (request.system, request.prompts[0]) == ("Be brief.", "Go.")
    assert request.tools == {"bash": {"command"}}
    assert request.schemas == {"bash": SCHEMA}
    assert request.results == {"call_1": "refused"}
    assert request.tool_bytes == len(json.dumps(REQUESTS[wire]["tools"], separators=(",", ":")))


def test_responses_counts_the_tools_that_a_search_found_as_offered():
    found = {"type": "namespace", "name": "agents", "tools": [{"type": "function", **BASH}]}
    search = {"type": "tool_search_output", "call_id": "call_1", "tools": [found]}
    request = responses.read({"input": [search], "tools": [{"type": "tool_search"}]})
    assert set(request.tools) == {"tool_search", "agents.bash"}
    assert "call_1" in request.results


@pytest.mark.parametrize(
    ("wire", "forcing"),
    [
        (chat, {"tool_choice": "required"}),
        (responses, {"tool_choice": {"type": "function", "name": "bash"}}),
        (anthropic, {"tool_choice": {"type": "any"}}),
        (gemini, {"tool_config": {"function_calling_config": {"mode": "ANY"}}}),
    ],
)
def test_forced_call_is_noticed(wire, forcing):
    assert wire.read(REQUESTS[wire] | forcing).forced
    assert not wire.read(REQUESTS[wire]).forced


def test_gemini_answers_with_no_ids_are_not_guessed_at_when_one_is_missing():
    calls = [{"functionCall": {"id": f"call_{number}", "name": "write"}} for number in (1, 2)]
    refusal = {"functionResponse": {"name": "write", "response": {"error": "EROFS"}}}
    contents = [{"role": "model", "parts": calls}, {"role": "user", "parts": [refusal]}]
    assert gemini.read({"contents": contents}).results == {}


@pytest.mark.parametrize(
    ("path", "body", "status", "noted"),
    [
        ("/api/hello", b"", 404, "ignored"),
        ("/v1/messages?beta=true", b"[" * 100_000, 400, "unreadable"),
        ("/v1/responses", b'{"input": [1]}', 400, "unreadable"),
        ("/chat/completions", b'{"messages":[],"stream":1,"stream_options":1}', 400, "unreadable"),
    ],
    ids=["elsewhere", "endless", "misshapen", "misshapen-options"],
)
def test_what_cannot_be_answered_is_noted_and_never_reaches_the_script(path, body, status, noted):
    seen = []
    response = answer(path, (), body, seen.append, lambda event, **_: seen.append(event))
    assert (response.status, seen) == (status, [noted])
