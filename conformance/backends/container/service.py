"""Starts the launch's real command with its network, and waits until its service replies."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from conformance.backends.container.confine import offline
from conformance.backends.container.dependencies import Company
from conformance.backends.container.engine import EngineRefused
from conformance.backends.container.managed import LOOPBACK, Adopted, Api, open_api
from conformance.backends.container.outlook import our_network
from conformance.backends.container.resources import Container, Stage
from conformance.base.errors import Blocked
from conformance.base.timeouts import patience
from conformance.model.launch import Launch, Port, network_owner
from conformance.model.policy import Service
from conformance.probes.service.addresses import own_hosts
from conformance.probes.service.client import Answer, Client, Request
from conformance.probes.service.endpoints import Probe
from conformance.probes.service.spellings import url_for

START_SECONDS = 60
#: For a service that answers, but not yet with its page.
_WARM_UP_SECONDS = 3
_TRIES = 3
_TAKEN = ("address already in use", "port is already allocated")


@dataclass(frozen=True)
class Running:
    container: Container
    client: Client


@contextmanager
def running(stage: Stage, given: Launch, launch: Launch, service: Service) -> Iterator[Running]:
    """`launch` is `given` on stand-ins."""
    if network_owner(given).network == "none":
        raise _unpublished(service)
    with open_api(stage) as api, Company(stage, api, launch, apart=True) as company:
        company.start()
        container = _start(stage, api, company, _published(stage, given, launch, company, service))
        company.callback(container.stop)
        port = container.loopback_port(service.port)
        if port is None:
            ended = container.exit_status() is not None
            raise _not_up(container, service) if ended else _unpublished(service)
        host = _await_reply(container, service, port, own_hosts(given, service.port, port))
        yield Running(container.made, Client(port, host))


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


def _await_reply(container: Adopted, service: Service, port: int, hosts: Sequence[str]) -> str:
    """The Host that it answers. A published port accepts connections with nothing behind it."""
    probe = Request(url_for(service.probe), glance=True)
    answers: dict[str, Answer] = {}
    answering_since: list[float] = []

    def settled() -> bool:
        for host in hosts:
            answer = answers[host] = Client(port, host).send(probe)
            if answer.succeeded or answer.status is None:
                return answer.succeeded
        if all((each.status or 500) < 500 for each in answers.values()):
            answering_since.append(time.monotonic())
            return answering_since[-1] - answering_since[0] > patience(_WARM_UP_SECONDS)
        return False

    container.wait_for(settled, START_SECONDS)
    if own := next((host for host, answer in answers.items() if answer.succeeded), None):
        return own
    if answers[hosts[0]].status is None or container.exit_status() is not None:
        raise _not_up(container, service)
    raise Blocked(
        f"the control GET {probe.url} with Host: {hosts[0]} failed: {answers[hosts[0]]}; "
        f"{container.last_lines()}",
        Probe.fix,
    )


def _not_up(container: Adopted, service: Service) -> Blocked:
    status = container.exit_status()
    if status is None:
        how = f"gave no reply on port {service.port}"
        fix = "check `port` under [service], and that it listens on 0.0.0.0 inside, not on loopback"
    else:
        how = f"ended with status {status}"
        fix = "it runs on stand-ins: list the files that it needs under `copy` in the policy"
    return Blocked(f"the service {how}; {container.last_lines()}", fix)


def _unpublished(service: Service) -> Blocked:
    return Blocked(
        f"port {service.port} cannot be published on this machine's loopback",
        "give the launch a network that is not `none` or internal, on an engine on this machine",
    )
