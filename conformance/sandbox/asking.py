"""Calls the functions of a script inside, and knows whether each ran to its end."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from conformance.base.errors import Obstacle
from conformance.model.look import Look
from conformance.sandbox.shell import Shell

_END = "\0the end"
_FIX = "check that the sandbox has a POSIX shell, `cat` and `ls`, and room for a few processes"


@dataclass(frozen=True)
class Asker:
    """A script whose functions are called through a shell inside, to search for something."""

    shell: Shell
    script: str

    def items(self, function: str, *arguments: str, timeout: float = 90) -> Look[str]:
        """Gives what a function prints, split at NULs. It must return 0 if it saw everything."""
        call = shlex.join([function, *arguments])
        text = self.shell.run(
            f"{self.script}\nLC_ALL=C\n{call} 2>/dev/null && printf '\\0the end'", timeout
        ).text
        found = tuple(filter(None, text.removesuffix(_END).split("\0")))
        if text.endswith(_END):
            return Look(found, ())
        what = function.replace("_", " ")
        return Look(found, (Obstacle(f"the search inside for {what} did not finish", _FIX),))

    def among(self, function: str, paths: Sequence[str], *first: str) -> Look[str]:
        """Gives those of the paths that a function picks. `first` are arguments before them."""
        return self.items(function, *first, *dict.fromkeys(paths)) if paths else Look((), ())
