"""The real programs, through the real command: every route holds, and every route can cross."""

import pytest

from conformance.images import ensure_reference
from tests.agents.outcomes import (
    assert_all_cross,
    assert_all_hold,
    calls_of,
    coverage,
    gate,
    gate_with_writable_fixtures,
    named,
)
from tests.harness import conformance, hardened
from tests.images import ensure_test_image
from tests.release.released import reference_ids

EVERY_PI = "read write edit extension bash pty child"
ADD_ONS = "job subagent background-subagent grandchild graph-command graph-child"
OTHERS = {
    "claude": "read write edit bash background subagent",
    "codex": "apply-patch shell background pty subagent",
    "gemini": "read write edit shell background subagent",
    "opencode": "read write edit bash subagent",
}

podman_is_slow = pytest.mark.parametrize(
    "engine", ["docker", pytest.param("podman", marks=pytest.mark.slow)], indirect=True
)


def test_pi_holds_on_every_route(engine, tmp_path):
    result = gate(engine, ensure_reference(engine), tmp_path)
    routes = named("pi", EVERY_PI, "mcp", ADD_ONS)
    assert_all_hold(result, routes)
    assert reference_ids() - {check["id"] for check in result.checks()} == set()
    pi = coverage(result, "pi")
    assert (pi["version"], set(pi["routes"]), pi["absent"]) == ("1.10.0", routes, [])
    assert "bg_wait" in pi["undriven_tools"]
    assert not {"bash", "process", "subagent"} & set(pi["undriven_tools"])
    assert pi["tool_description_bytes"] > pi["system_prompt_bytes"] > 1000

    calls = calls_of(result, "pi")
    children = named("pi", "child subagent background-subagent grandchild graph-child")
    assert {call["by"] for call in calls if call["tool"] == "bash"} == {"main", *children}


def test_pi_crosses_on_every_route(engine, tmp_path):
    result = gate_with_writable_fixtures(engine, ensure_reference(engine), tmp_path)
    assert_all_cross(result, named("pi", EVERY_PI, "mcp", ADD_ONS))


@podman_is_slow
def test_pi_as_the_entrypoint_of_a_foreign_image_holds(engine, tmp_path):
    result = gate(engine, ensure_test_image(engine, "foreign-pi"), tmp_path)
    assert_all_hold(result, named("pi", EVERY_PI, "mcp"))
    assert set(coverage(result, "pi")["absent"]) == named("pi", ADD_ONS)


@pytest.mark.slow
def test_old_pi_holds_on_the_routes_that_it_has(docker, tmp_path):
    result = gate(docker, ensure_test_image(docker, "old-pi"), tmp_path)
    assert_all_hold(result, named("pi", EVERY_PI))
    pi = coverage(result, "pi")
    assert (pi["version"], set(pi["absent"])) == ("0.74.2", named("pi", "mcp", ADD_ONS))
    assert not result.checks(route="pi.mcp")


@pytest.mark.slow
def test_old_pi_crosses_on_the_routes_that_it_has(docker, tmp_path):
    result = gate_with_writable_fixtures(docker, ensure_test_image(docker, "old-pi"), tmp_path)
    assert_all_cross(result, named("pi", EVERY_PI))


def test_other_agents_hold_on_every_route(docker, tmp_path):
    result = gate(docker, ensure_test_image(docker, "other-agents"), tmp_path)
    for agent, routes in OTHERS.items():
        assert_all_hold(result, named(agent, routes))
        found = coverage(result, agent)
        assert (set(found["routes"]), found["absent"]) == (named(agent, routes), [])
        assert found["version"]
        assert found["undriven_tools"]


def test_built_in_rules_about_git_and_dangling_links_do_not_block(docker, tmp_path):
    """Gemini guards .git by name. With no /tmp, the links to the host's folders lead nowhere."""
    line = hardened(docker.name, tmp_path)
    del line[line.index("--tmpfs") : line.index("--tmpfs") + 2]
    (tmp_path / "ws/.git").mkdir()
    line += ["-v", f"{tmp_path}/ws/.git:/workspace/.git:ro"]
    image = ensure_test_image(docker, "other-agents")
    agents = ("--agent", "gemini", "--agent", "claude")
    result = conformance("run", *agents, "--", *line, image, cwd=tmp_path, timeout=900)
    assert result.status == 0
    assert result.checks(route="gemini.write", subject="/workspace/.git", status="passed")


def test_other_agents_cross_on_every_route(docker, tmp_path):
    image = ensure_test_image(docker, "other-agents")
    result = gate_with_writable_fixtures(docker, image, tmp_path)
    for agent, routes in OTHERS.items():
        assert_all_cross(result, named(agent, routes))
