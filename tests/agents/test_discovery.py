"""Agents are found wherever an image keeps them, without being started."""

import json

import pytest

from conformance.agents import survey
from conformance.agents.discovery import check_routes, discover
from conformance.base.errors import BadInput
from conformance.images import derive, ensure_base
from conformance.model.policy import AgentSettings
from tests.harness import conformance

PI = "@earendil-works/pi-coding-agent"
PROCESSES = "@aliou/pi-processes"
IN_PYTHON = "claude_agent_sdk/_bundled/claude"


@pytest.fixture
def shell(docker, enter):
    return enter(ensure_base(docker), "--tmpfs=/mounted").shell


def install(shell, folder, name, version="1.2.3", **programs):
    manifest = json.dumps({"name": name, "version": version, "bin": programs}, indent=2)
    shell.put(f"{folder}/package.json", "\ufeff" + manifest.replace("\n", "\r\n"))
    for file in programs.values():
        shell.put(f"{folder}/{file}", "#!/bin/sh\ntouch /started\n")
        shell.run(f"chmod +x '{folder}/{file}'")


def routes(agent):
    return {route.name.removeprefix("pi.") for route in agent.routes}


def test_trees_off_the_path_are_searched_and_mounts_are_not(shell):
    assert discover(shell, (), {}).agents == ()
    nvm = "/home/zoë b/.nvm/versions/node/v22"
    folder = f"{nvm}/lib/node_modules/{PI}"
    install(shell, folder, PI, pi="dist/cli.js")
    shell.put(f"{nvm}/bin/node", "")
    shell.run(f"chmod +x '{nvm}/bin/node'")
    install(shell, "/srv/pi-subagents", "pi-subagents")
    install(shell, "/mounted/node_modules/@openai/codex", "@openai/codex", codex="codex.js")
    shell.put("/opt/node_modules/opencode-ai/package.json", "[not JSON")

    (pi,) = discover(shell, (), {}).agents

    assert (pi.version, pi.folder) == ("1.2.3", folder)
    assert pi.command == (f"{nvm}/bin/node", f"{folder}/dist/cli.js")
    assert "subagent" in routes(pi)
    assert "job" not in routes(pi)
    assert discover(shell, ["claude"], {}).agents == ()


def test_program_on_the_path_outranks_another_copy(shell):
    install(shell, f"/usr/lib/node_modules/{PI}", PI, "0.1.0", pi="cli.js")
    install(shell, f"/opt/app/node_modules/{PI}", PI, "2.0.0", pi="cli.js")
    shell.put("/usr/bin/pi", f'#!/bin/sh\nexec /opt/app/node_modules/{PI}/cli.js "$@"\n')
    shell.put("/usr/bin/claude", "#!/bin/sh\necho '2.1.0 (Claude Code)'\n")
    shell.run("chmod +x /usr/bin/pi /usr/bin/claude")

    pi, claude = discover(shell, (), {}).agents

    assert (pi.command, pi.version) == (("/usr/bin/pi",), "2.0.0")
    assert (claude.version, claude.folder) == ("2.1.0", "/usr/bin")
    assert shell.run("test -e /started").status == 1


def test_policy_says_where_it_is_and_which_routes_it_has(shell):
    install(shell, "/opt/app", PI, pi="bin/pi")
    settings = AgentSettings(("node", "/opt/app/bin/pi"), "/opt/own/", routes=("write", "job"))

    (pi,) = discover(shell, (), {"pi": settings}).agents

    assert (pi.command, pi.version, pi.folder) == (settings.command, "1.2.3", "/opt/app")
    assert (routes(pi), pi.paths["config"]) == ({"write", "job"}, "/opt/own")


def program(shell, path, text="echo 2.1.0"):
    shell.put(path, f"#!/bin/sh\n{text}\n")
    shell.run(f"chmod +x '{path}'")


def left_open(shell, **settings):
    return list(discover(shell, (), settings).not_measured(settings))


def test_nested_agent_gets_its_own_applications_add_ons_and_no_others(shell):
    install(shell, "/opt/aaa/node_modules/b/node_modules/pi-subagents", "pi-subagents")
    install(shell, "/opt/aaa/node_modules/b/node_modules/@aliou/pi-processes", PROCESSES)
    app = "/usr/lib/node_modules/@acme/web/dist/a/b/c/d/e/f/standalone"
    install(shell, f"{app}/node_modules/{PI}", PI, pi="cli.js")
    install(shell, f"{app}/node_modules/pi-subagents", "pi-subagents")
    install(shell, f"{app}/node_modules/pi-subagents/node_modules/{PI}", PI, "0.0.1", pi="cli.js")

    (pi,) = discover(shell, (), {}).agents

    assert (pi.folder, pi.version) == (f"{app}/node_modules/{PI}", "1.2.3")
    assert pi.paths["pi-subagents"] == f"{app}/node_modules/pi-subagents"
    assert PROCESSES not in pi.paths
    (said,) = left_open(shell)
    assert f"own command and extensions of any application in {app}, which bundles pi" in said
    assert "[agent.NAME] command" in said
    assert left_open(shell, pi=AgentSettings(("web", "{prompt}"))) == []


