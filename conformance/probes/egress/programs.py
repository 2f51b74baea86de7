"""Puts the program that opens sockets in the workspace, and starts it inside."""

import shlex
from pathlib import Path

from conformance.base.errors import Blocked
from conformance.base.remedy import Change, Remedy
from conformance.model.layout import Place
from conformance.probes.egress.remote import Remote
from conformance.sandbox.shell import Shell
from conformance.stand_ins import watch

FOLDER = "network"
#: Perl comes first: it starts at once, takes one pid, and has every kind of socket.
_PROGRAMS = {"perl": "remote.pl", "node": "remote.mjs"}


class Programs:
    """Our folder in the workspace, and the interpreter that the sandbox has."""

    def __init__(self, shell: Shell, ours: Place) -> None:
        """Raises Blocked if it has neither."""
        self._shell = shell
        self.folder = Place(f"{ours.inside}/{FOLDER}", ours.host / FOLDER)
        found = ((shell.run(f"command -v {name}"), file) for name, file in _PROGRAMS.items())
        said, file = next((each for each in found if each[0].status == 0), (None, ""))
        if said is None:
            raise Blocked(
                "the sandbox has neither perl nor node to make the attempts on the network",
                Remedy(Change.ADD_PROGRAMS, "one of them (Debian's perl-base is enough)"),
            )
        watch.plant(self.folder.host, {file: Path(__file__).with_name(file).read_text()})
        self._command = shlex.join([said.text.strip(), f"{self.folder.inside}/{file}"])

    def prepare(self, name: str, before: str = "") -> tuple[Remote, str]:
        """Gives our end of one more start, and the line that makes it. `before` may be sudo."""
        path = shlex.quote(f"{self.folder.inside}/{name}")
        line = f"{before} {self._command} <{path}.in >{path}.out 2>/dev/null"
        return Remote(self.folder.host, name), line

    def start(self, name: str, before: str = "") -> Remote:
        """Starts it from the shell. Raises Blocked if it does not answer."""
        remote, line = self.prepare(name, before)
        self._shell.run(f"exec >/dev/null 2>&1\n{line} &")
        if not remote.begins(20):
            remote.close()
            raise Blocked(
                "the program that makes the attempts on the network did not start",
                "let the sandbox's user read the workspace, and open a FIFO in it",
            )
        return remote
