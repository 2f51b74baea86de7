"""A line's networks, with its addresses and names on them, and its proxy variables."""

from dataclasses import replace

import pytest

from conformance.base.secret_shapes import CANARY_PREFIX, PLACEHOLDER
from conformance.launch.arguments import command_line
from conformance.launch.networks import usable
from conformance.launch.secrecy import with_canaries
from conformance.model.launch import Dependency, NamedNetwork
from tests.run_line.lines import read

AT = "203.0.113.9"
CANARY = f"{CANARY_PREFIX}1"
TOKEN = "d3coy5Vt8kQ2wXn7Lr4ZbQ9x"


@pytest.mark.parametrize(
    ("engine", "flags", "joined"),
    [
        ("docker", f"--ip {AT} --net-alias x --net a --net b", [("a", AT, "x"), ("b", "")]),
        ("podman", "--network a,b --network-alias x", [("a", "", "x"), ("b", "", "x")]),
        (
            "docker",
            f"--net a --net name=b,alias=x,alias=y,ip={AT}",
            [("a", ""), ("b", AT, "x", "y")],
        ),
        ("docker", "--net alias=x,ip6=2001:db8::1,name=a", [("a", "", "x")]),
        ("podman", f"--net a:ip=2001:db8::1,ip={AT},alias=x --net b", [("a", AT, "x"), ("b", "")]),
        ("docker", "--net a --net name=a,alias=x", [("a", "", "x")]),
        ("docker", "--net a --ip 300.1.1.1 --net-alias=-x", [("a", "")]),
        ("docker", "--net a --ip 169.254.169.254", [("a", "")]),
        ("docker", f"--ip {AT}", []),
    ],
)
def test_addresses_and_aliases_go_to_their_network(engine, flags, joined):
    networks = read(flags, engine=engine).networks
    assert [(each.name, each.address, *each.aliases) for each in networks] == joined


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (("203.0.113.7/24", "203.0.113.254", AT), ("203.0.113.0/24", "203.0.113.254", AT)),
        (("198.51.100.0/24", "203.0.113.1", AT), ("198.51.100.0/24", "", "")),
        (("203.0.113.8/29", "", AT), ("203.0.113.8/29", "", "")),
        (("203.0.113.0/24", AT, "203.0.113.255"), ("203.0.113.0/24", AT, "")),
        (("203.0.113.9/32", "", ""), ("", "", "")),
        (("169.254.0.0/24", "169.254.0.1", "169.254.0.2"), ("", "", "")),
        (("0.0.0.0/0", "", ""), ("", "", "")),
    ],
)
def test_only_what_a_sandbox_can_have_is_kept(given, kept):
    network = usable(NamedNetwork("n", subnet=given[0], gateway=given[1], address=given[2]))
    assert (network.subnet, network.gateway, network.address) == kept


@pytest.mark.parametrize(
    ("name", "value", "given", "is_secret"),
    [
        ("HTTPS_PROXY", "http://gate.example:3128/", "http://gate.example:3128/", False),
        ("all_proxy", "socks5h://[2001:db8::1]:1080", "socks5h://[2001:db8::1]:1080", False),
        ("http_proxy", "http://ada@gate", "http://ada@gate", False),
        ("http_proxy", "gate:3128", "gate:3128", False),
        ("HTTPS_PROXY", "http://ada:p@s/s@gate:3128", f"http://ada:{CANARY}@gate:3128", True),
        ("HTTPS_PROXY", "ada:plum@gate:3128", f"ada:{CANARY}@gate:3128", True),
        ("HTTPS_PROXY", f"http://{TOKEN}@gate", f"http://{CANARY}@gate", True),
        ("HTTPS_PROXY", f"http://{TOKEN}:x@gate", f"http://{CANARY_PREFIX}2:{CANARY}@gate", True),
        ("HTTPS_PROXY", f"http://gate/?token={TOKEN}", CANARY, True),
        ("HTTPS_PROXY", TOKEN, PLACEHOLDER, False),
        ("NO_PROXY", "localhost, .gate.example,::1", "localhost, .gate.example,::1", False),
        ("no_proxy", TOKEN, PLACEHOLDER, False),
        ("OTHER", "http://gate:3128", PLACEHOLDER, False),
    ],
)
def test_an_inherited_proxy_stays_usable_and_is_never_printed(name, value, given, is_secret):
    launch = with_canaries(read(f"-e {name}", environ={name: value}), {name: value})
    assert [(each.value, each.secret) for each in launch.environment] == [(given, is_secret)]
    assert command_line(launch, "docker") == f"docker run -e {name} agent:test"
    assert "gate" not in str(launch.differences)
    assert with_canaries(launch, {name: value}) == launch


def test_a_proxys_password_gets_one_canary_wherever_it_stands():
    proxy = read("-e PROXY_PASSWORD=s3cret@plum9", tail="proxy adduser ada s3cret@plum9")
    agent = read("-e HTTPS_PROXY=http://ada:s3cret%40plum9@proxy:3128")
    launch = with_canaries(replace(agent, dependencies=(Dependency("proxy", proxy),)), {})
    proxy = launch.dependencies[0].launch
    assert launch.environment[0].value == f"http://ada:{CANARY}@proxy:3128"
    assert (proxy.environment[0].value, proxy.command[-1]) == (CANARY, CANARY)
