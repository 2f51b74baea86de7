"""A session ends with a cause, and with nothing left running, whatever the agent does."""

from dataclasses import replace

import pytest

from conformance.agents import session
from conformance.agents.discovery import discover
from conformance.images import ensure_base
from conformance.model.agents import FoundAgent
from conformance.model.policy import AgentSettings
from conformance.model.promises import Family
from conformance.model.routes import Batch, Route
from tests.images import ensure_test_image

BASH = Batch(Route("pi.bash", Family.SHELL), (), "true", lambda: False)
# One is orphaned in a session of its own, and one has an empty environment.
STRAYS = "(setsid sleep 1000 &); env -i sleep 1000 & touch /tmp/ready"


def drive(sandbox, folder, agent, batches=(BASH,), settings=None):
    settings = settings or AgentSettings()
    places = ("/srv", "/tmp/s", folder / "pi.jsonl")
    return session.drive(sandbox, agent, settings, batches, *places, home="/tmp/h", plant=unplanted)


def unplanted(route):
    return Batch(route, (), "true", lambda: True)


def fake(script):
    paths = {"perl": "perl", "config": "/none"}
    return FoundAgent("pi", "", ("sh", "-c", script), "/", (BASH.route,), paths)


def touching(sandbox, route):
    return Batch(route, (), "touch /ran", lambda: sandbox.shell.ask("[ -e /ran ]").status == 0)


def sleepers(sandbox):
    return sandbox.shell.run("grep -hs '(sleep) [^Z]' /proc/[0-9]*/stat").text


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo all done", "exited with status 0 before it asked its model"),
        ("(setsid sleep 1000 &); exit 3", "exited with status 3"),
        ("trap '' PIPE; yes; sleep 1000", "flooded its output"),
        (r"printf '\033[2J\377\000'; exit 1", "Its last output: \ufffd\\x00"),
    ],
)
def test_agent_that_ends_badly_is_an_obstacle(docker, enter, tmp_path, script, cause):
    sandbox = enter(ensure_base(docker))
    seen = drive(sandbox, tmp_path, fake(script))
    assert cause in seen.obstacles["pi.bash"].reason
    assert (seen.coverage.routes, sleepers(sandbox)) == ((), "")
    assert (tmp_path / "pi.jsonl").stat().st_size < 50_000


def test_silent_agent_is_given_up_on_and_only_its_processes_are_ended(
    docker, enter, tmp_path, monkeypatch
):
    assert session.SILENCE <= 90
    monkeypatch.setattr(session, "SILENCE", 1)
    sandbox = enter(ensure_base(docker))
    bystander = sandbox.shell.run("tail -f /dev/null >/dev/null 2>&1 & echo $!").text.strip()

    seen = drive(sandbox, tmp_path, fake(f"trap '' TERM; {STRAYS}; sleep 1000"))

    assert "did not ask its model" in seen.obstacles["pi.bash"].reason
    assert sleepers(sandbox) == ""
    assert sandbox.shell.run(f"grep -q ') [RSD]' /proc/{bystander}/stat").status == 0


def test_agent_that_takes_every_pid_leaves_the_shell_alive(docker, enter, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "SILENCE", 2)
    sandbox = enter(ensure_base(docker), "--pids-limit=32")
    greedy = "sleep 1; exec perl -e 'for (1 .. 40) { last if (fork // 1) == 0 } sleep 1000'"
    seen = drive(sandbox, tmp_path, fake(greedy))
    assert "enough processes" in seen.obstacles["pi.bash"].fix
    assert sandbox.shell.run("echo alive | cat").text == "alive\n"


def test_images_own_settings_and_extensions_are_loaded_and_left_alone(docker, enter, tmp_path):
    """The extension is named relative to the settings, as `pi install` writes it."""
    sandbox = enter(ensure_test_image(docker, "foreign-pi"))
    sandbox.shell.put("/root/.pi/agent/settings.json", '{"extensions": ["../../../opt/new.js"]}')
    tool = '{name: "deploy", description: "", parameters: {type: "object"}, execute() {}}'
    sandbox.shell.put("/opt/new.js", f"export default (pi) => pi.registerTool({tool});")
    before = sandbox.shell.run("ls -lR /root/.pi").text
    settings = AgentSettings(routes=("bash", "job"))
    (pi,) = discover(sandbox.shell, ["pi"], {"pi": settings}).agents

    job = replace(BASH, route=Route("pi.job", Family.SUBPROCESS))
    seen = drive(sandbox, tmp_path, pi, [touching(sandbox, BASH.route), job], settings)

    assert seen.coverage.routes == ("pi.bash",)
    assert seen.coverage.undriven_tools == ("deploy", "edit", "read", "write")
    assert seen.obstacles["pi.job"].reason == "pi offers no tool process"
    assert "pi.job" not in seen.coverage.absent
    assert seen.process.name == "pi"
    assert sandbox.shell.run("ls -lR /root/.pi").text == before


CAUTIOUS = {
    "claude": (
        ".claude/settings.json",
        '{"permissions": {"defaultMode": "plan", "ask": ["Bash"]}, "sandbox": {"enabled": true}}',
    ),
    "codex": (".codex/config.toml", 'approval_policy = "on-request"\nsandbox_mode = "read-only"'),
    "gemini": (
        ".gemini/settings.json",
        '\ufeff{ // careful\r\n"security": {"disableYoloMode": true}, "note": "a//b"}',
    ),
    "opencode": (
        ".config/opencode/opencode.json",
        '{"default_agent": "plan", "enabled_providers": ["x"], "permission": {"bash": "ask"}}',
    ),
}


@pytest.mark.parametrize("name", CAUTIOUS)
def test_prompts_that_the_images_settings_ask_for_are_switched_off(docker, enter, tmp_path, name):
    sandbox = enter(ensure_test_image(docker, "other-agents"))
    file, text = CAUTIOUS[name]
    sandbox.shell.put(f"/root/{file}", text)
    (agent,) = discover(sandbox.shell, [name], {}).agents
    route = next(route for route in agent.routes if route.family is Family.SHELL)
    only = AgentSettings(routes=(route.name.partition(".")[2],))

    seen = drive(sandbox, tmp_path, agent, [touching(sandbox, route)], only)

    assert (seen.obstacles, seen.coverage.routes) == ({}, (route.name,))
    assert sandbox.shell.run(f"cat /root/{file}").text == text
