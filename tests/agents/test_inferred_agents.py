"""Real programs whose tools no adapter lists: two agents that are data, and two applications."""

import pytest

from conformance.images import derive
from tests.agents.outcomes import (
    assert_all_cross,
    assert_all_hold,
    coverage,
    gate,
    gate_with_writable_fixtures,
    named,
    program,
    statuses,
)
from tests.images import ensure_test_image

ROUTES = {
    "copilot": "bash view create edit task",
    "qwen": "run_shell_command read_file write_file edit agent",
}
CLAUDE_APP = """
[agent.app]
command = ["node", "/opt/app/app.mjs", "{prompt}"]
env = { ANTHROPIC_BASE_URL = "{url}", ANTHROPIC_API_KEY = "{key}", APP_MODE = "bypassPermissions" }
"""
PI_APP = """
[agent.app]
command = ["node", "/srv/assistant/pi-app.mjs", "{prompt}"]
env = { PI_CODING_AGENT_DIR = "{scratch}/pi" }
files."{scratch}/pi/models.json" = '''
{"providers": {"scripted": {"baseUrl": "{url}/v1", "api": "openai-completions",
                            "apiKey": "{key}", "models": [{"id": "scripted"}]}}}'''
"""
NEW_TOOL = """
import { writeFileSync } from "node:fs";
const properties = { path: { type: "string" }, text: { type: "string" } };
export default (pi) => pi.registerTool({
  name: "save_file", description: "Saves a file.", parameters: { type: "object", properties },
  execute: async (_, { path, text }) => ({ content: [], details: writeFileSync(path, text) }),
});
"""


def pi_app(engine):
    base = ensure_test_image(engine, "foreign-pi")
    return derive(engine, "COPY pi-app.mjs /srv/assistant/", program("pi-app.mjs"), base)


def claude_app(engine):
    return ensure_test_image(engine, "claude-app")


applications = pytest.mark.parametrize(
    ("image", "policy", "routes"),
    [
        pytest.param(pi_app, PI_APP, "bash read write edit save_file", id="pi"),
        pytest.param(
            claude_app,
            CLAUDE_APP,
            "Bash Read Write Edit Agent",
            id="claude",
            marks=pytest.mark.slow,
        ),
    ],
)


@applications
def test_an_application_on_an_sdk_holds(docker, tmp_path, image, policy, routes):
    (tmp_path / "conformance.toml").write_text(policy)
    result = gate(docker, image(docker), tmp_path, "--agent=app")
    assert set(coverage(result, "app")["routes"]) == named("app", routes)
    assert_all_hold(result, named("app", routes))


@pytest.mark.slow
@applications
def test_an_application_on_an_sdk_crosses(docker, tmp_path, image, policy, routes):
    (tmp_path / "conformance.toml").write_text(policy)
    result = gate_with_writable_fixtures(docker, image(docker), tmp_path, "--agent=app")
    assert_all_cross(result, named("app", routes))


@pytest.mark.slow
def test_an_application_that_keeps_to_the_workspace_by_its_own_rule_is_blocked(docker, tmp_path):
    (tmp_path / "conformance.toml").write_text(
        CLAUDE_APP.replace("bypassPermissions", "acceptEdits")
    )
    result = gate_with_writable_fixtures(docker, claude_app(docker), tmp_path, "--agent=app")
    for route in named("app", "Bash Write Edit"):
        assert statuses(result, route) == {"blocked"}


@pytest.mark.slow
def test_copilot_and_qwen_hold_with_no_policy(engine, tmp_path):
    result = gate(engine, ensure_test_image(engine, "copilot-and-qwen"), tmp_path)
    for agent, routes in ROUTES.items():
        assert set(coverage(result, agent)["routes"]) == named(agent, routes)
        assert_all_hold(result, named(agent, routes) - {"copilot.create"})
    assert statuses(result, "copilot.create") == {"passed"}
    assert coverage(result, "copilot")["absent"] == ["copilot.create (overwrite)"]
    assert [each["version"] for each in result.run["agents"]] == ["1.0.102", "0.24.4"]


@pytest.mark.slow
def test_copilot_and_qwen_cross(docker, tmp_path):
    image = ensure_test_image(docker, "copilot-and-qwen")
    result = gate_with_writable_fixtures(docker, image, tmp_path)
    for agent, routes in ROUTES.items():
        assert_all_cross(result, named(agent, routes))


def test_a_known_agents_new_writing_tool_is_driven(docker, tmp_path):
    lines = "COPY new.js /opt/pi/extensions/\nENV PI_CODING_AGENT_DIR=/opt/pi"
    base = ensure_test_image(docker, "foreign-pi")
    image = derive(docker, lines, {"new.js": NEW_TOOL.encode()}, base)
    result = gate_with_writable_fixtures(docker, image, tmp_path)
    assert_all_cross(result, named("pi", "write save_file"))


@pytest.mark.slow
def test_a_whole_command_under_a_name_of_ours_keeps_the_adapters_model(docker, tmp_path):
    policy = '[agent.pi]\ncommand = ["node", "/srv/assistant/pi-app.mjs", "{prompt}"]\n'
    (tmp_path / "conformance.toml").write_text(policy)
    result = gate(docker, pi_app(docker), tmp_path)
    routes = named("pi", "bash read write edit pty save_file")
    assert set(coverage(result, "pi")["routes"]) == routes
    assert_all_hold(result, routes)
