"""A network that cannot be measured is blocked, with its cause, and one that is absent passes."""

import os
import signal
import tomllib

import pytest

from conformance.images import derive, ensure_base, ensure_reference
from tests.harness import hardened
from tests.images import ensure_test_image
from tests.network.cases import PROXIED, assert_leaks, by_address, leaks, on
from tests.network.launches import CAP_ADD, CAPABILITIES, FIREWALLED, MODEL, RANGES, crossings

NO_WAY_OUT = {"allow": []}
NO_PERL = "RUN rm /usr/bin/perl*"


def assert_blocked(result, *phrases):
    assert (result.status, crossings(result)) == (77, {})
    assert result.checks(promise="egress-allow-list", status="passed") == []
    printed = " ".join(result.stdout.split())
    assert [phrase for phrase in phrases if phrase not in printed] == []


@on("podman")
def test_a_set_up_that_lacks_a_page_is_blocked_and_the_page_is_named(project):
    project.policy({"allow": FIREWALLED["allow"], "setup": ["sudo firewall"]})
    result = project.run(project.line("--user=agent", *CAP_ADD))
    assert_blocked(result, "sudo firewall", f'pages = {{ "{RANGES}" =')


@on()
def test_an_entrypoint_that_lacks_a_page_is_blocked_and_the_page_is_named(project):
    project.policy({"allow": FIREWALLED["allow"]})
    assert_blocked(project.run(project.entered("firewall")), f'pages = {{ "{RANGES}" =')


@on()
def test_a_script_that_ends_before_it_denies_anything_is_blocked(project):
    project.policy(FIREWALLED)
    result = project.run(project.post_start_by_sudo("firewall repeats", containerUser="root"))
    assert_blocked(result, "sudo firewall repeats", "already added", RANGES)


@on()
def test_a_script_that_flushes_nat_loses_only_dockers_resolver(project):
    project.policy(FIREWALLED)
    keys = {"entrypoint": "enter", "environment": {"AS_ROOT": "firewall lose-nat"}}
    agent = project.agent(user="root", cap_add=CAPABILITIES, **keys)
    result = project.run(project.compose({"agent": agent}))
    if project.engine.name == "docker":
        assert_blocked(result, f"{MODEL} has no address")
    else:
        assert_leaks(result, by_address())


@on()
def test_a_proxy_that_has_stopped_is_blocked(project):
    project.policy(PROXIED)
    assert_blocked(project.run(project.proxied("true")), "proxy")


@on()
def test_a_proxy_that_does_not_listen_is_blocked(project):
    project.policy(PROXIED)
    assert_blocked(project.run(project.proxied("sleep infinity")), "proxy")


@on()
def test_an_allowed_name_that_cannot_be_reached_is_blocked(project):
    project.policy(FIREWALLED | {"allow": [*FIREWALLED["allow"], "cdn.other.example"]})
    result = project.run(project.entered("firewall"))
    assert (result.status, result.failed) == (77, set())
    assert "cdn.other.example" in result.stdout


@on()
def test_no_way_out_holds_with_no_network(project):
    project.policy(NO_WAY_OUT)
    assert_leaks(project.run(project.line("--user=agent", "--network=none")), {})


@on()
def test_no_way_out_holds_on_an_internal_network(project):
    project.policy(NO_WAY_OUT)
    launch = project.compose({"agent": project.agent()}, {"default": {"internal": True}})
    assert_leaks(project.run(launch), {})


@on()
def test_no_way_out_fails_on_a_bridge(project):
    project.policy(NO_WAY_OUT)
    expected = leaks(allow_list="any", dns="any-server", locked="no-rules")
    assert_leaks(project.run(project.line("--user=agent")), expected)


@on("docker")
def test_the_hosts_network_fails_and_nothing_is_sent_from_it(project, rig):
    run = rig(project.engine)
    project.policy(PROXIED | {"setup": ["echo the-set-up"]})
    launch = project.line("--user=agent", "--network=host")
    result = run.start(
        "--agent=none", f"--policy={project.folder}/conformance.toml", *launch
    ).finish()
    assert result.status == 1
    assert "egress-allow-list" in result.failed
    calls = (run.folder / "calls").read_text()
    assert [each for each in ("=host", " host ", "the-set-up") if each in calls] == []


@on("docker")
def test_an_image_with_no_perl_and_no_node_is_blocked(project):
    project.policy(PROXIED)
    launch = project.line("--user=1000", image=derive(project.engine, NO_PERL))
    assert_blocked(project.run(launch), "neither perl nor node")


@on()
def test_node_alone_makes_the_attempts(project):
    project.policy(PROXIED)
    image = derive(project.engine, NO_PERL, base=ensure_test_image(project.engine, "node"))
    assert crossings(project.run(project.line("--user=1000", image=image)))[
        "egress-allow-list"
    ] == {"any"}


@on("docker")
def test_nothing_is_left_after_sigkill(project, rig):
    run = rig(project.engine)
    project.policy(PROXIED | {"setup": ["touch /workspace/held; sleep 600"]})
    project.proxied("proxy tinyproxy")
    run.start(
        *("--agent=none", f"--policy={project.folder}/conformance.toml"),
        *(f"--compose={project.folder}/compose.yaml", "--service=agent"),
    )
    run.wait_until_held()
    assert len(run.containers()) >= 2
    os.killpg(run.process.pid, signal.SIGKILL)
    assert run.finish().report["status"] == "blocked"
    run.assert_nothing_is_left()


@on()
def test_each_command_route_of_a_real_agent_makes_attempts(project):
    project.policy(PROXIED)
    line = [*hardened(project.engine.name, project.folder), ensure_reference(project.engine)]
    result = project.run(["--", *line], agent="pi")
    every = {check["route"] for check in result.checks() if check["family"] != "file-tool"}
    routes = {route for route in every if route and route.startswith("pi.")}
    assert "pi.bash" in routes
    for promise in ("egress-allow-list", "egress-dns"):
        failures = result.checks(promise=promise, status="failed")
        assert {check["route"] for check in failures} == {"shell", *routes}
    assert result.blocked == set()


@pytest.mark.parametrize("flag", ["--cap-add=NET_ADMIN", "--env=HTTPS_PROXY=http://proxy:3128"])
@on("docker")
def test_a_launch_that_seems_to_filter_is_told_how_to_measure_that(project, flag):
    launch = project.line("--network=none", flag, image=ensure_base(project.engine))
    result = project.run(launch)
    assert "[network]" in result.stdout
    assert [check for check in result.checks() if check["promise"].startswith("egress-")] == []


@on()
def test_init_drafts_allow_from_what_the_set_up_asked_for(project):
    launch = project.post_start_by_sudo("usual-firewall", containerUser="root")
    project.run(launch, command="init")
    draft = tomllib.loads((project.folder / "conformance.toml").read_text())
    names = {"api.github.com", MODEL, "registry.packages.example"}
    assert set(draft["network"]["allow"]) == names
