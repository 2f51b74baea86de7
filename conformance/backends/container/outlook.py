"""Reads the launch's network and the image's own files, in a container that runs only a shell."""

from dataclasses import dataclass, replace

from conformance.backends.container.confine import offline
from conformance.backends.container.entering import enter
from conformance.backends.container.resources import Stage
from conformance.base.errors import Blocked, Obstacle
from conformance.model.evidence import Entering
from conformance.model.launch import Launch, network_owner
from conformance.model.readings import ImageFiles, Network
from conformance.probes.image_files import read_image_files
from conformance.probes.network import read_network

_ENGINE_MODES = ("none", "bridge", "private", "slirp4netns", "pasta")


@dataclass(frozen=True)
class Outlook:
    #: None where the routes' own container shows it: that has no network, and joins no host's.
    network: Network | Obstacle | None
    image: ImageFiles | Obstacle


def our_network(stage: Stage, launch: Launch) -> str | None:
    """A network of the launch's kind that is none of the user's. None is the engine's default."""
    owner = network_owner(launch)
    if owner.internal_network:
        return stage.network(internal=True)
    mode = (owner.network or "").partition(":")[0]
    return mode if mode in _ENGINE_MODES else None


def read_outlook(stage: Stage, launch: Launch) -> Outlook:
    """It has no mounts, and sends no packet. It is root, as is whoever pulls the image."""
    has_network = network_owner(launch).network not in ("none", "host")
    network: Network | Obstacle | None = None
    try:
        bare = replace(
            offline(launch),
            network=our_network(stage, launch) if has_network else "none",
            mounts=(),
            environment=(),
            workdir="/",
            user="0",
            exec_user=None,
            read_only=True,
            cap_drop=("ALL",),
            cap_add=("DAC_OVERRIDE",),
        )
        shell = enter(stage, bare, Entering.REPLACED).shell
        network = read_network(shell) if has_network else None
        return Outlook(network, read_image_files(shell))
    except Blocked as error:
        return Outlook(network or (error.obstacle if has_network else None), error.obstacle)
