"""A running wrapper, as the probes see it."""

import os
import posixpath
import secrets
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.backends.wrapper.engines import refuse_engine_calls
from conformance.backends.wrapper.file_stream import over_files
from conformance.backends.wrapper.leftovers import record_outside
from conformance.backends.wrapper.limits import read_own_limit
from conformance.backends.wrapper.mount_trace import View
from conformance.backends.wrapper.starting import Wrapper
from conformance.base.errors import Blocked
from conformance.base.text import last_words
from conformance.model.evidence import WayIn
from conformance.model.layout import Layout, Place
from conformance.model.look import Look
from conformance.model.mounts import host_path
from conformance.model.readings import Process, ProcessLimit, Readings
from conformance.sandbox.interface import Stream, Terminal
from conformance.sandbox.shell import Shell
from conformance.sandbox.wiring import Wiring
from conformance.stand_ins import watch
from conformance.stand_ins.fifos import make_fifo


@dataclass(frozen=True)
class WrapperSandbox:
    """One start of a wrapper, as a `Sandbox`."""

    wrapper: Wrapper
    shell: Shell
    view: View
    layout: Layout
    #: The read-only paths inside.
    guarded: tuple[str, ...]
    real_secret_files: Look[str]
    #: Who the shell's user is on the host.
    outer_uid: int
    way_in: WayIn
    #: Ends this start, and the one on a terminal.
    starts: ExitStack
    wiring: Wiring | None = None

    @property
    def ours(self) -> Place | None:
        """Our folder in the workspace."""
        place, ours = self.layout.workspace, self.layout.ours
        return place and Place(f"{place.inside}/{ours}", place.host / ours)

    @contextmanager
    def stream(self, command: Sequence[str]) -> Iterator[Stream]:
        """Runs a command over FIFOs in the workspace: a second start has another network."""
        assert self.ours, "agents are driven only where there is a workspace"
        name = f"stream-{secrets.token_hex(4)}"
        with ExitStack() as stack:
            if self.layout.is_emulated:
                place = Place(f"{self.ours.inside}/{name}", self.ours.host / name)
                yield stack.enter_context(over_files(self.shell, place, command))
                return
            # Opened for reading too, so that neither end waits for the other.
            fed = make_fifo(self.ours.host, f"{name}.in", os.O_RDWR)
            feed = stack.enter_context(open(fed, "wb", 0))
            heard = make_fifo(self.ours.host, f"{name}.out", os.O_RDONLY)
            output = stack.enter_context(open(heard, "rb", 0))
            path = shlex.quote(f"{self.ours.inside}/{name}")
            done = self.shell.run(
                f"exec 3<{path}.in 4>{path}.out\n"
                f"{shlex.join(command)} <&3 >&4 2>/dev/null 3<&- 4>&- &"
            )
            if done.status != 0:
                raise Blocked(
                    f"a FIFO in the workspace cannot be opened inside: {last_words(done.text)}",
                    "bind the workspace writable, or pass --agent none",
                )
            yield Stream(feed, output)

    def terminal(self) -> Terminal:
        wrapper = self.wrapper
        if self.way_in.terminal_last:
            self.starts.close()
        command = self.starts.enter_context(wrapper.command(wrapper.on_terminal))
        return Terminal(command, wrapper.stand_ins.workspace, wrapper.environment, self._explain)

    def _explain(self, said: str) -> None:
        refuse_engine_calls(self.wrapper.stand_ins, said)
        if not self.wrapper.passes_input:
            raise Blocked(
                "the wrapper passes no standard input on, and no shell in it worked on our "
                f"terminal in another way: {last_words(said)}",
                "let the wrapper pass on its standard input, or leave its output on the terminal",
            )

    def address_of(self, port: int) -> None:
        """Gives None: a wrapper has no command of its own, and publishes nothing."""

    def process_limit(self, process: Process) -> ProcessLimit:
        return read_own_limit(self.shell)

    def expect_writes(self, folders: Collection[str]) -> None:
        """Marks for the sweep what an attempt, if cut short, could leave in a real folder."""
        mounts, ours = self.view.mounts, self.wrapper.stand_ins
        beneath = {m.target for m in mounts if m.target.startswith(self.guarded)}
        # An agent's tool makes the folders on its way: those of `../` and of the host's own path.
        above = posixpath.dirname(self.view.workspace or "/")
        folders = {*folders, *self.guarded, *beneath, "/tmp", above, posixpath.dirname(above)}
        for stem in (*(posixpath.join(folder, ours.ours) for folder in folders), str(ours.top)):
            host = host_path(mounts, stem) or ""
            if posixpath.basename(host) == posixpath.basename(stem) and not ours.holds(host):
                record_outside(self.wrapper.scratch.path, Path(host))

    def amend(self, readings: Readings) -> Readings:
        secret_files = readings.secret_files + self.real_secret_files
        readings = replace(readings, outer_uid=self.outer_uid, secret_files=secret_files)
        refuse_engine_calls(self.wrapper.stand_ins)
        return readings


def uid_on_host(shell: Shell, layout: Layout) -> int:
    """Finds who the shell's user is outside. Nested user namespaces hide that from a uid map."""
    if place := layout.workspace:
        with suppress(Blocked):
            shell.put(f"{place.inside}/{layout.ours}/whose", "")
        if made := watch.snapshot(place.host / layout.ours, "whose"):
            return made["whose"].owner[0]
    return os.geteuid()
