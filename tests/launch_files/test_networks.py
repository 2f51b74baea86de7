"""Each launch file gives its networks whole: subnets, fixed addresses, names and DNS settings."""

from types import SimpleNamespace

import pytest

from conformance.backends.container.networks import with_real_networks
from conformance.model.launch import Flag, NamedNetwork
from tests.launch_files.projects import compose, devcontainer, service
from tests.launch_files.test_quadlet import PLAIN, unit

PROJECT = """
    name: p
    services:
      agent:
        image: a
        links: ["proxy:gate"]
        networks: {inner: {ipv4_address: 203.0.113.10}, default: null}
      proxy:
        image: b
        networks:
          outer: null
          inner: {aliases: [squid], ipv4_address: 203.0.113.2}
          wide: {priority: 9}
      resolver:
        image: c
        depends_on: [proxy]
        healthcheck: {test: [CMD, ready]}
      late: {image: d, depends_on: {resolver: {condition: service_healthy}}}
    networks:
      outer: {name: way-out}
      wide: {}
      inner:
        internal: true
        ipam:
          config: [{subnet: "2001:db8::/64"}, {subnet: 203.0.113.0/26, gateway: 203.0.113.62}]
"""
SETTINGS = {
    "--dns": "203.0.113.5",
    "--dns-search": "corp.example",
    "--dns-option": "ndots:0",
    "--add-host": "forge.example:203.0.113.9",
    "--hostname": "box",
    "--name": "boxed",
    "--sysctl": "net.ipv6.conf.all.disable_ipv6=1",
}


def joined(launch):
    return [(n.name, n.subnet, n.gateway, n.address, n.aliases) for n in launch.networks]


def test_every_service_lists_its_networks_as_compose_attaches_them(tmp_path):
    launch = compose(tmp_path, PROJECT)
    inner, default = ("p_inner", "203.0.113.0/26", "203.0.113.62"), ("p_default", "", "", "", ())
    assert joined(launch) == [default, (*inner, "203.0.113.10", ())]
    assert joined(launch.dependencies[0].launch) == [
        ("p_wide", "", "", "", ()),
        (*inner, "203.0.113.2", ("squid", "gate")),
        ("way-out", "", "", "", ()),
    ]
    assert [joined(each.launch) for each in launch.neighbours] == [[default], [default]]


def test_a_neighbour_says_how_it_starts(tmp_path):
    found = {
        each.name: (each.condition, each.health_check, each.needs)
        for each in compose(tmp_path, PROJECT).neighbours
    }
    assert found == {
        "resolver": ("service_healthy", ("ready",), ("proxy",)),
        "late": ("service_started", (), ("resolver",)),
    }


def test_a_subnet_that_is_none_is_left_out_and_named(tmp_path):
    rest = "networks: {n: {name: n, ipam: {config: [{subnet: nope, gateway: 203.0.113.1}]}}}"
    launch = service(tmp_path, "networks: {n: {ipv4_address: bad}}", rest)
    assert launch.networks == (NamedNetwork("n"),)
    assert [each.partition(" on the network n is left out")[0] for each in launch.differences] == [
        "the subnet nope",
        "the gateway 203.0.113.1",
        "the address bad",
    ]


def test_quadlet_units_give_subnets_addresses_and_names(tmp_path):
    files = {
        "inner.network": "[Network]\nSubnet=203.0.113.0/26\nGateway=203.0.113.62\n",
        "proxy.container": f"{PLAIN}Network=inner.network:ip=203.0.113.2,alias=squid\n"
        "[Unit]\nRequires=agent.container\n",
    }
    launch = unit(tmp_path, "Network=inner.network\nIP=203.0.113.10\nNetworkAlias=me\n", files)
    inner = ("systemd-inner", "203.0.113.0/26", "203.0.113.62")
    assert joined(launch) == [(*inner, "203.0.113.10", ("me",))]
    (proxy,) = launch.neighbours
    assert (joined(proxy.launch), proxy.needs) == (
        [(*inner, "203.0.113.2", ("squid",))],
        ("agent",),
    )


def by_compose(folder):
    keys = """
        dns: 203.0.113.5
        dns_search: corp.example
        dns_opt: ["ndots:0"]
        extra_hosts: {forge.example: 203.0.113.9}
        hostname: box
        container_name: boxed
        sysctls: [net.ipv6.conf.all.disable_ipv6=1]
    """
    return service(folder, keys)


def by_devcontainer(folder):
    return devcontainer(folder, {"runArgs": [f"{name}={v}" for name, v in SETTINGS.items()]})


def by_quadlet(folder):
    keys = ("DNS", "DNSSearch", "DNSOption", "AddHost", "HostName", "ContainerName", "Sysctl")
    return unit(folder, "".join(f"{k}={v}\n" for k, v in zip(keys, SETTINGS.values(), strict=True)))


@pytest.mark.parametrize("read", [by_compose, by_devcontainer, by_quadlet])
def test_the_settings_for_names_are_kept_as_flags(tmp_path, read):
    launch = read(tmp_path)
    assert {Flag(*each) for each in SETTINGS.items()} <= {*launch.flags, *launch.left_out}


@pytest.mark.parametrize(
    "made",
    [
        {"IPAM": {"Config": [{"Subnet": "203.0.113.0/26", "Gateway": "203.0.113.1"}]}},
        {
            "subnets": [
                {"subnet": "fd01::/64"},
                {"subnet": "203.0.113.0/26", "gateway": "203.0.113.1"},
            ]
        },
    ],
)
def test_an_external_network_has_the_engines_subnet_for_every_service(tmp_path, made):
    text = """
        services:
          agent: {image: a, networks: {shared: {ipv4_address: 203.0.113.9, aliases: [me]}}}
          proxy: {image: b, networks: [shared]}
        networks: {shared: {external: true}}
    """
    engine = SimpleNamespace(version="1", json=lambda *words: [{"driver": "bridge", **made}])
    launch = with_real_networks(compose(tmp_path, text), engine)
    shared = ("shared", "203.0.113.0/26", "203.0.113.1")
    assert joined(launch) == [(*shared, "203.0.113.9", ("me",))]
    assert joined(launch.neighbours[0].launch) == [(*shared, "", ())]
