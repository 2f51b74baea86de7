"""Starts the launch's real command with its network, and its service's port on loopback."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from conformance.backends.container.confine import offline
from conformance.backends.container.dependencies import RunningDependencies
from conformance.backends.container.engine import EngineRefused
from conformance.backends.container.entering import ContainerSandbox
from conformance.backends.container.managed import LOOPBACK, Api, ManagedContainer, open_api
from conformance.backends.container.networks import our_network
from conformance.backends.container.resources import Resources
from conformance.backends.container.tree import StandIns
from conformance.base.errors import Blocked
from conformance.model.evidence import Entering
from conformance.model.launch import Launch, Mount, MountKind, Port, network_owner
from conformance.model.mount_plan import Entry, MountPlan
from conformance.model.policy import Service
from conformance.sandbox.interface import Published

_OUTSIDE_SOURCE = "/host/outside-the-workspace"

_TRIES = 3
_TAKEN = ("address already in use", "port is already allocated")


@contextmanager
def serving(
    resources: Resources, given: Launch, stand_ins: StandIns, service: Service
) -> Iterator[ContainerSandbox]:
    """Starts the service, and does not wait for it. `given` has the real mounts and network."""
    launch = stand_ins.launch
    if network_owner(given).network == "none":
        raise _unpublished(service)
    with (
        open_api(resources) as api,
        RunningDependencies(resources, api, launch, apart=True) as running,
    ):
        running.start()
        placed = _published(resources, given, launch, running, service)
        container = _start(resources, api, running, placed)
        running.callback(container.stop)
        port = container.loopback_port(service.port)
        if port is None and container.exit_status() is None:
            raise _unpublished(service)
        published = {service.port: Published(port, container)}
        yield ContainerSandbox(
            resources, launch, stand_ins.layout, container.made, Entering.EXEC, published
        )


def _published(
    resources: Resources,
    given: Launch,
    launch: Launch,
    running: RunningDependencies,
    service: Service,
) -> Launch:
    network = our_network(resources, given)
    if running.network and network in (None, "private", "slirp4netns", "pasta"):
        # Only a container on a bridge can join a second network.
        network = "bridge"
    launch = offline(launch)
    ports = (Port(str(service.port), host_ip=LOOPBACK),)
    return replace(launch, network=network, ports=ports, flags=(*launch.flags, *running.names()))


def _start(
    resources: Resources, api: Api, running: RunningDependencies, launch: Launch
) -> ManagedContainer:
    """An engine picks a free port some time before it binds it, so another may come first."""
    tries = 1
    while True:
        container = ManagedContainer.create(api, resources, launch, "--tty")
        if running.network:
            resources.engine.run("network", "connect", running.network, container.made.name)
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


def with_outside(mount_plan: MountPlan) -> MountPlan:
    """Adds a folder for links to lead to. Were it read-only, that would hide the fault."""
    labels = {"z"} if any({"z", "Z"} & {*mount.options} for mount in mount_plan.mounts) else set()
    ours = Mount(
        MountKind.BIND, mount_plan.outside, _OUTSIDE_SOURCE, options=tuple(labels), planted=True
    )
    return replace(
        mount_plan,
        launch=replace(mount_plan.launch, mounts=(*mount_plan.launch.mounts, ours)),
        entries=(*mount_plan.entries, Entry(_OUTSIDE_SOURCE, stat.S_IFDIR | 0o777)),
    )
