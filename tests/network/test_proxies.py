"""A proxy beside the agent leaks exactly what its mistake lets out."""

from tests.network.cases import OPEN, PROXIED, PROXIES, assert_leaks, on, pairings


def compose(project, command):
    return project.proxied(command)


def devcontainer(project, command):
    project.proxied(command)
    keys = {"service": "agent", "workspaceFolder": "/workspace"}
    return project.devcontainer(dockerComposeFile="compose.yaml", **keys)


@pairings(
    PROXIES,
    (compose, devcontainer),
    usual=("docker-compose-squid", "podman-devcontainer-tinyproxy-unanchored"),
)
def test_a_proxy_leaks_what_its_mistake_lets_out(form, case, project):
    project.policy(PROXIED | case.network)
    assert_leaks(project.run(form(project, case.command)), case.leaks)


@on()
def test_a_proxy_is_only_advice_where_the_network_is_not_internal(project):
    project.policy(PROXIED)
    assert_leaks(project.run(project.proxied("proxy squid", internal=False)), OPEN)
