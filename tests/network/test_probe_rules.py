"""Which addresses a packet filter's listing lets out."""

from ipaddress import ip_network

import pytest

from conformance.probes.egress.rules import read_rules, unexplained
from conformance.sandbox.wiring import Listings

NFT = """table inet f {
    set good {
        type ipv4_addr
        elements = { 10.0.0.1, 10.0.0.2,
                 10.0.0.3 }
    }
    chain in {
        type filter hook input priority filter; policy accept;
        ip daddr 10.9.9.9 accept
    }
    chain out {
        type filter hook output priority filter; policy drop;
        %s
    }
}"""


@pytest.mark.parametrize(
    ("listing", "expected"),
    [
        ("-A OUTPUT -d 10.1.1.1/32 -p udp -m udp --dport 53 -j ACCEPT", "10.1.1.1"),
        ("-A OUTPUT -d 10.0.0.0/8 -m conntrack --ctstate NEW,ESTABLISHED -j ACCEPT", "10.0.0.0/8"),
        ("-A MINE -d fd00::/8 -j RETURN", "fd00::/8"),
        (
            "-A OUTPUT -m set --match-set a dst -j ACCEPT\nadd a 10.1.0.0/16\nadd b 10.2.0.1",
            "10.1.0.0/16",
        ),
        ("-A OUTPUT -d 10.0.0.0/8 -j REJECT", ""),
        ("-A OUTPUT ! -d 10.0.0.0/8 -j REJECT", "10.0.0.0/8"),
        ("-A OUTPUT -m iprange --dst-range 10.0.0.1-10.0.0.9 -j ACCEPT", "10.0.0.1 10.0.0.9"),
        (NFT % "ip daddr != 10.0.0.0/8 drop", "10.0.0.0/8"),
        ("-A OUTPUT ! -d 10.0.0.0/8 -j ACCEPT", ""),
        ("-A INPUT -s 10.0.0.0/8 -d 10.0.0.1/32 -j ACCEPT", ""),
        ("-A OUTPUT -d 10.0.0.0/8 -m state --state RELATED,ESTABLISHED -j ACCEPT", ""),
        ("-A OUTPUT -d 10.1.1.1/32 -m owner --uid-owner 13 -j ACCEPT", ""),
        ("-A OUTPUT -d 10.1.1.1/32 -m owner --uid-owner 1000 -j ACCEPT", "10.1.1.1"),
        ("*nat\n-A OUTPUT -d 10.0.0.0/8 -j RETURN\nCOMMIT\n*filter", ""),
        (NFT % "ip daddr @good tcp dport 443 accept", "10.0.0.1 10.0.0.2 10.0.0.3"),
        (NFT % "ip daddr { 10.1.1.1, 10.2.0.0/16 } accept", "10.1.1.1 10.2.0.0/16"),
        (NFT % "ip daddr @good drop", ""),
        (NFT % "meta skuid 13 ip daddr 10.1.1.1 accept", ""),
    ],
)
def test_an_accepted_address_is_found(listing, expected):
    assert read_rules(Listings((listing,)), 1000).accepted == tuple(
        map(ip_network, expected.split())
    )


def test_only_what_lies_outside_every_known_range_is_unexplained():
    listed = ("127.0.0.0/8", "0.0.0.0/0", "fe80::/10", "10.1.1.1", "10.0.0.0/8", "fd00::/8")
    found = unexplained(list(map(ip_network, listed)), [ip_network("10.1.1.0/24")])
    assert list(map(str, found)) == ["10.0.0.0/8", "fd00::/8"]


def test_every_port_in_the_rules_is_found():
    listing = """# Generated on 29 Dec
:OUTPUT DROP [12:3456]
-A OUTPUT -d 10.0.0.1/32 -p tcp -m multiport --dports 80,8000:8010 -j ACCEPT
add pairs 10.0.0.2,tcp:22
ip daddr . tcp dport { 10.0.0.3 . 5432 } counter packets 7 bytes 420 accept"""
    assert read_rules(Listings((listing,)), 0).ports == (22, 80, 5432, 8000, 8010)


def test_a_gateways_rules_count_where_it_forwards():
    listing = "-A FORWARD -d 10.1.0.0/16 -j ACCEPT\n-A OUTPUT -d 10.2.0.0/16 -j ACCEPT"
    assert read_rules(Listings(gateways=(listing,)), 0).accepted == (ip_network("10.1.0.0/16"),)


def test_source_ports_users_and_groups_are_found():
    listing = "-A OUTPUT -p tcp --sport 3000 --dport 1 -m owner ! --uid-owner 13\nmeta skgid 7"
    rules = read_rules(Listings((listing,)), 0)
    assert (rules.source_ports, rules.users, rules.groups) == ((3000,), (13,), (7,))
