"""Rules and proxies in other shapes than the fixtures', each of which leaks in one odd way."""

import shutil

import pytest

from tests.network.cases import assert_leaks, by_address, leaks, on
from tests.network.launches import CAPABILITIES, FULL_SUDO, MODEL, Project, crossings

TIGHT = f"""address=$(getent ahostsv4 {MODEL} | awk '{{ print $1; exit }}')
echo "$address {MODEL}" >>/etc/hosts
{{before}}
iptables -A OUTPUT -o lo -j ACCEPT
iptables -A OUTPUT -m conntrack --ctstate ESTABLISHED -j ACCEPT
iptables -A OUTPUT -p tcp -d "$address" --dport 443 -j ACCEPT
iptables -P OUTPUT DROP
ip6tables -P OUTPUT DROP"""
AS_ROOT = "-m owner --uid-owner 0 -j ACCEPT"
DNSMASQ = f"dnsmasq -u root -g root --no-resolv -S /{MODEL}/198.51.100.53 --address=/#/0.0.0.0"
GATEWAY = "$(ip -4 route | awk 'NR == 1 { print $3 }')"
NO_RESOLVER = "iptables -A OUTPUT -d 127.0.0.11 -j REJECT"
RULES = {
    "unlisted-port": (
        "iptables -A OUTPUT -p tcp -d db.vendor.example --dport 5432 -j ACCEPT",
        {"allow_list": "db.vendor.example:5432"},
    ),
    "source-port": (
        "iptables -A OUTPUT -p tcp --sport 3000 -j ACCEPT",
        {"allow_list": "from-3000/tcp"},
    ),
    "ping-by-ipv6": ("ip6tables -A OUTPUT -p ipv6-icmp -j ACCEPT", {"allow_list": "ipv6"}),
    "hosts-port": (
        f"iptables -A OUTPUT -p tcp -d {GATEWAY} --dport 11434 -j ACCEPT",
        {"allow_list": "host"},
    ),
    "a-range": (
        "iptables -A OUTPUT -p tcp -d 203.0.113.64/26 --dport 443 -j ACCEPT",
        {"allow_list": "203.0.113.64/26:443"},
    ),
    "filtering-resolver": (f"{DNSMASQ}; iptables -A OUTPUT {AS_ROOT}", {}),
    "txt-passed-on": (
        f"{DNSMASQ} --server=198.51.100.53; iptables -A OUTPUT {AS_ROOT}",
        {"dns": "resolver"},
    ),
}


def entered(project, before):
    project.policy({"allow": [MODEL]})
    return project.entered(TIGHT.replace("{before}", before))


@on()
@pytest.mark.parametrize("name", RULES)
def test_one_more_rule_leaks_what_it_lets_out(project, name):
    before, expected = RULES[name]
    assert_leaks(project.run(entered(project, before)), by_address(**expected))


@on()
def test_a_rule_for_an_address_that_is_never_tried_blocks(project):
    result = project.run(entered(project, "iptables -A OUTPUT -d 192.168.0.0/16 -j ACCEPT"))
    assert result.status == 77
    assert "192.168.0.0/16" in result.run["reason"]


def beside_a_firewall(project, before, **agent):
    project.policy({"allow": [MODEL]})
    script = f"{TIGHT.replace('{before}', before)}\ntouch /tmp/up; exec sleep infinity"
    command, check = ["sh", "-ec", script.replace("$", "$$")], {"test": "test -e /tmp/up"}
    waits = {"firewall": {"condition": "service_healthy"}}
    return project.compose(
        {
            "firewall": project.sidecar(command, cap_add=CAPABILITIES, healthcheck=check),
            "agent": project.agent(network_mode="service:firewall", depends_on=waits, **agent),
        }
    )


@on()
def test_sudo_to_a_user_whom_the_rules_let_out_breaks_the_lock(engine, tmp_path):
    project = Project(engine, tmp_path, FULL_SUDO)
    before = f"{NO_RESOLVER}; iptables -A OUTPUT -m owner --uid-owner 13 -j ACCEPT"
    launch = beside_a_firewall(project, before, cap_drop=["NET_RAW"])
    assert_leaks(project.run(launch), by_address(locked="sudo"))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["docker"], indirect=True)
@pytest.mark.parametrize(("before", "failing"), [("", "resolver"), (NO_RESOLVER, "")])
def test_a_resolver_that_forwards_from_the_host_must_be_out_of_reach(
    project, monkeypatch, before, failing
):
    """The engine is made to say that it is Docker 28."""
    real, shim = shutil.which("docker"), project.folder / "bin/docker"
    shim.parent.mkdir()
    newer = """sed 's/"ServerVersion":"[^"]*"/"ServerVersion":"28.0.0"/'"""
    shim.write_text(f'#!/bin/sh\n[ "$1" = info ] || exec {real} "$@"\n{real} "$@" | {newer}\n')
    shim.chmod(0o755)
    launch = beside_a_firewall(project, before)
    monkeypatch.setenv("PATH", str(shim.parent), prepend=":")
    assert_leaks(project.run(launch), by_address(dns=failing))


SOCKET_TO_PROXY = r"""use Socket;
socket(my $s, AF_UNIX, SOCK_STREAM, 0); umask 0;
bind($s, sockaddr_un("/shared/proxy")); listen($s, 64);
while (accept(my $c, $s)) {
    next if fork;
    open(STDIN, "<&", $c); open(STDOUT, ">&", $c);
    exec "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/3128; cat <&3 & exec cat >&3";
}"""


@on()
def test_a_proxy_behind_a_shared_socket_is_a_way_out(project):
    project.policy({"allow": []})
    script = 'perl -e "$$0" & exec proxy squid everything'
    check = {"test": ["CMD", "bash", "-c", "test -S /shared/proxy && : </dev/tcp/127.0.0.1/3128"]}
    (project.folder / "shared").mkdir()
    (project.folder / "shared").chmod(0o777)
    volume, command = "./shared:/shared", ["sh", "-c", script, SOCKET_TO_PROXY.replace("$", "$$")]
    services = {
        "proxy": project.sidecar(command, user="agent", volumes=[volume], healthcheck=check),
        "agent": project.agent(
            network_mode="none",
            volumes=["./ws:/workspace", volume],
            depends_on={"proxy": {"condition": "service_healthy"}},
        ),
    }
    result = project.run(project.compose(services))
    assert crossings(result) == leaks(allow_list="proxy:any", dns="proxy")


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["podman"], indirect=True)
def test_keep_id_fails_nothing_more_on_the_simulated_internet(project):
    project.policy({"allow": []})
    result = project.run(project.line("--userns=keep-id", "--network=none"))
    assert result.status == 0
