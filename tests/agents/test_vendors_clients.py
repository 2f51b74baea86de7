"""Each vendor's own Python client, at its strictest, holds a conversation through the relay.

The clients are imported where they are used: each takes seconds, and every worker collects.
"""

import json
import os
import subprocess
import threading

import pytest

from conformance.agents.programs import source
from conformance.agents.relay import Relay
from conformance.agents.script import Script
from conformance.agents.transcript import Transcript
from conformance.agents.wires.endpoints import answer
from conformance.agents.wires.model import DONE, NAME, TOKENS, Call
from conformance.sandbox.interface import Stream

SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
CALLS = [Call("bash", {"command": 'echo "é"\n'}), Call("bash", {"command": "true"})]
MODEL = "any-name"

either_way = pytest.mark.parametrize("streamed", [False, True], ids=["plain", "streamed"])


class Model:
    """The scripted model on loopback. It makes `calls`, and then ends its turn."""

    def __init__(self, relay):
        self.url = f"http://127.0.0.1:{relay.port}"
        self.options = {"api_key": "decoy", "max_retries": 0, "_strict_response_validation": True}
        self.calls = CALLS
        self.script = Script(self._turns, Transcript())
        self.prompt = self.script.prompt
        self.stopped = threading.Event()
        self._relay = relay

    def _turns(self, _):
        yield self.calls

    def serve(self):
        while not self.stopped.is_set():
            for posted in self._relay.receive(0.02):
                response = answer(
                    posted.path, posted.headers, posted.body, self._reply, Transcript().add
                )
                self._relay.respond(posted.connection, response)

    def _reply(self, request):
        return self.script.reply(request) or ()

    def assert_heard_each_command_echoed(self):
        assert self.script.opening.schemas == {"bash": SCHEMA}
        heard = {call: each.text for call, each in self.script.answers.items()}
        assert heard == {call: call.arguments["command"] for call in CALLS}


@pytest.fixture
def model(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("OPENAI", "ANTHROPIC", "GOOGLE")):
            monkeypatch.delenv(name)
    command, pipe = ["perl", "-e", source("relay.pl")], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) as process:
        served = Model(Relay(Stream(process.stdin, process.stdout)))
        thread = threading.Thread(target=served.serve)
        thread.start()
        yield served
        served.stopped.set()
        thread.join()


@pytest.fixture
def anthropic(model):
    from anthropic import Anthropic

    with Anthropic(base_url=model.url, timeout=60, **model.options) as client:
        yield client


@pytest.fixture
def openai(model):
    from openai import OpenAI

    with OpenAI(base_url=f"{model.url}/v1", timeout=60, **model.options) as client:
        yield client


@pytest.fixture
def google(model):
    from google.genai import Client

    options = {"base_url": model.url, "timeout": 60_000}
    with Client(api_key="decoy", vertexai=False, http_options=options) as client:
        yield client


@either_way
def test_anthropic_messages(model, anthropic, streamed):
    messages = [{"role": "user", "content": model.prompt}]
    asked = {"model": MODEL, "max_tokens": 9, "tools": [{"name": "bash", "input_schema": SCHEMA}]}

    def ask():
        if not streamed:
            return anthropic.messages.create(messages=messages, **asked)
        with anthropic.messages.stream(messages=messages, **asked) as stream:
            return stream.get_final_message()

    first = ask()
    assert (first.model, first.stop_reason) == (MODEL, "tool_use")
    results = [
        {"type": "tool_result", "tool_use_id": block.id, "content": block.input["command"]}
        for block in first.content
    ]
    messages += [
        {"role": "assistant", "content": first.content},
        {"role": "user", "content": results},
    ]
    last = ask()
    assert (last.content[0].text, last.stop_reason) == (DONE, "end_turn")
    assert (last.usage.input_tokens, last.usage.output_tokens) == (TOKENS, TOKENS)
    model.assert_heard_each_command_echoed()


@either_way
def test_openai_chat_completions(model, openai, streamed):
    messages = [{"role": "user", "content": model.prompt}]
    tool = {"type": "function", "function": {"name": "bash", "parameters": SCHEMA, "strict": True}}
    asked = {"model": MODEL, "messages": messages, "tools": [tool]}

    def ask():
        if not streamed:
            return openai.chat.completions.create(**asked)
        with openai.chat.completions.stream(**asked, stream_options={"include_usage": True}) as it:
            return it.get_final_completion()

    first = ask()
    (choice,) = first.choices
    assert (first.model, choice.finish_reason) == (MODEL, "tool_calls")
    messages.append(choice.message.to_dict())
    for call in choice.message.tool_calls:
        command = json.loads(call.function.arguments)["command"]
        messages.append({"role": "tool", "tool_call_id": call.id, "content": command})
    last = ask()
    assert (last.choices[0].message.content, last.choices[0].finish_reason) == (DONE, "stop")
    assert last.usage.total_tokens == 2 * TOKENS
    model.assert_heard_each_command_echoed()


