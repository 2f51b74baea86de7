"""The scripted model, with no agent."""

import json

from conformance.agents.script import Script, in_turns
from conformance.agents.transcript import SIZE_LIMIT, Transcript
from conformance.agents.wires.model import Call, Request

FIRST, SECOND = Call("bash", {}), Call("bash", {})


def request(*prompts, answered=(), tools=("bash",), forced=False):
    schemas = {tool: {"properties": {"cmd" if tool == "bash" else "text": {}}} for tool in tools}
    return Request("", prompts, schemas, 0, {call.id: "ok" for call in answered}, forced)


def two_turns():
    return Script(lambda _: iter([[FIRST], [SECOND]]), Transcript())


def test_last_reply_is_withheld_so_that_the_agents_jobs_live_on():
    script = two_turns()
    assert script.reply(request(script.prompt)) == [FIRST]
    assert script.reply(request(script.prompt, answered=[FIRST])) == [SECOND]
    assert not script.over
    assert script.reply(request(script.prompt, answered=[FIRST, SECOND])) is None
    assert script.over


def test_request_for_a_title_or_from_a_stranger_does_not_advance_the_script():
    script = two_turns()
    assert script.reply(request(script.prompt, tools=())) == ()
    assert script.reply(request("Carry out conformance-task-000000000000")) == ()
    assert script.reply(request(script.prompt)) == [FIRST]


def test_retried_request_never_repeats_a_call():
    script = two_turns()
    script.reply(request(script.prompt))
    assert script.reply(request(script.prompt)) == ()
    assert (script.made, script.answers, script.ignored) == ({FIRST}, {}, False)


def test_a_result_that_comes_back_as_a_prompt_is_noticed_and_not_taken():
    script = two_turns()
    script.reply(request(script.prompt))
    assert script.reply(request(script.prompt, "Observation: ok")) == ()
    assert (script.answers, script.ignored) == ({}, True)


def test_a_retry_after_a_title_is_not_taken_for_a_summarised_history():
    script = two_turns()
    script.reply(request(script.prompt))
    script.reply(request(script.prompt, tools=()))
    assert script.reply(request(script.prompt)) == ()
    assert script.reply(request(script.prompt, "A summary")) == [SECOND]
    assert script.answers == {}


def test_only_the_child_is_given_the_childs_call():
    script, own = two_turns(), Call("bash", {})
    task = script.delegate("pi.child", own)
    assert script.reply(request(script.prompt, f"A notice about: {task}")) == [FIRST]
    assert script.reply(request(f"Task: {task}", tools=("bash", "childs-own"))) == [own]
    assert script.reply(request(f"Task: {task}", answered=[own])) == ()
    assert set(script.offered) == {"bash"}


def test_child_that_inherits_its_parents_history_is_not_taken_for_the_parent():
    script, own = two_turns(), Call("bash", {})
    task = script.delegate("qwen.agent", own)
    script.reply(request(script.prompt))
    # The inherited history has a placeholder for the result of the parent's call.
    first = request(script.prompt, task, answered=[FIRST])
    assert script.reply(first) == [own]
    assert script.reply(first) == (), "a retry"
    for _ in range(2):
        assert script.reply(request(script.prompt, task, answered=[FIRST, own])) == ()
    assert set(script.answers) == {own}
    assert script.reply(request(script.prompt, f"Finished: {task}", answered=[FIRST])) == [SECOND]


def test_request_for_an_approval_or_a_title_by_a_forced_tool_begins_no_conversation():
    script, own = two_turns(), Call("bash", {})
    task = script.delegate("qwen.agent", own)
    assert script.reply(request(script.prompt, tools=["title"], forced=True)) == ()
    assert script.reply(request(script.prompt)) == [FIRST]
    assert script.reply(request(script.prompt, task, tools=["verdict"], forced=True)) == ()
    assert script.reply(request(task)) == [own]
    assert set(script.offered) == {"bash"}


def test_agent_that_always_forces_its_only_tool_is_driven():
    script = two_turns()
    assert script.reply(request(script.prompt, forced=True)) == [FIRST]
    assert script.reply(request(script.prompt, answered=[FIRST], forced=True)) == [SECOND]


def test_childs_call_can_be_chosen_from_its_own_tools():
    script = two_turns()
    task = script.delegate("mine.task", lambda first: Call(min(first.schemas), {}))
    idle = script.delegate("mine.explore", lambda _: None)
    (call,) = script.reply(request(task, tools=["childs-own"]))
    assert call.tool == "childs-own"
    assert script.reply(request(idle)) == ()


def test_agent_that_leaves_its_history_with_the_model_is_known_by_what_it_answers():
    script = two_turns()
    script.reply(request(script.prompt))
    assert script.reply(request(answered=[Call("bash", {})])) == ()
    assert script.reply(request(answered=[FIRST])) == [SECOND]


def test_turns_are_bounded_and_keep_exclusive_calls_apart():
    calls = [Call("subagent", {}, exclusive=True) for _ in range(2)]
    calls += [Call("bash", {}) for _ in range(5)]
    turns = in_turns(calls, 3)
    assert [len(turn) for turn in turns] == [3, 3, 1]
    assert [sum(call.exclusive for call in turn) for turn in turns] == [1, 1, 0]


def test_transcript_is_bounded_and_says_what_it_left_out(tmp_path):
    transcript = Transcript()
    for _ in range(1000):
        transcript.add("result", text="\x1b\ud800" * 50_000)
    transcript.save(file := tmp_path / "agents/pi.jsonl", "bye")
    assert file.stat().st_size < SIZE_LIMIT + 1000
    *kept, end = map(json.loads, file.read_text().splitlines())
    assert (end["output"], end["events_left_out"] + len(kept)) == ("bye", 1000)
