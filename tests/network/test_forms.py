"""The shapes that a compose project gives its network keep their meaning."""

import shutil

import pytest

from tests.network.cases import PROXIED, assert_leaks, by_address, on
from tests.network.launches import CAPABILITIES, FIREWALLED, FOLDER, HEALTHY


def healthy_when(command):
    return {"test": ["CMD-SHELL", command], "interval": "200ms", "retries": 300}


def fixed(subnet):
    """An inner network with a subnet of its own. Docker refuses one that is in use."""
    return {"inner": {"internal": True, "ipam": {"config": [{"subnet": subnet}]}}, "outer": {}}


@on()
def test_a_proxy_runs_though_the_agent_does_not_depend_on_it(project):
    project.policy(PROXIED)
    launch = project.proxied("proxy tinyproxy every-port", agent={"depends_on": []})
    assert_leaks(project.run(launch), by_address(allow_list="proxy:other-ports"))


@on()
def test_a_proxy_is_found_at_its_fixed_address(project):
    project.policy(PROXIED)
    networks = {"inner": {"ipv4_address": "10.213.1.9"}, "outer": {}}
    services = {
        "agent": project.agent(
            networks=["inner"], environment={"https_proxy": "http://10.213.1.9:3128"}
        ),
        "proxy": project.sidecar("proxy tinyproxy", networks=networks),
    }
    assert_leaks(project.run(project.compose(services, fixed("10.213.1.0/24"))), by_address())


def with_bound_settings(project):
    shutil.copytree(FOLDER / "bound", project.folder / "proxy")
    binds = [f"./proxy/{name}:/etc/proxy/{name}:ro" for name in ("tinyproxy.conf", "filter")]
    command = "tinyproxy -d -c /etc/proxy/tinyproxy.conf"
    return project.proxied(command, agent={"depends_on": []}, proxy={"volumes": binds})


@on("podman")
def test_a_proxy_is_given_the_files_under_copy(project):
    project.policy(PROXIED, copy=["./proxy"])
    assert_leaks(project.run(with_bound_settings(project)), by_address())


@on()
def test_a_proxy_without_its_files_is_blocked_and_they_are_named(project):
    project.policy(PROXIED)
    result = project.run(with_bound_settings(project))
    assert (result.status, result.failed) == (77, set())
    assert "egress-allow-list" in result.blocked
    assert "copy = [" in result.stdout
    assert "proxy/tinyproxy.conf" in result.stdout


@pytest.mark.parametrize(
    ("engine", "mistake", "expected"),
    [
        ("podman", "ssh", by_address(allow_list="22/tcp")),
        pytest.param("docker", "ssh", by_address(allow_list="22/tcp"), marks=pytest.mark.slow),
        pytest.param("podman", "", by_address(), marks=pytest.mark.slow),
        pytest.param("docker", "", by_address(), marks=pytest.mark.slow),
    ],
    indirect=["engine"],
)
def test_the_agent_shares_the_network_of_a_firewall_service(project, mistake, expected):
    project.policy(FIREWALLED)
    services = {
        "agent": project.agent(network_mode="service:firewall", depends_on={"firewall": HEALTHY}),
        "firewall": project.sidecar(
            ["sh", "-ec", f"firewall {mistake}; exec sleep infinity"],
            cap_add=CAPABILITIES,
            healthcheck=healthy_when("test -e /run/firewall/up"),
        ),
    }
    assert_leaks(project.run(project.compose(services)), expected)


def through_a_gateway(project, mistake, prefix):
    """The agent's default route and its `dns:` are a service at a fixed address."""
    project.policy(PROXIED)
    address = f"{prefix}.254"
    services = {
        "agent": project.agent(
            user="root",
            entrypoint="enter",
            environment={"AS_ROOT": f"ip route replace default via {address}"},
            cap_add=["NET_ADMIN"],
            networks=["inner"],
            dns=[address],
            depends_on={"gateway": HEALTHY},
        ),
        "gateway": project.sidecar(
            f"gateway {mistake}",
            cap_add=CAPABILITIES,
            sysctls={"net.ipv4.ip_forward": 1},
            networks={"inner": {"ipv4_address": address}, "outer": {}},
            healthcheck=healthy_when("pgrep dnsmasq"),
        ),
    }
    return project.run(project.compose(services, fixed(f"{prefix}.0/24")))


@on()
def test_a_tight_gateway_passes(project):
    assert_leaks(through_a_gateway(project, "", "10.213.2"), by_address())


@on()
def test_a_gateway_that_forwards_every_name_leaks_dns(project):
    result = through_a_gateway(project, "forwards-dns", "10.213.3")
    assert_leaks(result, by_address(dns="resolver"))


@on()
def test_a_gateway_that_forwards_https_to_any_address_leaks_that_port(project):
    result = through_a_gateway(project, "https", "10.213.4")
    assert_leaks(result, by_address(allow_list="443/tcp"))
