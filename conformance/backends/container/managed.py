"""Hands a container that runs by itself to testcontainers: for waits, logs, ports and removal.

Importing this takes a fifth of a second, so only a service or a dependency does.
"""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

import docker  # type: ignore[import-untyped]
from testcontainers.core.config import ConnectionMode, testcontainers_config
from testcontainers.core.container import DockerContainer
from testcontainers.core.docker_client import DockerClient
from testcontainers.core.waiting_utils import WaitStrategy, WaitStrategyTarget

from conformance.backends.container.api_socket import api_address
from conformance.backends.container.resources import LOG_OPTIONS, Container, Resources
from conformance.base.errors import Blocked
from conformance.base.text import one_line
from conformance.base.timeouts import timeout
from conformance.launch.secrecy import hidden
from conformance.model.launch import Launch

# Ryuk would mount the engine's socket into a container. The sweep does its job.
testcontainers_config.ryuk_disabled = True

LOOPBACK = "127.0.0.1"
#: The logs stay on this machine and stay small, and removal does not wait for a stop.
_OPTIONS = (*LOG_OPTIONS, "--stop-timeout=0")
_API_ERRORS = (docker.errors.DockerException, OSError)
_STYLING = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_SHOWN_LINES, _SHOWN_WIDTH = 5, 200


class Api(DockerClient):
    """An API client. The stock one changes our DOCKER_HOST, and may log in to a registry."""

    def __init__(self, address: str) -> None:
        self.is_local = address.startswith("unix://")
        tls = {} if self.is_local else os.environ
        with _asking():
            self.client = docker.from_env(
                environment={**tls, "DOCKER_HOST": address},
                timeout=timeout(60),
                use_ssh_client=address.startswith("ssh://"),
            )

    def get_connection_mode(self) -> ConnectionMode:
        """Names the engine's host. In a container, the stock choice is the bridge's gateway."""
        return ConnectionMode.docker_host


@contextmanager
def open_api(resources: Resources) -> Iterator[Api]:
    """Connects to the engine's API for the length of the block."""
    with api_address(resources.engine, resources.scratch) as address:
        api = Api(address)
        try:
            yield api
        finally:
            api.client.close()


class ManagedContainer(DockerContainer):
    """A container watched through the API, and made by the command line, which has every flag."""

    def __init__(self, api: Api, made: Container) -> None:
        # The stock constructor would connect a stock client, and the stock `start` would pull.
        self.made = made
        self._api = self._docker = api
        with _asking():
            try:
                self._container = api.client.containers.get(made.name)
            except docker.errors.NotFound:
                # The name is random, so only the daemon that made the container can know it.
                raise Blocked(
                    f"{made.engine.name}'s API and its command line reach different daemons",
                    "make DOCKER_HOST, CONTAINER_HOST and the current context agree",
                ) from None

    @classmethod
    def create(cls, api: Api, resources: Resources, launch: Launch, *options: str) -> Self:
        """Creates the launch's container with a small log, and does not start it."""
        return cls(api, resources.create(launch, *_OPTIONS, *options, logs=True))

    def start(self) -> Self:
        self.made.start()
        return self

    def stop(self, force: bool = True, delete_volume: bool = True) -> None:
        """Removes it if it can. A shared network's owner, say, goes later with its resources."""
        with suppress(*_API_ERRORS):
            self.get_wrapped_container().remove(force=force, v=delete_volume)

    def exit_status(self) -> int | None:
        """Gives its exit status, or None while it runs."""
        state = self._inspected()["State"]
        return None if state["Running"] else int(state["ExitCode"])

    def wait_for(self, condition: Callable[[], bool], seconds: float) -> bool:
        """Polls until the condition holds. False if the time ran out, or the container ended."""
        wait = _Until(lambda: condition() or self.exit_status() is not None, timeout(seconds))
        wait.wait_until_ready(self)
        return wait.came and (self.exit_status() is None or condition())

    def loopback_port(self, inside: int) -> int | None:
        """Gives the host's port for `inside`, if that is on this machine's loopback alone."""
        ports = self._inspected()["NetworkSettings"].get("Ports") or {}
        # One look gives both, since the container may end before a second one.
        bound = {each["HostIp"]: each["HostPort"] for each in ports.get(f"{inside}/tcp") or ()}
        if bound.keys() != {LOOPBACK} or not self._api.is_local:
            return None
        return int(bound[LOOPBACK])

    def address_on(self, network: str) -> str | None:
        """Gives its IP address on that network, if it has one."""
        networks = self._inspected()["NetworkSettings"].get("Networks") or {}
        return networks.get(network, {}).get("IPAddress") or None

    def last_lines(self) -> str:
        """Gives the end of its log as a phrase, with secrets and styling taken out."""
        with _asking():
            log = self.get_wrapped_container().logs(tail=200).decode(errors="replace")
        pairs = (each.partition("=") for each in self._inspected()["Config"].get("Env") or ())
        environment = {**os.environ, **{name: value for name, _, value in pairs}}
        lines = map(one_line, hidden(_STYLING.sub("", log), environment).splitlines())
        shown = [line[:_SHOWN_WIDTH] for line in lines if line][-_SHOWN_LINES:]
        return f"its log ends: {' | '.join(shown)}" if shown else "it printed nothing"

    def _inspected(self) -> Any:
        with _asking():
            self.reload()
        return self.get_wrapped_container().attrs


class _Until(WaitStrategy):
    def __init__(self, condition: Callable[[], bool], seconds: float) -> None:
        super().__init__()
        self._condition, self._deadline = condition, time.monotonic() + seconds
        self.came = False

    def wait_until_ready(self, container: WaitStrategyTarget) -> None:
        # The stock polling goes by the wall clock, and would turn Blocked into RuntimeError.
        pause = 0.02
        while not (came := self._condition()) and time.monotonic() < self._deadline:
            time.sleep(pause := min(pause * 1.5, 1))
        self.came = came


@contextmanager
def _asking() -> Iterator[None]:
    try:
        yield
    except _API_ERRORS as error:
        reason = f"the engine's API does not answer: {one_line(str(error))[:300]}"
        raise Blocked(reason, "run `conformance doctor`") from None