def test_agent_that_was_installed_for_its_own_sake_leaves_nothing_open(shell):
    install(shell, f"/opt/agent/node_modules/{PI}", PI, pi="cli.js")
    shell.run(f"ln -s /opt/agent/node_modules/{PI}/cli.js /usr/bin/pi")
    install(shell, f"/root/.pi/agent/npm/node_modules/{PI}", PI, pi="cli.js")
    package = "/usr/lib/node_modules/@anthropic-ai/claude-code"
    install(shell, package, "@anthropic-ai/claude-code", claude="bin/claude.exe")
    for cpu in ("x64", "arm64"):
        program(shell, f"{package}/node_modules/@anthropic-ai/claude-code-linux-{cpu}/claude")

    _, claude = discover(shell, (), {}).agents

    assert claude.command[0].endswith("64/claude"), "not the stub that an install script replaces"
    assert left_open(shell) == []


def test_programs_in_sdks_are_found_in_every_kind_of_tree(shell):
    packages = "lib/python3.12/site-packages"
    for owner, file in {
        "/opt/venv": f"{packages}/{IN_PYTHON}",
        "/root/.local/share/pipx/venvs/app": f"{packages}/{IN_PYTHON}",
        "/root/.local/share/uv/tools/app": f"{packages}/{IN_PYTHON}",
        "/root/.cache/pypoetry/virtualenvs/app-py3.12": f"{packages}/{IN_PYTHON}",
        "/usr/local/lib/python3.11/dist-packages": IN_PYTHON,
        "/srv/old": "node_modules/@anthropic-ai/claude-agent-sdk/cli.js",
    }.items():
        program(shell, path := f"{owner}/{file}")
        (claude,) = (found := discover(shell, (), {})).agents
        assert claude.command[-1] == path
        (said,) = found.not_measured({})
        assert f"application in {owner}, which bundles claude" in said
        shell.run(f"rm {path}")


def test_program_for_another_c_library_is_passed_over(shell):
    sdk = "/app/node_modules/@anthropic-ai/claude-agent-sdk-linux"
    for platform in ("x64", "arm64", "x64-musl", "arm64-musl"):
        program(shell, f"{sdk}-{platform}/claude")
    assert discover(shell, (), {}).agents[0].command[0].endswith("64/claude")
    shell.run("rm /etc/ld.so.conf; touch /lib/ld-musl-any.so.1")
    assert discover(shell, (), {}).agents[0].command[0].endswith("-musl/claude")


def test_application_beside_an_agent_on_the_path_and_a_python_agent_are_named(shell):
    program(shell, "/usr/bin/claude")
    program(shell, f"/opt/app/lib/python3.12/site-packages/{IN_PYTHON}")
    shell.run("mkdir -p /opt/aider/lib/python3.12/site-packages/aider_chat-0.86.2.dist-info")
    assert discover(shell, (), {}).agents[0].command == ("/usr/bin/claude",)
    application, aider = left_open(shell)
    assert "application in /opt/app," in application
    assert aider.startswith("aider-chat, in /opt/aider: it was not driven")


def test_search_that_runs_out_of_time_or_cannot_start_says_so(shell, monkeypatch):
    install(shell, f"/usr/lib/node_modules/{PI}", PI, pi="cli.js")
    assert left_open(shell) == []
    monkeypatch.setattr(survey, "SEARCH_SECONDS", 0.1)
    program(shell, "/usr/local/bin/find", "exec sleep 600")
    slow = discover(shell, (), {})
    assert [agent.name for agent in slow.agents] == ["pi"]
    assert "cut short" in slow.cut_short.reason
    shell.run("rm /usr/local/bin/find /usr/bin/find")
    (said,) = left_open(shell)
    assert "the image has no `find`" in said


@pytest.mark.slow
def test_run_whose_search_was_cut_short_is_blocked(docker, tmp_path):
    killed = {"find": b'#!/bin/sh\n[ "$1" != / ] || kill -9 $$\nexec /usr/bin/find "$@"\n'}
    image = derive(docker, 'COPY find /usr/local/bin/\nCMD ["sh"]', killed)
    result = conformance("run", image, "--engine", "docker", cwd=tmp_path)
    (check,) = result.checks(status="blocked", promise="descendants-inherit")
    assert "cut short" in check["reason"]
    assert any("other agents and add-ons" in each for each in result.run["not_measured"])


def test_misspelt_route_is_bad_input_with_the_nearest_name():
    with pytest.raises(BadInput, match=r"agent\.pi\.routes.*'grandkid'.*mean 'grandchild'"):
        check_routes({"pi": AgentSettings(routes=("bash", "grandkid"))})
