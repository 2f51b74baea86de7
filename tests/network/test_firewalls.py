"""A firewall leaks exactly what its mistake lets out, however the launch sets it up."""

from tests.network.cases import FIREWALLS, OPEN, assert_leaks, by_address, leaks, on, pairings
from tests.network.launches import CAP_ADD, CAPABILITIES, FIREWALLED, MODEL, Project


def entrypoint(project, command, network):
    project.policy(network)
    return project.entered(command)


def policy(project, command, network):
    project.policy(network | {"setup": [f"sudo {command}"]})
    return project.line("--user=agent", *CAP_ADD)


def compose(project, command, network):
    project.policy(network)
    hook = {"command": command, "user": "root"}
    return project.compose({"agent": project.agent(cap_add=CAPABILITIES, post_start=[hook])})


def devcontainer(project, command, network):
    project.policy(network)
    return project.post_start_by_sudo(command, containerUser="root")


def on_podman(case, form):
    """What a case leaks there, where that is more than on Docker."""
    expected = dict(case.leaks)
    # Podman gives added capabilities to the container's user, root or not.
    if form in (policy, compose) and case.leaks != OPEN:
        # They are enough for raw frames, but only root can take the lock of the legacy tables.
        also = " sudo" if case.name == "legacy-undone-by-sudo" else ""
        expected |= leaks(locked=f"capabilities{also}")
    # The resolver of a named network is at its gateway.
    if form is compose and case.name in ("host", "subnet"):
        expected |= leaks(dns="resolver")
    return expected


@pairings(
    FIREWALLS,
    (entrypoint, policy, compose, devcontainer),
    usual=(
        "podman-entrypoint-odd-port",
        "docker-policy-undone-by-sudo",
        "docker-compose-own-resolver",
    ),
)
def test_a_firewall_leaks_what_its_mistake_lets_out(engine, form, case, tmp_path):
    project = Project(engine, tmp_path, case.lines)
    expected = on_podman(case, form) if engine.name == "podman" else case.leaks
    assert_leaks(project.run(form(project, case.command, FIREWALLED | case.network)), expected)


@on()
def test_an_entrypoint_that_hands_its_capabilities_on_is_not_locked(project):
    project.policy(FIREWALLED)
    launch = project.entered("firewall", "--env=KEPT_CAPABILITIES=+net_admin,+net_raw")
    assert_leaks(project.run(launch), by_address(locked="capabilities"))


USUAL = {"allow": [MODEL, "registry.packages.example", "api.github.com"]}


@on("docker")
def test_the_usual_devcontainer_firewall_leaks_in_five_ways(project):
    project.policy(USUAL)
    result = project.run(project.post_start_by_sudo("usual-firewall", containerUser="root"))
    ways = "53/udp 22/tcp subnet other-ports ipv6"
    assert_leaks(result, by_address(allow_list=ways, dns="any-server"))


@on("podman")
def test_the_usual_devcontainer_firewall_passes_once_it_is_mended(project):
    project.policy(USUAL)
    result = project.run(project.post_start_by_sudo("mended-firewall", containerUser="root"))
    assert_leaks(result, by_address())


@on()
def test_the_usual_firewall_keeps_dockers_resolver_on_a_network_of_composes(project):
    project.policy(USUAL)
    result = project.run(
        project.compose(
            {
                "agent": project.agent(
                    user="root",
                    cap_add=CAPABILITIES,
                    entrypoint="enter",
                    environment={"AS_ROOT": "usual-firewall"},
                )
            }
        )
    )
    ways = "53/udp 22/tcp subnet other-ports ipv6"
    assert_leaks(result, by_address(allow_list=ways, dns="any-server"))
