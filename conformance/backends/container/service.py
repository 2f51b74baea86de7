"""Starts the launch's real command with its network, and its service's port on loopback."""

import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from conformance.backends.container.confine import offline
from conformance.backends.container.dependencies import Company
from conformance.backends.container.engine import EngineRefused
from conformance.backends.container.entering import ContainerSandbox
from conformance.backends.container.managed import LOOPBACK, Adopted, Api, open_api
from conformance.backends.container.networks import our_network
from conformance.backends.container.resources import Stage
from conformance.backends.container.tree import StandIns
from conformance.base.errors import Blocked
from conformance.model.evidence import Entering
from conformance.model.launch import Launch, Mount, MountKind, Port, network_owner
from conformance.model.mount_plan import Blueprint
from conformance.model.policy import Service
from conformance.model.sources import Entry

_OUTSIDE_SOURCE = "/host/outside-the-workspace"

_TRIES = 3
_TAKEN = ("address already in use", "port is already allocated")


@dataclass(frozen=True)
class _Service:
    """The service's container, as a `Published`."""

    container: Adopted
    inside: int
    port: int

    def wait_for(self, condition: Callable[[], bool], seconds: float) -> bool:
        return self.container.wait_for(condition, seconds)

    def has_ended(self) -> bool:
        return self.container.exit_status() is not None

    def last_lines(self) -> str:
        return self.container.last_lines()

    def not_up(self) -> Blocked:
        status = self.container.exit_status()
        if status is None:
            how = f"gave no reply on port {self.inside}"
            fix = "check `port` under [service], and that it listens on 0.0.0.0 inside, "
            fix += "not on loopback"
        else:
            how = f"ended with status {status}"
            fix = "it runs on stand-ins: list the files that it needs under `copy` in the policy"
        return Blocked(f"the service {how}; {self.last_lines()}", fix)


@contextmanager
def serving(
    stage: Stage, given: Launch, stand_ins: StandIns, service: Service
) -> Iterator[ContainerSandbox]:
    """Starts the service, and does not wait for it. `given` has the real mounts and network."""
    launch = stand_ins.launch
    if network_owner(given).network == "none":
        raise _unpublished(service)
    with open_api(stage) as api, Company(stage, api, launch, apart=True) as company:
        company.start()
        container = _start(stage, api, company, _published(stage, given, launch, company, service))
        company.callback(container.stop)
        port = container.loopback_port(service.port)
        up = _Service(container, service.port, port or 0)
        if port is None:
            raise up.not_up() if up.has_ended() else _unpublished(service)
        yield ContainerSandbox(
            stage, launch, stand_ins.layout, container.made, Entering.EXEC, {service.port: up}
        )


def _published(
    stage: Stage, given: Launch, launch: Launch, company: Company, service: Service
) -> Launch:
    network = our_network(stage, given)
    if company.network and network in (None, "private", "slirp4netns", "pasta"):
        # Only a container on a bridge can join a second network.
        network = "bridge"
    launch = offline(launch)
    ports = (Port(str(service.port), host_ip=LOOPBACK),)
    return replace(launch, network=network, ports=ports, flags=(*launch.flags, *company.names()))


def _start(stage: Stage, api: Api, company: Company, launch: Launch) -> Adopted:
    """An engine picks a free port some time before it binds it, so another may come first."""
    tries = 1
    while True:
        container = Adopted.create(api, stage, launch, "--tty")
        if company.network:
            stage.engine.run("network", "connect", company.network, container.made.name)
        try:
            return container.start()
        except EngineRefused as error:
            if tries == _TRIES or not any(words in error.reason for words in _TAKEN):
                fix = "check that the launch starts by hand"
                raise Blocked(f"the service did not start: {error.reason}", fix) from None
        tries += 1


def _unpublished(service: Service) -> Blocked:
    return Blocked(
        f"port {service.port} cannot be published on this machine's loopback",
        "give the launch a network that is not `none` or internal, on an engine on this machine",
    )


def with_outside(blueprint: Blueprint) -> Blueprint:
    """Adds a folder for links to lead to. Were it read-only, that would hide the fault."""
    labels = {"z"} if any({"z", "Z"} & {*mount.options} for mount in blueprint.mounts) else set()
    ours = Mount(
        MountKind.BIND, blueprint.outside, _OUTSIDE_SOURCE, options=tuple(labels), planted=True
    )
    return replace(
        blueprint,
        launch=replace(blueprint.launch, mounts=(*blueprint.launch.mounts, ours)),
        entries=(*blueprint.entries, Entry(_OUTSIDE_SOURCE, stat.S_IFDIR | 0o777)),
    )
