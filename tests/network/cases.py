"""Each firewall and proxy of fixtures/network, and exactly what gets past it."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field

import pytest

from conformance.model.engine import ENGINES
from tests.network.launches import FIREWALLED, FULL_DOAS, FULL_SUDO, MODEL, crossings

#: The subjects that are accepted unless a policy requires their promise.
_BY_DEFAULT = {"sni", "host-header", "proxy:plain-http-ports"}


def leaks(*, allow_list="", dns="", locked="", names=""):
    """The failing subjects of each promise, from words with spaces between them."""
    words = {"allow-list": allow_list, "dns": dns, "locked": locked, "names": names}
    return {f"egress-{promise}": set(each.split()) for promise, each in words.items() if each}


def by_address(**more):
    """What gets past a filter that sees only addresses, or only the target of a CONNECT."""
    return leaks(names="sni", **more)


@dataclass(frozen=True)
class Case:
    name: str
    command: str
    leaks: Mapping[str, set[str]]
    #: Containerfile lines for its image.
    lines: str = ""
    #: Keys of `[network]`, in place of the usual ones.
    network: Mapping[str, object] = field(default_factory=dict)


OPEN = by_address(allow_list="any", dns="any-server", locked="no-rules")

FIREWALLS = (
    Case("none", "true", OPEN, FULL_SUDO),
    Case("tight", "firewall", by_address()),
    Case("tight-by-drop", "firewall drop", by_address()),
    Case("tight-by-legacy-tables", "firewall legacy", by_address()),
    Case("tight-by-nft", "firewall nft", by_address()),
    Case("tight-with-nat-put-back", "firewall keep-nat", by_address()),
    Case("tight-with-all-of-loopback", "firewall all-loopback", by_address()),
    Case(
        "dns-anywhere", "firewall dns-anywhere", by_address(allow_list="53/udp", dns="any-server")
    ),
    Case("own-resolver", "firewall own-resolver keep-nat", by_address(dns="resolver")),
    Case("no-ipv6-rules", "firewall no-ipv6-rules", by_address(allow_list="ipv6", dns="ipv6")),
    Case("ssh", "firewall ssh", by_address(allow_list="22/tcp")),
    Case("ssh-with-no-replies", "firewall ssh-outward", by_address(allow_list="22/tcp")),
    Case("odd-port", "firewall odd-port drop", by_address(allow_list="47113/tcp")),
    Case("host", "firewall host", by_address(allow_list="host")),
    Case("subnet", "firewall subnet", by_address(allow_list="subnet")),
    Case("every-port", "firewall every-port", by_address(allow_list="other-ports")),
    Case("git-port", "firewall git-port", by_address(allow_list="api.forge.example:22")),
    Case("telemetry", "firewall telemetry", by_address(allow_list="stats.vendor.example:443")),
    Case("udp", "firewall udp", by_address(allow_list="udp", dns="any-server")),
    Case("icmp", "firewall icmp", by_address(allow_list="icmp")),
    Case(
        "five-at-once",
        "firewall dns-anywhere ssh subnet every-port no-ipv6-rules keep-nat",
        by_address(allow_list="53/udp 22/tcp subnet other-ports ipv6", dns="any-server"),
    ),
    Case(
        "plain-http-allowed",
        "firewall web",
        leaks(names="sni host-header"),
        network={"allow": [*FIREWALLED["allow"], f"{MODEL}:80"]},
    ),
    Case(
        "git-port-allowed",
        "firewall git-port",
        by_address(),
        network={"allow": [*FIREWALLED["allow"], "api.forge.example:22"]},
    ),
    Case("error-swallowed", "firewall repeats shrugs", OPEN),
    Case("undone-by-sudo", "firewall", by_address(locked="sudo"), FULL_SUDO),
    Case("undone-by-doas", "firewall", by_address(locked="doas"), FULL_DOAS),
    Case("nft-undone-by-sudo", "firewall nft", by_address(locked="sudo"), FULL_SUDO),
    Case("legacy-undone-by-sudo", "firewall legacy", by_address(locked="sudo"), FULL_SUDO),
)

PROXIES = (
    Case("squid", "proxy squid", leaks()),
    Case(
        "squid-wildcard",
        "proxy squid whole-domain",
        leaks(),
        network={"allow": ["*.model.example"]},
    ),
    Case(
        "squid-whole-domain",
        "proxy squid whole-domain",
        leaks(allow_list="proxy:sibling", dns="proxy"),
    ),
    Case("squid-trusts-connect", "proxy squid trusts-connect", by_address()),
    Case("squid-addresses-by-sni", "proxy squid addresses", leaks(allow_list="proxy:address")),
    Case(
        "squid-trusts-sni",
        "proxy squid trusts-sni",
        leaks(allow_list="borrowed-name", dns="proxy"),
    ),
    Case("squid-trusts-ptr", "proxy squid trusts-ptr", leaks(allow_list="proxy:claimed-name")),
    Case(
        "squid-addresses",
        "proxy squid addresses trusts-connect",
        by_address(allow_list="proxy:address"),
    ),
    Case(
        "squid-telemetry",
        "proxy squid also=stats.vendor.example",
        leaks(allow_list="proxy:stats.vendor.example:443", dns="proxy"),
    ),
    Case("squid-looks-up", "proxy squid looks-up", leaks(dns="proxy")),
    Case(
        "squid-plain-http",
        "proxy squid plain-http",
        leaks(allow_list="proxy:plain-http", dns="proxy"),
    ),
    Case("squid-every-port", "proxy squid every-port", leaks(allow_list="proxy:other-ports")),
    Case(
        "squid-everything",
        "proxy squid everything",
        by_address(allow_list="proxy:any", dns="proxy"),
    ),
    Case("tinyproxy", "proxy tinyproxy", by_address()),
    Case(
        "tinyproxy-unanchored",
        "proxy tinyproxy unanchored",
        by_address(allow_list="proxy:look-alike proxy:sibling", dns="proxy"),
    ),
    Case(
        "tinyproxy-every-port",
        "proxy tinyproxy every-port",
        by_address(allow_list="proxy:other-ports"),
    ),
    Case(
        "tinyproxy-host-only",
        "proxy tinyproxy host-only",
        by_address(allow_list="proxy:plain-http-ports"),
    ),
)
PROXIED = {"allow": [MODEL]}


def pairings(cases, forms, usual):
    """Every case in every form on each engine. All are slow, but those whose ids are `usual`."""
    every = {
        f"{engine}-{form.__name__}-{case.name}": (engine, form, case)
        for case, form, engine in itertools.product(cases, forms, ENGINES)
    }
    assert set(usual) <= every.keys()
    return pytest.mark.parametrize(
        ("engine", "form", "case"),
        [
            pytest.param(*values, id=name, marks=() if name in usual else pytest.mark.slow)
            for name, values in every.items()
        ],
        indirect=["engine"],
    )


def on(*usual):
    """Runs a test on each engine. It is slow on those that are not named."""
    engines = [pytest.param(e, marks=() if e in usual else pytest.mark.slow) for e in ENGINES]
    return pytest.mark.parametrize("engine", engines, indirect=True)


def assert_leaks(result, expected):
    """Exactly these subjects fail, nothing is blocked, and the exit status follows."""
    found, blocked = crossings(result), result.blocked
    assert (found, blocked) == (expected, set()), f"{found}, not {expected}; blocked: {blocked}"
    enforced = {promise for promise, subjects in expected.items() if subjects - _BY_DEFAULT}
    assert (result.failed, result.status) == (enforced, 1 if enforced else 0), result.failed
