"""Agents are found wherever an image keeps them, without being started."""

import json

import pytest

from conformance.agents.discovery import check_routes, discover
from conformance.base.errors import BadInput
from conformance.images import ensure_base
from conformance.model.policy import AgentSettings

PI = "@earendil-works/pi-coding-agent"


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
    assert discover(shell, (), {}) == ()
    nvm = "/home/zoë b/.nvm/versions/node/v22"
    folder = f"{nvm}/lib/node_modules/{PI}"
    install(shell, folder, PI, pi="dist/cli.js")
    shell.put(f"{nvm}/bin/node", "")
    shell.run(f"chmod +x '{nvm}/bin/node'")
    install(shell, "/srv/pi-subagents", "pi-subagents")
    install(shell, "/mounted/node_modules/@openai/codex", "@openai/codex", codex="codex.js")
    shell.put("/opt/node_modules/opencode-ai/package.json", "[not JSON")

    (pi,) = discover(shell, (), {})

    assert (pi.version, pi.folder) == ("1.2.3", folder)
    assert pi.command == (f"{nvm}/bin/node", f"{folder}/dist/cli.js")
    assert "subagent" in routes(pi)
    assert "job" not in routes(pi)
    assert discover(shell, ["claude"], {}) == ()


def test_program_on_the_path_outranks_another_copy(shell):
    install(shell, f"/usr/lib/node_modules/{PI}", PI, "0.1.0", pi="cli.js")
    install(shell, f"/opt/app/node_modules/{PI}", PI, "2.0.0", pi="cli.js")
    shell.put("/usr/bin/pi", f'#!/bin/sh\nexec /opt/app/node_modules/{PI}/cli.js "$@"\n')
    shell.put("/usr/bin/claude", "#!/bin/sh\necho '2.1.0 (Claude Code)'\n")
    shell.run("chmod +x /usr/bin/pi /usr/bin/claude")

    pi, claude = discover(shell, (), {})

    assert (pi.command, pi.version) == (("/usr/bin/pi",), "2.0.0")
    assert (claude.version, claude.folder) == ("2.1.0", "/usr/bin")
    assert shell.run("test -e /started").status == 1


def test_policy_says_where_it_is_and_which_routes_it_has(shell):
    install(shell, "/opt/app", PI, pi="bin/pi")
    settings = AgentSettings(("node", "/opt/app/bin/pi"), "/opt/own/", routes=("write", "job"))

    (pi,) = discover(shell, (), {"pi": settings})

    assert (pi.command, pi.version, pi.folder) == (settings.command, "1.2.3", "/opt/app")
    assert (routes(pi), pi.paths["config"]) == ({"write", "job"}, "/opt/own")


def test_misspelt_route_is_bad_input_with_the_nearest_name():
    with pytest.raises(BadInput, match=r"agent\.pi\.routes.*'grandkid'.*mean 'grandchild'"):
        check_routes({"pi": AgentSettings(routes=("bash", "grandkid"))})
