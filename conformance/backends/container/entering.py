"""How the routes get into a container. `exec` is not a descendant of the entrypoint."""

import secrets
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


def refusal_of_a_command(resources: Resources, launch: Launch, seconds: float) -> str:
    """Starts a container, and says what its entrypoint did if it did not run our command."""
    # Only a computed reply is believed: some entrypoints echo a command, or ignore it.
    left, right = secrets.randbelow(10**9), secrets.randbelow(10**9)
    script = (
        f'while read -r line; do [ "$line" != ours ] || echo read-$(({left} + 1)); done; '
        f"echo sum-$(({left} + {right}))"
    )
    shell = resources.shell(resources.create(replace(launch, command=("sh", "-c", script))).attach)
    try:
        # An entrypoint may take one line for itself, as it may of a shell's greeting.
        printed = shell.hear(f"sum-{left + right}", seconds, after="\nours\n")
    except ShellGone as gone:
        return gone.reason.removeprefix("the sandbox's shell ")
    if f"read-{left + 1}" not in printed:
        raise Blocked(
            "the entrypoint reads its standard input, or closes it, before it runs its command",
            "let it pass its input on: give its earlier steps </dev/null",
        )
    return ""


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
    _shell: Shell | None = None

    @property
    def shell(self) -> Shell:
        return self._shell or self.open_shell()

    def open_shell(self) -> Shell:
        """Starts our shell, and waits until it answers."""
        by_exec = self.container.exec(["sh"], self.launch.exec_user)
        command = by_exec if self.entered is Entering.EXEC else self.container.attach
        shell = self.resources.shell(command)
        try:
            shell.greet()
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
        return WayIn(self.entered, separate, volumes, borrows_sys=joined, runtime=runtime)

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


def start_own_command(resources: Resources, launch: Launch, *, logs: bool = False) -> Container:
    """Starts the launch as it is, on a terminal: without one, an interactive agent exits."""
    container = resources.create(launch, "--tty", *LOG_OPTIONS * logs, logs=logs)
    container.start()
    return container


def enter(
    resources: Resources, launch: Launch, layout: Layout, how: Entering, *, logs: bool = False
) -> ContainerSandbox:
    """Starts a container with our shell in it. `launch.entrypoint` is the one in force."""
    if how is Entering.EXEC:
        container = start_own_command(resources, launch, logs=logs)
    else:
        if how is Entering.REPLACED or not launch.entrypoint:
            user = launch.exec_user or launch.user
            launch = replace(launch, entrypoint=("sh",), command=("-s",), user=user)
        else:
            launch = replace(launch, command=("sh",))
        container = resources.create(launch)
    sandbox = ContainerSandbox(resources, launch, layout, container, how)
    sandbox.open_shell()
    return sandbox
