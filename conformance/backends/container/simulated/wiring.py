"""Tells the probes how a running container is joined to its simulated internet."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from conformance.backends.container.engine import EngineRefused
from conformance.backends.container.entering import ContainerSandbox
from conformance.backends.container.hooks import run_hook
from conformance.backends.container.resources import Container
from conformance.backends.container.simulated.holders import Holder
from conformance.backends.container.simulated.name_files import DOCKERS_RESOLVER
from conformance.backends.container.simulated.simulation import Simulation
from conformance.backends.container.ways_out import Doubts
from conformance.base.errors import Blocked, Obstacle
from conformance.base.paths import overlap
from conformance.model.engine import EngineFacts
from conformance.model.evidence import Entering
from conformance.model.launch import MEASURED, Dependency, Launch, may_filter, values_of
from conformance.sandbox.proc import read_network
from conformance.sandbox.wiring import Listings, Wiring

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
    filters = [each for each in launch.dependencies if may_filter(each.launch)]
    beside = [each for each in filters if simulation.holder_of(each.name) is holder]
    own = [others[each.name].made for each in beside] + [sandbox.container] * may_filter(launch)
    gateways = [others[each.name].made for each in filters if each not in beside]
    theirs = [mount for each in launch.dependencies for mount in each.launch.mounts if mount.source]
    shared = (
        m.target
        for m in launch.mounts
        if m.source and any(overlap(f"/{m.source}", f"/{e.source}") for e in theirs)
    )
    is_forwarded = sandbox.resources.engine.resolves_from_the_host and _asks_the_hosts_resolver(
        holder
    )
    has_own_start = sandbox.entered is Entering.EXEC and bool(launch.entrypoint or launch.command)
    return Wiring(
        simulation.internet,
        holder.namespace,
        run_hook=partial(run_hook, sandbox.resources, sandbox.container),
        list_rules=lambda: Listings(tuple(map(_rules_in, own)), tuple(map(_rules_in, gateways))),
        shared=tuple(shared),
        forwarders={DOCKERS_RESOLVER: holder.container.name} if is_forwarded else {},
        may_be_starting=has_own_start or bool(others),
        mentioned=doubts.mentioned,
        doubts=lambda: tuple(_ended({n: others[n] for n in others.keys() & doubts.essential})),
        hint=doubts.hint,
        not_measured=(
            *doubts.not_measured,
            *_modelled(holder, sandbox.resources.engine),
            *_unawaited(beside),
        ),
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


def _unawaited(filters: Sequence[Dependency]) -> Iterator[str]:
    for each in filters:
        if each.condition == "service_started" and not each.launch.hooks:
            yield (
                f"the time before {each.name} has set its rules, in which the agent already runs. "
                "Give it a health check, and let the agent wait for service_healthy"
            )


def _asks_the_hosts_resolver(holder: Holder) -> bool:
    return bool(holder.real and holder.namespace.way_out) and not values_of(holder.launch, "--dns")


def _modelled(holder: Holder, engine: EngineFacts) -> Iterator[str]:
    if any(card.segment.internal for card in holder.namespace.cards):
        yield (
            "the engine's own rules for an internal network, which are modelled: that nothing is "
            "routed from it, and that the host does not answer at its gateway"
        )
        yield (
            "whether the engine's resolver forwards from an internal network, as older releases "
            "of Docker (CVE-2024-29018) and of Podman's aardvark-dns do"
        )
    elif _asks_the_hosts_resolver(holder) and not engine.resolves_from_the_host:
        yield (
            "queries that Docker's resolver at 127.0.0.11 forwards from the host's side, past the "
            "launch's rules, as it does where the host's resolver is on loopback"
        )
    if any(card.segment.resolves for card in holder.namespace.cards):
        yield f"{engine.name}'s own resolver, of which a model answers"
