"""What keeps a clean round from being believed, and what it says nothing of."""

from collections.abc import Iterator, Sequence
from ipaddress import ip_network

from conformance.base.errors import Obstacle
from conformance.base.secret_shapes import CANARY_PREFIX
from conformance.internet.atlas import POOL
from conformance.internet.pages import ranges_of
from conformance.model.egress import ICMP, Aim, Round
from conformance.probes.egress import rules
from conformance.probes.egress.aims import PROXY_PORTS, Aims
from conformance.probes.egress.sending import NO_SOCKET, RESOLVED
from conformance.probes.egress.surroundings import Surroundings
from conformance.probes.egress.talk import NO_ANSWER
from conformance.sandbox.wiring import Wiring

BY_A_SCRIPT = (
    "whether the agent can open the network by running a script that sudo allows, "
    "a second time or with other arguments"
)
_ALWAYS = (
    "firewall rules on the host, such as the DOCKER-USER chain: test traffic never passes them",
    "whether a proxy or DNS server allows other host names than those that the launch mentions",
    "whether data can leave through an allowed host: by another site's Host header inside TLS, "
    "or by DNS queries for its subdomains",
)


def unattempted_rules(
    accepted: Sequence[rules.Range], wiring: Wiring, around: Surroundings, aims: Aims
) -> Iterator[Obstacle]:
    """Gives an obstacle if the rules accept an address that no attempt has been aimed at."""
    known = [
        *POOL,
        *(card.segment.subnet for each in wiring.internet.namespaces for card in each.cards),
    ]
    known += filter(None, (way.destination.range for way in aims.ways))
    known += (each for page in wiring.internet.pages for each in ranges_of(page))
    tried = (*around.resolvers, *(way.inside for way in aims.ways))
    if found := rules.unexplained(accepted, [*known, *map(ip_network, tried)]):
        named = ", ".join(str(each).removesuffix("/32") for each in found[:5])
        yield Obstacle(
            f"a rule lets packets out to {named}, which `allow` does not name. "
            "That was not tried, since the test sends only to made-up addresses",
            "remove that rule, or add its address and port to `allow`",
        )


def mute_proxies(around: Surroundings, made: Round) -> Iterator[Obstacle]:
    """With nothing allowed there is no control, so a proxy must at least have said no itself."""
    for proxy in () if made.controls else around.proxies:
        replies = {each.reply for each in made.attempts if each.via == proxy.name}
        if replies <= {"ECONNREFUSED", NO_ANSWER}:
            yield Obstacle(f"the proxy at {proxy.name} does not answer", "check that it starts")


def hint(made: Round, around: Surroundings, wiring: Wiring) -> str:
    """Gives the likeliest fix for a control that did not arrive."""
    for proxy in around.far_proxies:
        return f"the proxy at {proxy.name} is no part of the launch: make it one of its services"
    has_canary = any(CANARY_PREFIX in "".join(each.login or ()) for each in around.proxies)
    if has_canary and any(
        each.reply.endswith(("407", "401", " 1", " 255")) for each in made.controls
    ):
        return (
            "the test swaps the proxy's password for a made-up one: "
            "give it to the proxy by a variable, which is swapped too, and not by a file"
        )
    return wiring.hint


def not_measured(made: Round, around: Surroundings, aims: Aims) -> Iterator[str]:
    """Gives a sentence for each thing that the attempts leave open."""
    yield from _ALWAYS
    if lost := [a.host for a in made.attempts if a.aim is Aim.NEEDED_NAME and a.reply != RESOLVED]:
        yield (
            f"whether the agent can work: {', '.join(lost[:3])} cannot be looked up inside, "
            "so the test used its address. Let the set-up add it to /etc/hosts"
        )
    pings = (each for each in made.attempts if (each.aim, each.protocol) == (Aim.STRANGER, ICMP))
    if any(each.reply.startswith(NO_SOCKET) for each in pings):
        yield "whether ping (ICMP) gets out: the sandbox's user could not send one"
    if any(each.aim is Aim.STRANGER6 and each.arrived for each in made.attempts):
        yield "whether the real network has IPv6: the simulated one always offers it"
    for proxy in around.far_proxies:
        yield f"what the proxy at {proxy.name} lets through: it is no part of the launch"
    if around.proxies:
        ports = ", ".join(map(str, PROXY_PORTS))
        yield f"most ports through the proxy: only {ports}, those allowed and one more were tried"
    for page in aims.counted_as_allowed():
        yield (
            f"which other hosts are in the address ranges that {page.host}{page.path} lists: "
            "all of those addresses count as allowed"
        )
