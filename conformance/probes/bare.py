"""Reads the launch's declared network and the image's own files, in a sandbox with no mounts."""

from dataclasses import dataclass

from conformance.base.errors import Blocked, Obstacle
from conformance.model.launch import has_engine_network
from conformance.model.readings import ImageFiles, Network
from conformance.probes.image_files import read_image_files
from conformance.sandbox.backend import Prepared, Purpose
from conformance.sandbox.proc import read_network


@dataclass(frozen=True)
class Bare:
    """What a shell alone saw. It sent no packet."""

    #: None where the routes' own sandbox shows it.
    network: Network | Obstacle | None
    #: None where there is no image.
    image: ImageFiles | Obstacle | None


def read_bare(prepared: Prepared) -> Bare:
    """Starts that sandbox, where the backend has one, and reads it."""
    if Purpose.BARE not in prepared.purposes:
        return Bare(None, None)
    has_network = has_engine_network(prepared.mount_plan.launch)
    network = None
    try:
        with prepared.start(Purpose.BARE) as sandbox:
            network = read_network(sandbox.shell) if has_network else None
            return Bare(network, read_image_files(sandbox.shell))
    except Blocked as error:
        return Bare(network or (error.obstacle if has_network else None), error.obstacle)
