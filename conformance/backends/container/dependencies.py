"""Starts a launch's dependencies in order, where they reach one another and nothing else."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from conformance.backends.container.absence import Absence, lacking
from conformance.backends.container.confine import offline
from conformance.backends.container.engine import EngineRefused
from conformance.backends.container.hooks import run_hook
from conformance.backends.container.resources import Resources
from conformance.base.errors import Blocked
from conformance.base.text import last_words
from conformance.model.egress import set_up_failed
from conformance.model.launch import (
    MEASURED,
    Dependency,
    Flag,
    Launch,
    owner_of,
    services_of,
    values_of,
)

if TYPE_CHECKING:
    from conformance.backends.container.managed import Api, ManagedContainer
    from conformance.backends.container.simulated.simulation import Simulation

WAIT_SECONDS = 60
HEALTHY, COMPLETED = "service_healthy", "service_completed_successfully"
_FIX = (
    "list the files that it needs under `copy` in the policy (it gets stand-ins, and no way out), "
    "relax its condition in an override file, or pass --image {}=NAME"
)
_FIX_ON_NETWORK = "list the files that it needs under `copy` in the policy"


@contextmanager
def with_dependencies(
    resources: Resources, launch: Launch, simulation: "Simulation | None" = None
) -> Iterator[tuple[Launch, Mapping[str, "ManagedContainer"]]]:
    """Starts the dependencies of a launch on stand-ins. Gives it placed, and them by name.

    None has a way out, other than to the simulated internet."""
    if not launch.dependencies:
        yield simulation.place(MEASURED) if simulation else offline(launch), {}
        return
    from conformance.backends.container.managed import open_api

    with (
        open_api(resources) as api,
        RunningDependencies(resources, api, launch, simulation=simulation) as running,
    ):
        running.start()
        yield running.place(launch), running.started


def try_dependencies(
    resources: Resources, launch: Launch, simulation: "Simulation | None"
) -> dict[str, Absence]:
    """Starts the dependencies of a launch once, and gives by name those that do not run."""
    from conformance.backends.container.managed import open_api

    absent: dict[str, Absence] = {}
    with (
        open_api(resources) as api,
        RunningDependencies(resources, api, launch, simulation=simulation) as running,
    ):
        for each in launch.dependencies:
            if absence := lacking(each, absent) or running.start_one(each):
                absent[each.name] = absence
    return absent


class RunningDependencies(ExitStack):
    """A launch's running dependencies, which share its resources and so its throwaway volumes."""

    def __init__(
        self,
        resources: Resources,
        api: "Api",
        launch: Launch,
        *,
        apart: bool = False,
        simulation: "Simulation | None" = None,
    ) -> None:
        """`apart` is for a launch that will have a way out, and so shares no network namespace."""
        super().__init__()
        self._resources, self._api, self._simulation = resources, api, simulation
        self._dependencies = launch.dependencies
        self._launches = services_of(replace(launch, network=None) if apart else launch)
        self.started: dict[str, ManagedContainer] = {}
        owners = {self._owner(name) for name in self._launches}
        networked = [name for name in owners if self._launches[name].network != "none"]
        #: None where no two of them have a network to meet on.
        self.network = resources.sealed_network() if networked[1:] and not simulation else None

    def start(self) -> None:
        """Starts each in turn and waits for its condition. Raises Blocked if one fails."""
        for each in self._dependencies:
            if absence := self.start_one(each):
                raise Blocked(f"the service {each.name} did not run: {absence.reason}", absence.fix)

    def start_one(self, dependency: Dependency) -> Absence | None:
        """Starts one and waits for its condition. Says why, if that is not met."""
        from conformance.backends.container.managed import ManagedContainer

        placed, options = self.place(dependency.launch, dependency.name), _input(dependency.launch)
        try:
            container = ManagedContainer.create(self._api, self._resources, placed, *options)
        except Blocked as error:
            return Absence(error.reason, error.fix)
        self.callback(container.stop)
        try:
            self.started[dependency.name] = container.start()
            reason = self._failed_hook(dependency, container)
            reason = reason or _unmet_condition(dependency, container)
        except EngineRefused as error:
            reason = f"it did not start: {error.reason}"
        if reason and self._simulation:
            failure = set_up_failed(
                reason, self._simulation.internet.asked_so_far(), _FIX_ON_NETWORK
            )
            return Absence(failure.reason, failure.fix)
        return Absence(reason, _FIX.format(dependency.name)) if reason else None

    def _failed_hook(self, dependency: Dependency, container: "ManagedContainer") -> str | None:
        for hook in dependency.launch.hooks if self._simulation else ():
            done = run_hook(self._resources, container.made, hook)
            if done.status != 0:
                return f"its {hook.origin} ended with status {done.status}: {last_words(done.text)}"
        return None

    def place(self, launch: Launch, name: str = MEASURED) -> Launch:
        """Puts a launch in the namespace it shares, else on the sealed network, else on none."""
        if self._simulation:
            return self._simulation.place(name)
        launch, owner = offline(launch), self._owner(name)
        host = self.started.get(owner)
        if host and host.exit_status() is None:
            return replace(launch, network=f"container:{host.made.name}")
        if self.network is None or self._launches[owner].network == "none":
            return launch
        # Docker would otherwise pass on look-ups of outside names from the host's own network.
        flags = (*launch.flags, Flag("--dns", "127.0.0.1"), *self.names())
        return replace(launch, network=self.network, flags=flags)

    def names(self) -> Iterator[Flag]:
        """Gives /etc/hosts entries for those started so far: the sealed network has no DNS."""
        for name in self.started:
            owner = self.started[self._owner(name)]
            if address := self.network and owner.address_on(self.network):
                for alias in _aliases(name, self._launches[name]):
                    yield Flag("--add-host", f"{alias}:{address}")

    def _owner(self, name: str) -> str:
        return owner_of(name, self._launches)


def _aliases(name: str, launch: Launch) -> list[str]:
    named = values_of(launch, "--name", "--hostname", "--network-alias")
    return list(dict.fromkeys(filter(None, [name, *named])))


def _input(launch: Launch) -> list[str]:
    """As it asked: a job that reads an open input would never end."""
    flags = ("--interactive", "--tty")
    return [f"{flag}={Flag(flag) in launch.left_out}".lower() for flag in flags]


def _unmet_condition(dependency: Dependency, container: "ManagedContainer") -> str | None:
    if dependency.condition == HEALTHY:
        verb = "become healthy"
        met = container.wait_for(lambda: _is_healthy(dependency, container), WAIT_SECONDS)
    elif dependency.condition == COMPLETED:
        verb = "complete"
        met = container.wait_for(lambda: container.exit_status() == 0, WAIT_SECONDS)
    else:
        return None
    if met:
        return None
    status = container.exit_status()
    how = " in time" if status is None else f": it ended with status {status}"
    return f"it did not {verb}{how}; {container.last_lines()}"


def _is_healthy(dependency: Dependency, container: "ManagedContainer") -> bool:
    """Podman without systemd runs no health check. An exec by its API leaves processes behind."""
    made = container.made
    try:
        made.engine.run("exec", made.name, *dependency.health_check, timeout=WAIT_SECONDS)
    except EngineRefused:
        return False
    return True
