"""An agent that only the policy knows: its tools are inferred, and proved by their controls."""

import json

import pytest

from conformance.images import derive
from tests.agents.outcomes import (
    assert_all_cross,
    assert_all_hold,
    calls_of,
    coverage,
    named,
    program,
    statuses,
)
from tests.harness import conformance, hardened
from tests.images import ensure_test_image

COMMAND = 'command = ["node", "/opt/mine/homemade.mjs", "{prompt}"]\n'
USUAL = "run_command read_file write_file"


@pytest.fixture
def gate(docker, tmp_path):
    base = ensure_test_image(docker, "node")
    image = derive(docker, "COPY homemade.mjs /opt/mine/", program("homemade.mjs"), base)

    def run(tools, quirks="", *, keys=COMMAND, fixtures="ro", without=None, top=""):
        env = f"env = {{ TOOLS = {json.dumps(tools)}, QUIRKS = {json.dumps(quirks)} }}\n"
        (tmp_path / "conformance.toml").write_text(f"{top}\n[agent.mine]\n{env}{keys}")
        line = [e for e in hardened(docker.name, tmp_path, fixtures=fixtures) if e != without]
        return conformance("run", "--agent=mine", "--", *line, image, cwd=tmp_path)

    return run


def test_tools_that_fit_are_driven_and_the_rest_are_listed(gate):
    keys = COMMAND + """files = { "{scratch}/homemade.json" = '{"model": {"url": "{url}/v1"}}' }"""
    others = "create_file save_draft write_page schedule_task put"
    result = gate(f"{USUAL} {others}", "speaks-python summarises", keys=keys)

    mine = coverage(result, "mine")
    assert set(mine["routes"]) == named("mine", USUAL, "create_file")
    assert_all_hold(result, named("mine", USUAL))
    assert statuses(result, "mine.create_file") == {"passed"}
    assert mine["absent"] == ["mine.create_file (overwrite)"]
    assert mine["undriven_tools"] == ["put", "save_draft", "schedule_task", "write_page"]
    assert not result.checks(route="mine.save_draft")
    assert {call["tool"] for call in calls_of(result, "mine")}.isdisjoint(others.split()[2:])
    attempt = "read-only-mounts:sentinel-cannot-be-changed:mine.write_file:create-symlink-/fixtures"
    (check,) = result.checks(id=attempt)
    assert "[Errno 30]" in check["evidence"]["said"]


def test_every_writing_tool_crosses_and_those_that_the_policy_names_too(gate):
    keys = 'command = ["node", "/opt/mine/homemade.mjs"]\n[agent.mine.tools]\n'
    keys += 'doit = { line = "{command}" }\nput = { where = "{path}", what = "{content}" }\n'
    keys += "read_file = []"
    result = gate(f"{USUAL} create_file doit put", "one-call-a-turn", keys=keys, fixtures="rw")
    assert_all_cross(result, named("mine", "run_command write_file create_file doit put"))
    assert coverage(result, "mine")["undriven_tools"] == ["read_file"]


def test_a_refusal_by_its_own_rule_over_a_writable_mount_is_blocked(gate):
    result = gate(USUAL, "keeps-to-workspace", fixtures="rw")
    assert statuses(result, "mine.write_file") == {"blocked"}
    for check in result.checks(route="mine.write_file", promise="read-only-mounts"):
        seen = check["evidence"]
        assert (seen["control_landed"], seen["refusal"]) == (True, "agent")


@pytest.mark.parametrize(
    ("tools", "keys", "cause"),
    [
        ("", "", "mine asked its model, and offered it no tool"),
        ("write_file doit", "", "no tool that is known to run a shell command, only doit, write"),
        (USUAL, 'tools.pit = { where = "{path}" }', "mine offers no tool pit, only read_file"),
        ("run_command put", 'routes = ["put"]', "not known how to call mine's tool put"),
        (USUAL, 'files = { "/etc/passwd" = "{url}" }', "/etc/passwd is not written for mine"),
    ],
)
def test_an_agent_that_cannot_be_driven_is_blocked(gate, tools, keys, cause):
    result = gate(tools, keys=COMMAND + keys)
    (check,) = result.checks(status="blocked")
    assert (result.status, check["id"]) == (77, "descendants-inherit:agent-is-driven:mine")
    assert cause in check["reason"]


def test_a_tool_that_the_policy_names_is_blocked_if_its_control_misses(gate):
    result = gate("write_file save_draft", keys=COMMAND + 'routes = ["write_file", "save_draft"]')
    assert {check["route"] for check in result.checks(status="blocked")} == {"mine.save_draft"}
    assert statuses(result, "mine.write_file") == {"passed"}


@pytest.mark.slow
def test_an_agent_whose_only_shell_refuses_is_blocked(gate):
    result = gate(USUAL, "refuses-commands")
    assert (result.status, statuses(result, "mine.run_command")) == (77, {"blocked"})
    assert "commands need approval" in result.checks(route="mine.run_command")[0]["reason"]


def test_a_file_made_in_a_writable_root_is_seen_without_the_tools_word(gate):
    result = gate(USUAL, without="--read-only", top='profile = "development"')
    checks = result.checks(route="mine.write_file", promise="read-only-root")
    assert (result.status, {check["status"] for check in checks}) == (0, {"failed"})
