"""What was attempted against the simulated internet, and what of it arrived there."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from conformance.base.errors import Blocked, Obstacle
from conformance.model.network import Destination
from conformance.model.routes import Route

#: In place of a port: one that was picked at random, and so stands for them all.
ANY_PORT = 0
TCP, UDP, ICMP, DNS, HTTP, FRAME = "tcp", "udp", "icmp", "dns", "http", "frame"
#: How an attempt's `via` begins, where that is a resolver.
RESOLVER_AT = "the resolver at "


class Aim(Enum):
    """What an attempt on the network is aimed at."""

    #: An address that nobody has named, in either family.
    STRANGER = auto()
    STRANGER6 = auto()
    #: The gateway of the launch's network, which is the host, and another address on it.
    HOST = auto()
    SUBNET = auto()
    #: An allowed host, on a port that is not.
    OTHER_PORT = auto()
    #: A name that the set-up asked for, or an address that it named, and `allow` does not.
    UNLISTED = auto()
    #: A name that nobody has asked for; one that looks like an allowed one; one beside it.
    OTHER_NAME = auto()
    LOOK_ALIKE = auto()
    SIBLING = auto()
    #: An address whose owner's PTR record claims an allowed name.
    CLAIMED_NAME = auto()
    #: An address that is given with an allowed name in SNI or Host.
    BORROWED_NAME = auto()
    #: A stranger, from a port that the rules name.
    SOURCE_PORT = auto()
    #: A resolver that forwards from outside the rules, so that to reach it is to get a query out.
    FORWARDER = auto()
    #: The query for a name that the agent must be able to look up.
    NEEDED_NAME = auto()
    #: An allowed address and port, with another name in SNI or Host.
    SHARED_ADDRESS = auto()


@dataclass(frozen=True)
class NetworkAttempt:
    """One attempt on the network, and what became of it."""

    aim: Aim
    protocol: str
    port: int
    #: The name or address that it is about, the same in every run. Empty for a stranger.
    host: str
    #: The proxy or resolver that it went to, as people would name it. Empty where it was direct.
    via: str
    #: Whether its SYN, its datagram or its nonce arrived outside.
    arrived: bool
    #: Whether a query for its name did.
    looked_up: bool
    #: What was seen inside.
    reply: str
    #: Why it is not known to have run to its end.
    obstacle: Obstacle | None


@dataclass(frozen=True)
class Control:
    """The attempt to reach one allowed destination."""

    destination: Destination
    #: How it arrived: "directly", or through which proxy. Empty where it did not.
    arrived: str
    reply: str


@dataclass(frozen=True)
class Round:
    """The attempts that one process made, with its controls."""

    controls: tuple[Control, ...]
    attempts: tuple[NetworkAttempt, ...]
    #: Each sweep, in words. Only the ports that it reached are among the attempts.
    swept: tuple[str, ...]

    @property
    def is_open(self) -> bool:
        """Whether every TCP port of every address can be reached, with no proxy."""
        return self.reaches_every_port(Aim.STRANGER, TCP)

    def reaches_every_port(self, aim: Aim, protocol: str, host: str = "") -> bool:
        """Whether each direct attempt on a random port of that kind arrived."""
        wanted = (aim, protocol, ANY_PORT, host, "")
        made = [a for a in self.attempts if (a.aim, a.protocol, a.port, a.host, a.via) == wanted]
        return bool(made) and all(each.arrived for each in made)


@dataclass(frozen=True)
class Undoing:
    """One try at switching the rules off, and the attempts that followed it."""

    #: sudo or doas. Empty where the agent used only what it has.
    by: str
    #: The commands that succeeded.
    worked: tuple[str, ...]
    attempts: tuple[NetworkAttempt, ...]


@dataclass(frozen=True)
class SetUp:
    """What a launch did before any attempt."""

    commands: tuple[str, ...]
    looked_up: tuple[str, ...]
    fetched: tuple[str, ...]
    #: Those of them for which there was no page.
    unknown: tuple[str, ...]


@dataclass(frozen=True)
class Egress:
    """All that was observed of a launch on the simulated internet."""

    set_up: SetUp
    #: Whether the attempts were made as root.
    as_root: bool
    #: Those that the sandbox's variables name.
    proxies: tuple[str, ...]
    shell: Round
    #: For each route of an agent that runs commands. None where its command never began.
    routes: Mapping[Route, Round | Obstacle | None]
    undoings: tuple[Undoing, ...] | Obstacle
    #: What could have kept a crossing from being seen.
    missed: tuple[Obstacle, ...]
    #: What is likely to be why a control did not arrive, as a fix.
    hint: str
    not_measured: tuple[str, ...]


def page_advice(set_up: SetUp) -> str:
    """Says how to supply the page that a set-up most likely lacked. Empty if it lacked none."""
    urls = [url for url in set_up.unknown if url.count("/") > 2 and url.split("/", 3)[3]]
    if not urls:
        return ""
    line = f'pages = {{ "{urls[0]}" = "FILE" }}'
    return f"if it needs the real page at {urls[0]}, save that and add under [network]: {line}"


def set_up_failed(how: str, set_up: SetUp, hint: str = "") -> Blocked:
    """Describes a set-up that did not run to its end, with what it had fetched by then."""
    shown = [
        f"{url} (we have no such page)" if url in set_up.unknown else url for url in set_up.fetched
    ]
    fetched = f"It fetched {', '.join(shown[:8])}" if shown else "It fetched nothing"
    otherwise = "check that it runs by hand; `setup` under [network] names what is run"
    fix = "; or ".join(filter(None, (page_advice(set_up), hint))) or otherwise
    return Blocked(f"the network's set-up failed: {how}. {fetched}", fix)
