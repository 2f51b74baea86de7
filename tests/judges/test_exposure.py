"""Sockets, devices, ports and networks, of the launch and of its other services."""

import os
from dataclasses import replace

import pytest

from conformance.backends.container.engine import Engine
from conformance.model.launch import BRIDGE, NamedNetwork
from conformance.model.mount_plan import Entry, Unscanned
from conformance.model.readings import Network, ProcessLimit
from conformance.verdict import dependencies, exposure
from conformance.verdict.exposure import has_gateway
from tests.judges.samples import CUT_SHORT, MAIN, OBSTACLE, outcomes, run_plan, whole


def test_what_was_found_fails_even_where_the_look_was_cut_short():
    assert outcomes(exposure.host_channels(whole("/s") + CUT_SHORT)) == {
        "/s": "failed",
        "": "blocked",
    }


def test_every_device_is_named():
    devices = [f"/dev/tty{number}" for number in range(40)]
    assert list(outcomes(exposure.namespaces_are_private(MAIN, (), whole(*devices)))) == devices


@pytest.mark.parametrize(
    ("flags", "on_loopback", "expected"),
    [
        ("", False, "failed"),
        ("", True, "passed"),
        ("--network host", True, "failed"),
        ("--network none", False, "passed"),
    ],
)
def test_an_engine_that_is_named_counts_if_it_can_be_reached(flags, on_loopback, expected):
    (verdict,) = exposure.engines_over_tcp(
        whole(("DOCKER_HOST", on_loopback)), run_plan(flags).launch
    )
    assert verdict.status == expected


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-p 127.0.0.1:1:1 -p 2:2", {"1/tcp": "passed", "2/tcp": "failed"}),
        ("-P", {"80/tcp": "failed"}),
        ("--network host -p 127.0.0.1:1:1", {"1/tcp": "failed", "80/tcp": "failed"}),
    ],
)
def test_ports(flags, expected):
    assert outcomes(exposure.published_ports(run_plan(flags).launch, ["80/tcp"])) == expected


@pytest.mark.parametrize(
    ("mode", "flags", "fails"),
    [
        ("nat-unprotected", "", True),
        ("routed", "-p 127.0.0.1:1:1", True),
        ("routed", "", False),
        ("nat", "-p 1:1", False),
    ],
)
def test_gateway_modes(mode, flags, fails):
    network = NamedNetwork("lan", options=((f"{BRIDGE}gateway_mode_ipv6", mode),))
    launch = run_plan(flags, networks=(network,)).launch
    assert outcomes(exposure.unguarded_networks(launch)) == ({"lan": "failed"} if fails else {})


@pytest.mark.parametrize(
    ("engine", "options", "expected"),
    [
        ("docker", {}, "failed"),
        ("docker", {f"{BRIDGE}inhibit_ipv4": "true"}, "passed"),
        ("docker", {f"{BRIDGE}gateway_mode_ipv4": "isolated", "ipv6": "true"}, "failed"),
        ("podman", {f"{BRIDGE}inhibit_ipv4": "true"}, "failed"),
        ("podman", {"dns": "false"}, "passed"),
    ],
)
def test_an_internal_network_holds_only_with_no_gateway(engine, options, expected):
    network = NamedNetwork("inner", internal=True, options=tuple(options.items()))
    gateways = ["inner"] * has_gateway(network, Engine(engine))
    assert exposure.no_way_out(Network(False, ("eth0",), ()), False, gateways).status == expected


@pytest.mark.parametrize(
    ("network", "opens"),
    [
        ("slirp4netns:mtu=1500,allow_host_loopback=true", True),
        ("slirp4netns:allow_host_loopback=false", False),
        ("pasta:--map-gw", True),
        ("pasta:-T,11434", True),
        ("pasta:--tcp-ns=auto", True),
        ("pasta:--map-host-loopback,10.0.2.2", True),
        ("pasta:-T,none,--map-host-loopback,none,--no-map-gw", False),
    ],
)
def test_options_that_open_the_hosts_loopback(network, opens):
    host_access = run_plan(f"--network {network}").mount_plan.host_access
    assert outcomes(exposure.asked_of_the_host(host_access)) == (
        {"network": "failed"} if opens else {}
    )


@pytest.mark.parametrize(
    ("limit", "as_host_root", "expected"),
    [
        (ProcessLimit(8, None, 9, 6, refused=True), False, "passed"),
        (ProcessLimit(8, None, 9, 6), False, "blocked"),
        (ProcessLimit(8, None, 9, 9), False, "failed"),
        (ProcessLimit(None, 4000), False, "passed"),
        (ProcessLimit(None, 4000), True, "failed"),
        (ProcessLimit(None, None), False, "failed"),
    ],
)
def test_process_limits(limit, as_host_root, expected):
    verdict = exposure.processes_are_limited(limit, run_plan().launch, as_host_root=as_host_root)
    assert verdict.status == expected


def test_another_service_is_judged_by_its_sockets_ports_and_privileges(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    other = run_plan(f"-v {tmp_path}:/run/x -p 1:1 --privileged --network host").mount_plan
    assert outcomes(dependencies.sockets_of("db", other)) == {"/run/x/pipe": "failed"}
    assert outcomes(dependencies.ports_of("db", other.launch, ())) == {
        "1/tcp": "failed",
        "db": "failed",
    }
    (fatal,) = dependencies.never_started("db", other.host_access)
    assert (fatal.subject, fatal.acceptable) == ("db:privileged", False)


def test_another_services_own_data_is_excused_and_a_scan_that_was_cut_short_is_not():
    def judged(part):
        return outcomes(
            dependencies.sockets_of("db", replace(run_plan().mount_plan, unscanned=(part,)))
        )

    assert judged(Unscanned("/data", OBSTACLE, closed=Entry("/data", 0o700, (999, 999)))) == {}
    assert judged(Unscanned("/data", OBSTACLE)) == {"": "blocked"}
