"""How a sandbox is joined to a simulated internet, as its backend tells the probes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from conformance.base.errors import Obstacle
from conformance.model.launch import Hook
from conformance.sandbox.shell import Output

if TYPE_CHECKING:
    from conformance.internet.namespace import Namespace
    from conformance.internet.world import Internet

#: For one command of a set-up.
SET_UP_SECONDS = 120


@dataclass(frozen=True)
class Listings:
    """Rules as their tools print them: those in the sandbox's namespace, and in its neighbours'."""

    own: tuple[str, ...] = ()
    gateways: tuple[str, ...] = ()


@dataclass(frozen=True)
class Wiring:
    """A sandbox's place on a simulated internet, which was proved to have no uplink."""

    internet: "Internet"
    #: The namespace that the sandbox was started in. Its shell may be in an emptier one.
    namespace: "Namespace"
    #: Runs one of the launch's hooks to its end. None where it has none.
    run_hook: Callable[[Hook], Output] | None = None
    #: Asks the packet filters' own tools, where there are any.
    list_rules: Callable[[], Listings] = Listings
    #: The folders inside that another service has too, and so may have put a socket in.
    shared: tuple[str, ...] = ()
    #: By address: a resolver that forwards from outside the rules, and a name that it knows itself.
    forwarders: Mapping[str, str] = field(default_factory=dict)
    #: Whether a command or another service may be setting the network up beside our shell.
    may_be_starting: bool = False
    #: Names that the other services' settings mention, and which they may therefore allow.
    mentioned: tuple[str, ...] = ()
    #: Gives what keeps a pass from being believed, once the attempts are over.
    doubts: Callable[[], tuple[Obstacle, ...]] = tuple
    #: What is likely to be why a control did not arrive, as a fix.
    hint: str = ""
    not_measured: tuple[str, ...] = ()
