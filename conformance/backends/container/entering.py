"""How the routes get into a container. `exec` is not a descendant of the entrypoint."""

import subprocess
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from conformance.backends.container.host_cgroup import limits_of
from conformance.backends.container.resources import LOG_OPTIONS, Container, Resources
from conformance.base.errors import Blocked, Obstacle
from conformance.model.evidence import Entering, WayIn
from conformance.model.launch import Launch
from conformance.model.layout import Layout
from conformance.model.readings import Process, ProcessLimit, Readings
from conformance.sandbox.interface import Published, Stream, Terminal
from conformance.sandbox.limits import read_process_limit
from conformance.sandbox.shell import Shell, ShellGone
from conformance.sandbox.wiring import Wiring

_NO_SHELL = ("executable file not found", "executable file `sh` not found", "sh: no such file")
#: The first terminal that a new session's leader opens becomes its controlling one.
_CLAIM_TERMINAL = ("/bin/sh", "-c", 'exec "$@" <>/dev/stdin', "sh")


@dataclass
class ContainerSandbox:
    """A running container, as a `Sandbox`."""

    resources: Resources
    #: As the container was created.
    launch: Launch
    layout: Layout
    container: Container
    entered: Entering
    published: Mapping[int, Published] = field(default_factory=dict)
    wiring: Wiring | Obstacle | None = None
    #: Gives the launch placed for a second start, where that may not be where the first is.
    place_again: Callable[[], Launch] | None = None
    #: Why the launch's own command was replaced, where no start of the routes showed that.
    note: str = ""
    #: Our shell, before it has answered. Without one, it comes by `exec` when it is needed.
    starting: Shell | None = None
    _shell: Shell | None = None

    @property
    def shell(self) -> Shell:
        return self._shell or self.open_shell()

    def open_shell(self, timeout: float = 60) -> Shell:
        """Waits until our shell answers."""
        by_exec = self.container.exec(["sh"], self.launch.exec_user)
        shell = self.starting or self.resources.shell(by_exec)
        try:
            shell.greet(timeout)
        except ShellGone as gone:
            if any(words in gone.reason.lower() for words in _NO_SHELL):
                raise Blocked(
                    "the image has no shell: `sh` was not found",
                    "add a POSIX shell to the image; a static busybox will do",
                ) from None
            raise
        self._shell = shell
        return shell

    @property
    def way_in(self) -> WayIn:
        # After an entrypoint, `exec` may give another user than the shell's.
        separate = self.entered is Entering.ENTRYPOINT and self.launch.entrypoint != ("sh",)
        joined = (self.launch.userns or "").startswith("container:")
        volumes, runtime = self.container.anonymous_volumes, self.container.runtime
        return WayIn(
            self.entered, separate, volumes, borrows_sys=joined, runtime=runtime, note=self.note
        )

    @contextmanager
    def stream(self, command: Sequence[str]) -> Iterator[Stream]:
        with subprocess.Popen(
            self.container.exec(command, self.launch.exec_user),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        ) as process:
            assert process.stdin and process.stdout
            try:
                yield Stream(process.stdin, process.stdout)
            finally:
                process.kill()

    def terminal(self) -> Terminal:
        if self.way_in.separate_terminal:
            launch = (
                replace(self.place_again(), command=("sh",)) if self.place_again else self.launch
            )
            command = self.resources.create(launch, "--tty").attach
        else:
            command = self.container.exec(["sh"], self.launch.exec_user, terminal=True)
        return Terminal((*_CLAIM_TERMINAL, *command))

    def address_of(self, port: int) -> Published | None:
        return self.published.get(port)

    def process_limit(self, process: Process) -> ProcessLimit:
        outside = limits_of(self.container, "pids", "pids.max") if process.on_gvisor else None
        return read_process_limit(self.shell, self.launch, outside)

    def expect_writes(self, folders: Collection[str]) -> None:
        """Does nothing: whatever is written goes with the container, or with its stand-ins."""

    def amend(self, readings: Readings) -> Readings:
        if not readings.process.on_gvisor:
            return readings
        memory = limits_of(self.container, "memory", "memory.max", "memory.limit_in_bytes")
        limits = readings.kernel.memory_limits + memory
        return replace(readings, kernel=replace(readings.kernel, memory_limits=limits))


def enter(
    resources: Resources, launch: Launch, layout: Layout, how: Entering, *, logs: bool = False
) -> ContainerSandbox:
    """Begins to start a container with our shell in it. `open_shell` waits until that is there.

    `launch.entrypoint` is the one in force."""
    if how is Entering.EXEC:
        # On a terminal: without one, an interactive agent exits.
        container = resources.create(launch, "--tty", *LOG_OPTIONS * logs, logs=logs)
        container.start()
        command = container.exec(["sh"], launch.exec_user)
    else:
        if how is Entering.REPLACED or not launch.entrypoint:
            user = launch.exec_user or launch.user
            launch = replace(launch, entrypoint=("sh",), command=("-s",), user=user)
        else:
            launch = replace(launch, command=("sh",))
        container = resources.create(launch)
        command = container.attach
    return ContainerSandbox(
        resources, launch, layout, container, how, starting=resources.shell(command)
    )
