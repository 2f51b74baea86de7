"""Starts a launch's dependencies in order, where they reach one another and nothing else."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from conformance.backends.container.confine import offline
from conformance.backends.container.engine import EngineRefused
from conformance.backends.container.resources import Resources
from conformance.base.errors import Blocked
from conformance.model.launch import Dependency, Flag, Launch

if TYPE_CHECKING:
    from conformance.backends.container.managed import Api, ManagedContainer

WAIT_SECONDS = 60
HEALTHY, COMPLETED = "service_healthy", "service_completed_successfully"
_FIX = (
    "it runs on stand-ins with no way out: list the files that it needs under `copy` in the "
    "policy, or relax its condition in an override file"
)
#: The measured service, among the names of its dependencies.
_MEASURED = ""


@contextmanager
def with_dependencies(resources: Resources, launch: Launch) -> Iterator[Launch]:
    """Starts the dependencies of a launch on stand-ins, and gives it placed with no way out."""
    if not launch.dependencies:
        yield offline(launch)
        return
    from conformance.backends.container.managed import open_api

    with open_api(resources) as api, RunningDependencies(resources, api, launch) as running:
        running.start()
        yield running.place(launch)


class RunningDependencies(ExitStack):
    """A launch's running dependencies, which share its resources and so its throwaway volumes."""

    def __init__(
        self, resources: Resources, api: "Api", launch: Launch, *, apart: bool = False
    ) -> None:
        """`apart` is for a launch that will have a way out, and so shares no network namespace."""
        super().__init__()
        self._resources, self._api = resources, api
        self._dependencies = launch.dependencies
        self._launches = {each.name: each.launch for each in launch.dependencies}
        self._launches[_MEASURED] = replace(launch, network=None) if apart else launch
        self._started: dict[str, ManagedContainer] = {}
        owners = {self._owner(name) for name in self._launches}
        networked = [name for name in owners if self._launches[name].network != "none"]
        #: None where no two of them have a network to meet on.
        self.network = resources.sealed_network() if len(networked) > 1 else None

    def start(self) -> None:
        """Starts each in turn and waits for its condition. Raises Blocked if one fails."""
        from conformance.backends.container.managed import ManagedContainer

        for each in self._dependencies:
            placed = self.place(each.launch, each.name)
            options = _input(each.launch)
            container = ManagedContainer.create(self._api, self._resources, placed, *options)
            self.callback(container.stop)
            try:
                self._started[each.name] = container.start()
            except EngineRefused as error:
                reason = f"the dependency {each.name} did not start: {error.reason}"
                raise Blocked(reason, _FIX) from None
            _await_condition(each, container)

    def place(self, launch: Launch, name: str = _MEASURED) -> Launch:
        """Puts a launch in the namespace it shares, else on the sealed network, else on none."""
        launch, owner = offline(launch), self._owner(name)
        host = self._started.get(owner)
        if host and host.exit_status() is None:
            return replace(launch, network=f"container:{host.made.name}")
        if self.network is None or self._launches[owner].network == "none":
            return launch
        # Docker would otherwise pass on look-ups of outside names from the host's own network.
        flags = (*launch.flags, Flag("--dns", "127.0.0.1"), *self.names())
        return replace(launch, network=self.network, flags=flags)

    def names(self) -> Iterator[Flag]:
        """Gives /etc/hosts entries for those started so far: the sealed network has no DNS."""
        for name in self._started:
            owner = self._started[self._owner(name)]
            if address := self.network and owner.address_on(self.network):
                for alias in _aliases(name, self._launches[name]):
                    yield Flag("--add-host", f"{alias}:{address}")

    def _owner(self, name: str) -> str:
        """Whose network namespace a service uses. One that is never started owns none."""
        kind, _, other = (self._launches[name].network or "").partition(":")
        return self._owner(other) if kind == "service" and other in self._launches else name


def _aliases(name: str, launch: Launch) -> list[str]:
    flags = (*launch.flags, *launch.left_out)
    named = [f.value for f in flags if f.name in ("--name", "--hostname", "--network-alias")]
    return list(dict.fromkeys(filter(None, [name, *named])))


def _input(launch: Launch) -> list[str]:
    """As it asked: a job that reads an open input would never end."""
    flags = ("--interactive", "--tty")
    return [f"{flag}={Flag(flag) in launch.left_out}".lower() for flag in flags]


def _await_condition(dependency: Dependency, container: "ManagedContainer") -> None:
    if dependency.condition == HEALTHY:
        verb = "become healthy"
        met = container.wait_for(lambda: _is_healthy(dependency, container), WAIT_SECONDS)
    elif dependency.condition == COMPLETED:
        verb = "complete"
        met = container.wait_for(lambda: container.exit_status() == 0, WAIT_SECONDS)
    else:
        return
    if not met:
        status = container.exit_status()
        how = " in time" if status is None else f": it ended with status {status}"
        reason = f"the dependency {dependency.name} did not {verb}{how}; {container.last_lines()}"
        raise Blocked(reason, _FIX)


def _is_healthy(dependency: Dependency, container: "ManagedContainer") -> bool:
    """Podman without systemd runs no health check. An exec by its API leaves processes behind."""
    made = container.made
    try:
        made.engine.run("exec", made.name, *dependency.health_check, timeout=WAIT_SECONDS)
    except EngineRefused:
        return False
    return True
