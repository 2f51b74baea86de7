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
from conformance.backends.wrapper.leftovers import record_outside
from conformance.backends.wrapper.limits import read_own_limit
from conformance.backends.wrapper.mount_trace import View
from conformance.backends.wrapper.starting import Wrapper
from conformance.backends.wrapper.tree import StandIns
from conformance.base.errors import Blocked
from conformance.base.text import last_words
from conformance.model.evidence import Entering, WayIn
from conformance.model.layout import Layout, Place
from conformance.model.look import Look
from conformance.model.mounts import host_path
from conformance.model.readings import ProcessLimit, Readings
from conformance.sandbox.interface import Stream, Terminal
from conformance.sandbox.shell import Shell
from conformance.stand_ins import watch


@dataclass(frozen=True)
class WrapperSandbox:
    """One start of a wrapper, as a `Sandbox`."""

    wrapper: Wrapper
    shell: Shell
    stand_ins: StandIns
    view: View
    layout: Layout
    #: The read-only paths inside.
    guarded: tuple[str, ...]
    real_secret_files: Look[str]
    #: Ends each further start when the sandbox ends.
    starts: ExitStack
    way_in = WayIn(Entering.WRAPPER, separate_terminal=True, anonymous_volumes=())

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
            # Opened for reading too, so that neither end waits for the other.
            fed = _fifo(self.ours.host, f"{name}.in", os.O_RDWR)
            feed = stack.enter_context(open(fed, "wb", 0))
            heard = _fifo(self.ours.host, f"{name}.out", os.O_RDONLY)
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
        command = self.starts.enter_context(self.wrapper.command("sh"))
        return Terminal(command, self.wrapper.folder, self.wrapper.environment)

    def address_of(self, port: int) -> None:
        """Gives None: a wrapper has no command of its own, and publishes nothing."""

    def process_limit(self) -> ProcessLimit:
        return read_own_limit(self.shell)

    def expect_writes(self, folders: Collection[str]) -> None:
        """Marks for the sweep what an attempt, if cut short, could leave in a real folder."""
        mounts, ours = self.view.mounts, self.stand_ins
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
        readings = replace(readings, outer_uid=self._uid_on_host(), secret_files=secret_files)
        refuse_engine_calls(self.stand_ins)
        return readings

    def _uid_on_host(self) -> int:
        """bubblewrap nests two user namespaces, so that a uid map inside says nothing of this."""
        if self.ours:
            with suppress(Blocked):
                self.shell.put(f"{self.ours.inside}/whose", "")
            if made := watch.snapshot(self.ours.host, "whose"):
                return made["whose"].owner[0]
        return os.geteuid()


def _fifo(folder: Path, name: str, mode: int) -> int:
    with watch.opened(folder) as opened:
        os.mkfifo(name, dir_fd=opened)
        end = os.open(name, mode | os.O_NONBLOCK | os.O_NOFOLLOW, dir_fd=opened)
    os.fchmod(end, 0o666)
    os.set_blocking(end, True)
    return end
