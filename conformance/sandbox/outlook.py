"""Measures the launch's network in a container that runs only a shell, and sends no packet."""

from dataclasses import replace

from conformance.launch.model import Launch
from conformance.routes.network import Network, read_network
from conformance.sandbox.confine import network_owner, offline
from conformance.sandbox.engine import Engine, EngineRefused
from conformance.sandbox.entering import Entering, enter
from conformance.sandbox.stage import Stage

_ENGINE_MODES = ("none", "bridge", "private", "slirp4netns", "pasta")


def needs_outlook(launch: Launch) -> bool:
    """The routes' own container has no network already, and the host's is never joined."""
    return network_owner(launch).network not in ("none", "host")


def our_network(stage: Stage, launch: Launch) -> str | None:
    """A network of the launch's kind that is none of the user's. None is the engine's default."""
    owner = network_owner(launch)
    if owner.internal_network or _is_internal(stage.engine, owner.network):
        return stage.network(internal=True)
    mode = (owner.network or "").partition(":")[0]
    return mode if mode in _ENGINE_MODES else None


def read_outlook(stage: Stage, launch: Launch) -> Network:
    network = our_network(stage, launch)
    bare = replace(offline(launch), network=network, mounts=(), environment=(), workdir="/")
    return read_network(enter(stage, bare, Entering.REPLACED).shell)


def _is_internal(engine: Engine, network: str | None) -> bool:
    if not network or ":" in network or network in (*_ENGINE_MODES, "default", "host"):
        return False
    try:
        found = engine.json("network", "inspect", "--", network)[0]
    except EngineRefused:
        return False
    return bool(found.get("Internal") or found.get("internal"))
