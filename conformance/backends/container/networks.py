"""What the networks that a launch joins by name really are, and which one takes their place."""

from dataclasses import replace
from typing import Any

from conformance.backends.container.engine import Engine, EngineRefused
from conformance.backends.container.resources import Resources
from conformance.launch.isolation import direct, is_direct
from conformance.launch.networks import first_ipv4, with_networks
from conformance.model.launch import Launch, NamedNetwork, network_owner, with_unreproducible

_ENGINE_MODES = ("none", "bridge", "private", "slirp4netns", "pasta")


def with_real_networks(launch: Launch, engine: Engine) -> Launch:
    """Gives the launch and its other services with each external network as the engine has it."""
    launch = with_networks(launch, [_as_made(network, engine) for network in launch.networks])
    networks = launch.networks
    for network in filter(is_direct, networks):
        launch = with_unreproducible(launch, direct(network))
    on_host = any(network.driver == "host" for network in networks)
    return replace(
        launch,
        network="host" if on_host else launch.network,
        internal_network=all(n.internal for n in networks) if networks else launch.internal_network,
        dependencies=tuple(
            replace(each, launch=with_real_networks(each.launch, engine))
            for each in launch.dependencies
        ),
        neighbours=tuple(
            replace(each, launch=with_real_networks(each.launch, engine))
            for each in launch.neighbours
        ),
    )


def _as_made(network: NamedNetwork, engine: Engine) -> NamedNetwork:
    """One that the engine does not have is taken for a plain bridge, which has a way out."""
    if not network.external or not engine.version:
        return network
    try:
        made: dict[str, Any] = engine.json("network", "inspect", "--", network.name)[0]
    except EngineRefused:
        return network
    made = {key.lower(): value for key, value in made.items()}
    options = dict(made.get("options") or {})
    if made.get("enableipv6"):
        options["ipv6"] = "true"
    if "subnets" in made and not any("gateway" in each for each in made["subnets"]):
        options["dns"] = "false"
    listed = made.get("subnets") or (made.get("ipam") or {}).get("Config") or ()
    pools = [{key.lower(): value for key, value in each.items()} for each in listed]
    pool = next((each for each in pools if first_ipv4([each.get("subnet", "")])), {})
    return replace(
        network,
        name=made.get("name") or network.name,
        driver=made.get("driver", ""),
        internal=bool(made.get("internal")),
        options=tuple(options.items()),
        external=False,
        subnet=pool.get("subnet", ""),
        gateway=pool.get("gateway", "").partition("/")[0],
    )


def our_network(resources: Resources, launch: Launch) -> str | None:
    """Gives a network of the launch's kind, never the user's. None is the engine's default."""
    owner = network_owner(launch)
    if owner.internal_network:
        return resources.internal_network()
    mode = (owner.network or "").partition(":")[0]
    return mode if mode in _ENGINE_MODES else None
