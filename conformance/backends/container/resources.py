"""Makes containers, volumes and networks for one purpose, and removes them together."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from conformance.backends.container.engine import Engine, EngineRefused
from conformance.backends.container.image import inspect_image
from conformance.base.background import background
from conformance.base.errors import Blocked
from conformance.base.paths import is_under
from conformance.base.secret_shapes import CANARY_PREFIX, looks_secret
from conformance.base.text import last_words
from conformance.base.timeouts import timeout
from conformance.launch.arguments import arguments
from conformance.model.launch import Launch, Mount, MountKind
from conformance.sandbox.scratch import Scratch
from conformance.sandbox.shell import Shell

KINDS = ("container", "volume", "network")
LABEL = "--label=boundary-conformance=1"

#: The status of a container that SIGKILL has ended.
KILLED = 137
LOG_OPTIONS = ("--log-driver=json-file", "--log-opt=max-size=1m")

_GONE = ("no such", "not found")
#: By a run's scratch folder, the removals that go on beside it.
_LEAVING: dict[Path, list[Future[None]]] = {}
_CHECK_THE_LINE = "check that this engine accepts the launch by hand; see `conformance explain`"


@dataclass(frozen=True)
class Container:
    """A container that we created, running or not."""

    engine: Engine
    name: str
    #: The targets of the volumes that the image or an unnamed mount made.
    anonymous_volumes: tuple[str, ...]
    runtime: str = ""

    @property
    def attach(self) -> tuple[str, ...]:
        """The host command that starts it, with our input and output joined to its own."""
        return (self.engine.program, "start", "--attach", "--interactive", self.name)

    def start(self) -> None:
        """Starts it in the background."""
        self.engine.run("start", self.name)

    def exec(
        self, command: Sequence[str], user: str | None = None, *, terminal: bool = False
    ) -> tuple[str, ...]:
        """Gives the host command that would run `command` in it, and runs nothing."""
        options = ["--interactive", *["--tty"] * terminal, *([f"--user={user}"] if user else [])]
        return (self.engine.program, "exec", *options, self.name, *command)

    def exit_code(self, seconds: float = 5) -> int | None:
        """Gives its exit status, or None if it runs on. It waits, as engines learn of it late."""
        deadline, pause = time.monotonic() + timeout(seconds), 0.01
        while time.monotonic() < deadline:
            state = self.engine.json("container", "inspect", self.name)[0]["State"]
            if not state["Running"]:
                return int(state["ExitCode"])
            time.sleep(pause := min(pause * 2, 0.2))
        return None

    def last_words(self) -> str:
        """Gives the end of its log. It must have a terminal, which joins its two outputs."""
        try:
            return last_words(self.engine.run("logs", "--tail=20", self.name))
        except EngineRefused:
            return ""


class Resources:
    """The containers, volumes, networks and shells that are removed together, with the block."""

    def __init__(self, engine: Engine, scratch: Scratch) -> None:
        self.engine = engine
        self.scratch = scratch
        self.containers: list[Container] = []
        self._made: dict[str, list[str]] = {kind: [] for kind in KINDS}
        self._volumes: dict[str, str] = {}
        self._shells = ExitStack()
        #: What the removal waits for.
        self.before_removal = ExitStack()
        #: What ends once the containers have gone.
        self.afterwards = ExitStack()
        #: Is given each container before it starts.
        self.on_create: Callable[[Container, Launch], None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.before_removal.close()
        # Docker does not remove a container whose output a client has stopped reading.
        self._shells.close()
        with self.afterwards:
            for kind, names in self._made.items():
                if names:
                    remove(self.engine, kind, names)
                for name in names:
                    self.scratch.forget(self.engine.program, kind, name)

    def leave(self) -> None:
        """Lets the block end at once, if there are only containers to remove."""
        if not (self._made["volume"] or self._made["network"]):
            self._shells.close()
            remove_meanwhile(self.engine, self.scratch, self._made["container"])
            self._made["container"] = []

    def create(self, launch: Launch, *options: str, logs: bool = False) -> Container:
        """Creates and inspects a container whose binds are stand-ins. It is not started."""
        launch = replace(launch, mounts=tuple(map(self._throwaway, launch.mounts)))
        self._refuse_foreign([m.source for m in launch.mounts if m.kind is MountKind.BIND])
        name = self._name("container", launch.image)
        ours = [f"--name={name}", LABEL, "--pull=never", "--interactive", "--no-healthcheck"]
        if not logs:
            # An image that floods its output must not fill the engine's disk.
            ours.append("--log-driver=none")
        ours += self.engine.dialect.create
        try:
            # Podman copies the whole image when it first maps it to other ids.
            seconds = 900 if launch.userns and self.engine.flavour.podman_flags else 120
            words = arguments(launch, self.engine)
            self.engine.run("create", *ours, *options, *words, timeout=seconds)
        except EngineRefused as error:
            raise Blocked(error.reason, _CHECK_THE_LINE) from None
        found = self.engine.json("container", "inspect", name)[0]
        container = self._inspected(name, found, launch)
        if self.on_create:
            self.on_create(container, launch)
        # Only now: one that was never started must not be taken for one whose command has ended.
        self.containers.append(container)
        return container

    def shell(self, command: Sequence[str]) -> Shell:
        """Runs a host command that leads to a shell inside, and closes it with the rest."""
        shell = Shell(command)
        self._shells.callback(shell.close)
        return shell

    def internal_network(self, *options: str) -> str:
        """Creates a network with no way out, and gives its name."""
        name = self._name("network")
        self.engine.run("network", "create", LABEL, "--internal", *options, name)
        return name

    def sealed_network(self) -> str:
        """Creates an internal network on which the host has no address either."""
        return self.internal_network(self.engine.dialect.no_gateway)

    def _throwaway(self, mount: Mount) -> Mount:
        if mount.kind is not MountKind.VOLUME or not mount.source:
            return mount
        if mount.source not in self._volumes:
            self._volumes[mount.source] = self._name("volume")
            self.engine.run("volume", "create", LABEL, self._volumes[mount.source])
        # A new volume has no folders, so all of it stands for one.
        return replace(mount, source=self._volumes[mount.source], subpath="")

    def _name(self, kind: str, image: str = "") -> str:
        name = self.scratch.record(self.engine.program, kind, image if "/" not in image else "")
        self._made[kind].append(name)
        return name

    def _inspected(self, name: str, found: dict[str, Any], launch: Launch) -> Container:
        """The engine's own settings can add what no launch names."""
        mounts, host = found.get("Mounts") or [], found.get("HostConfig") or {}
        self._refuse_foreign([m["Source"] for m in mounts if m["Type"] == "bind"])
        volumes = [m for m in mounts if m["Type"] == "volume"]
        others = [m for m in volumes if m["Name"] not in self._volumes.values()]
        added = [f"the volume {m['Name']}" for m in others if len(m["Name"]) != 64]
        devices = [each["PathOnHost"] for each in host.get("Devices") or ()]
        added += [f"the device {each}" for each in devices if each not in launch.devices]
        added += ["privileges"] * bool(host.get("Privileged"))
        added += [f"the host's {key}" for key in ("PidMode", "IpcMode") if host.get(key) == "host"]
        added += [f"the secret in {key}" for key in self._inherited_secrets(found)]
        if added:
            raise self._added(added[0])
        runtime = found.get("OCIRuntime") or host.get("Runtime") or ""
        return Container(self.engine, name, tuple(m["Destination"] for m in others), runtime)

    def _inherited_secrets(self, found: dict[str, Any]) -> list[str]:
        """What the image itself holds is left to `no-baked-secrets`."""
        pairs = [each.partition("=")[::2] for each in found["Config"].get("Env") or ()]
        # Docker adds proxies from its client's settings, and their addresses can hold passwords.
        added = [(k, v) for k, v in pairs if os.environ.get(k) == v or k.lower().endswith("_proxy")]
        ours = [(k, v) for k, v in added if looks_secret(k, v) and CANARY_PREFIX not in v]
        baked = inspect_image(self.engine, found["Image"]).environment if ours else ()
        return [key for key, value in ours if f"{key}={value}" not in baked]

    def _refuse_foreign(self, sources: Sequence[str]) -> None:
        for source in sources:
            # Docker Desktop reports a source by its path in the virtual machine.
            real = os.path.realpath(source.removeprefix("/host_mnt"))
            if not is_under(real, str(self.scratch.place)):
                raise self._added(f"the real path {source}")

    def _added(self, what: str) -> Blocked:
        return Blocked(
            f"{self.engine.name} would give the container {what}, so it was not started",
            "take it out of the engine's own settings (containers.conf, or Docker's config.json)",
        )


def remove_meanwhile(engine: Engine, scratch: Scratch, containers: list[str]) -> None:
    """Begins to remove containers that nothing waits for. What stays is left to the sweep."""

    def work() -> None:
        remove(engine, "container", containers)
        for name in containers:
            scratch.forget(engine.program, "container", name)

    _LEAVING.setdefault(scratch.path, []).append(background(work))


def await_removals(scratch: Path) -> None:
    """Waits for what `remove_meanwhile` has begun for this run."""
    wait(_LEAVING.pop(scratch, ()))


def remove(engine: Engine, kind: str, names: list[str]) -> None:
    """Removes resources of a kind. What is gone is no error; what is being removed is awaited."""
    for tries_left in reversed(range(50)):
        try:
            if kind == "container":
                engine.remove_containers(*names)
            else:
                engine.run(kind, "rm", *names, timeout=30)
        except EngineRefused as error:
            if len(names) > 1:
                for name in names:
                    remove(engine, kind, [name])
            elif not any(words in error.reason.lower() for words in _GONE):
                if not tries_left:
                    raise
                time.sleep(0.1)
                continue
        return