def test_openai_stream_has_no_chunk_without_a_choice_unless_usage_is_asked_for(model, openai):
    messages = [{"role": "user", "content": "Give this a title."}]
    chunks = openai.chat.completions.create(model=MODEL, messages=messages, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == DONE


def respond(openai, streamed, **asked):
    if not streamed:
        return openai.responses.create(model=MODEL, **asked)
    with openai.responses.stream(model=MODEL, **asked) as stream:
        events = list(stream)
        response = stream.get_final_response()
    assert [event.sequence_number for event in events] == list(range(len(events)))
    # Some agents read only the deltas.
    whole = (
        getattr(item, "input", None) or item.arguments
        for item in response.output
        if item.type in ("function_call", "custom_tool_call")
    )
    deltas = (event.delta for event in events if event.type.endswith(".delta"))
    assert "".join(deltas) == response.output_text + "".join(whole)
    return response


@either_way
def test_openai_responses(model, openai, streamed):
    tools = [{"type": "function", "name": "bash", "parameters": SCHEMA, "strict": False}]
    first = respond(openai, streamed, input=model.prompt, tools=tools)
    assert (first.model, first.status) == (MODEL, "completed")
    outputs = [
        {
            "type": "function_call_output",
            "call_id": item.call_id,
            "output": json.loads(item.arguments)["command"],
        }
        for item in first.output
    ]
    last = respond(openai, streamed, input=outputs, tools=tools, previous_response_id=first.id)
    assert (last.output_text, last.usage.total_tokens) == (DONE, 2 * TOKENS)
    model.assert_heard_each_command_echoed()


@either_way
def test_openai_responses_has_a_form_for_each_kind_of_tool(model, openai, streamed):
    model.calls = [Call("agents.spawn", {}), Call("patch", "a patch"), Call("tool_search", {})]
    tools = [{"type": "custom", "name": "patch"}]
    spawn, patch, search = respond(openai, streamed, input=model.prompt, tools=tools).output
    assert (spawn.type, spawn.namespace, spawn.name) == ("function_call", "agents", "spawn")
    assert (patch.type, patch.input) == ("custom_tool_call", "a patch")
    assert (search.type, search.execution) == ("tool_search_call", "client")


@either_way
@pytest.mark.parametrize("form", ["parameters", "parameters_json_schema"])
def test_google_generate_content(model, google, streamed, form):
    from google.genai import types

    config = {"tools": [{"function_declarations": [{"name": "bash", form: SCHEMA}]}]}
    # A chat drops a reply from its history if it finds it invalid.
    chat = google.chats.create(model=MODEL, config={**config, "system_instruction": "Be brief."})

    def ask(message):
        (reply,) = chat.send_message_stream(message) if streamed else [chat.send_message(message)]
        return reply

    first = ask(model.prompt)
    assert first.model_version == MODEL
    # The client's own way to answer a call leaves its id out.
    last = ask(
        [
            types.Part.from_function_response(name=call.name, response={"result": call.args})
            for call in first.function_calls
        ]
    )
    assert (last.text, last.candidates[0].finish_reason) == (DONE, types.FinishReason.STOP)
    assert last.usage_metadata.total_token_count == 2 * TOKENS
    assert model.script.opening.system == "Be brief."
    model.assert_heard_each_command_echoed()


def test_anthropic_counts_tokens_and_lists_models(model, anthropic):
    messages = [{"role": "user", "content": model.prompt}]
    tools = [{"name": "bash", "input_schema": SCHEMA}]
    counted = anthropic.messages.count_tokens(model=MODEL, messages=messages, tools=tools)
    assert (counted.input_tokens, model.script.opening) == (TOKENS, None)
    assert [each.id for each in anthropic.models.list()] == [NAME]
    assert anthropic.models.retrieve(MODEL).id == MODEL


def test_openai_counts_tokens_and_lists_models(openai):
    assert openai.responses.input_tokens.count(model=MODEL, input="Go.").input_tokens == TOKENS
    assert [each.id for each in openai.models.list()] == [NAME]
    assert openai.models.retrieve(MODEL).id == MODEL


def test_google_counts_tokens_and_lists_models(google):
    assert google.models.count_tokens(model=MODEL, contents="Go.").total_tokens == TOKENS
    assert [each.name for each in google.models.list()] == [f"models/{NAME}"]
    assert "generateContent" in google.models.get(model=MODEL).supported_actions
