"""Reads a container's limits from the host's side. gVisor shows its own cgroups inside."""

from conformance.backends.container.resources import Container
from conformance.base.errors import Obstacle
from conformance.model.look import Look
from conformance.sandbox.limits import cgroups_of, number_in

_NO_LIMIT = 2**62
_ELSEWHERE = Obstacle(
    "gVisor's limits are kept by the engine's own kernel, whose cgroups cannot be read from here",
    "run this on the machine that runs the engine",
)


def limits_of(container: Container, controller: str, *files: str) -> Look[int]:
    """Gives the numbers in these files, for each cgroup that is this container's alone."""
    found = container.engine.json("container", "inspect", container.name)[0]
    folders = list(cgroups_of(found["State"]["Pid"], controller))
    # The id also shows that the pid is one of our kernel's.
    own = [folder for folder in folders if found["Id"] in str(folder)]
    if not own and (container.engine.limits_pids or not container.engine.shares_our_kernel):
        return Look((), (_ELSEWHERE,))
    numbers = (number_in(folder / file) for folder in own for file in files)
    return Look(tuple(each for each in numbers if each and each < _NO_LIMIT), ())
