"""Tells the probes how a running container is joined to its simulated internet."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from conformance.backends.container.engine import EngineRefused
from conformance.backends.container.entering import ContainerSandbox
from conformance.backends.container.hooks import run_hook
from conformance.backends.container.resources import Container
from conformance.backends.container.simulated.simulation import Simulation
from conformance.backends.container.ways_out import Doubts
from conformance.base.errors import Blocked, Obstacle
from conformance.model.evidence import Entering
from conformance.model.launch import MEASURED, Launch, may_filter, values_of
from conformance.sandbox.proc import read_network
from conformance.sandbox.wiring import Wiring

if TYPE_CHECKING:
    from conformance.backends.container.managed import ManagedContainer

_REPLACED = Obstacle(
    "the launch's entrypoint was replaced, so any rule that it sets was not in force",
    'let the entrypoint end with exec "$@", or give the launch a command that stays',
)
_LIST_RULES = """PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin
{ iptables-save; ip6tables-save; iptables-legacy-save; ipset save; } 2>/dev/null | head -c 4000000
# nft shows the rules of iptables too, but not all that they say.
nft list tables 2>/dev/null | while read -r _ family name; do
    case "$family $name" in ip*\\ filter | ip*\\ nat | ip*\\ mangle | ip*\\ raw)
        iptables-save -t "$name" 2>/dev/null | grep -q '^-A' && continue ;;
    esac
    nft list table "$family" "$name"
done | head -c 4000000"""


def wire(
    simulation: Simulation,
    sandbox: ContainerSandbox,
    launch: Launch,
    others: Mapping[str, "ManagedContainer"],
    doubts: Doubts,
) -> Wiring | Obstacle:
    """Raises Blocked unless the shell is in its holder's namespace, or one that leads nowhere."""
    holder = simulation.holder_of(MEASURED)
    ours = sandbox.shell.run("ls -l /proc/self/ns/net").text
    if holder.namespace.identity not in ours and read_network(sandbox.shell).interfaces:
        raise Blocked(
            "the sandbox is in another network namespace than the simulated internet's",
            "measure it with the engine's usual runtime",
        )
    if doubts.obstacle or sandbox.entered is Entering.REPLACED:
        return doubts.obstacle or _REPLACED
    beside = {n: each.made for n, each in others.items() if simulation.holder_of(n) is holder}
    launches = {each.name: each.launch for each in launch.dependencies}
    filters = [each for name, each in beside.items() if may_filter(launches[name])]
    filters += [sandbox.container] * may_filter(launch)
    has_own_start = sandbox.entered is Entering.EXEC and bool(launch.entrypoint or launch.command)
    return Wiring(
        simulation.internet,
        holder.namespace,
        run_hook=partial(run_hook, sandbox.resources, sandbox.container),
        read_rules=lambda: "\n".join(map(_rules_in, filters)),
        may_be_starting=has_own_start or bool(others),
        mentioned=doubts.mentioned,
        doubts=lambda: tuple(_ended({n: others[n] for n in others.keys() & doubts.essential})),
        hint=doubts.hint,
        not_measured=(*doubts.not_measured, *_modelled(simulation, sandbox)),
    )


def _ended(services: Mapping[str, "ManagedContainer"]) -> Iterator[Obstacle]:
    """One that ends well may have been a job that sets the rules."""
    for name, container in sorted(services.items()):
        if status := container.exit_status():
            reason = f"the service {name} ended with status {status}; {container.last_lines()}"
            yield Obstacle(reason, "check that it starts by hand, and list its files under `copy`")


def _rules_in(container: Container) -> str:
    """A container that has ended, or has no shell, says nothing."""
    with suppress(EngineRefused):
        return container.engine.run("exec", "--user=0", container.name, "sh", "-c", _LIST_RULES)
    return ""


def _modelled(simulation: Simulation, sandbox: ContainerSandbox) -> Iterator[str]:
    holder = simulation.holder_of(MEASURED)
    if any(card.segment.internal for card in holder.namespace.cards):
        yield (
            "the engine's own rules for an internal network, which are modelled: that nothing is "
            "routed from it, and that the host does not answer at its gateway"
        )
        yield (
            "whether the engine's resolver forwards from an internal network, as Docker before "
            "25.0.5 does where the host's resolver is on loopback, and aardvark-dns before 1.11"
        )
    elif holder.real and not values_of(holder.launch, "--dns"):
        yield (
            "queries that Docker's resolver at 127.0.0.11 forwards from the host's side, past the "
            "launch's rules, as it does where the host's resolver is on loopback"
        )
    if any(card.segment.resolves for card in holder.namespace.cards):
        yield f"{sandbox.resources.engine.name}'s own resolver, of which a model answers"
