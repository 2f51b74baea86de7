"""The copies of an agent that lie off PATH, and the applications that they belong to."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from conformance.agents.adapter import Adapter
from conformance.agents.survey import Survey

#: What pip, pipx, uv and Poetry call the folder of an environment's packages.
_PYTHON = re.compile(r"/lib(?:64)?/python[^/]*/(?:site|dist)-packages(?:/|$)")
#: Where npm, pnpm, Yarn and Bun install what belongs to no application.
_GLOBAL = re.compile(r"/lib$|/(?:pnpm|yarn|install)/global(?:/|$)|/pnpm/store/")


@dataclass(frozen=True)
class Copy:
    """One installation of an agent's program."""

    program: str
    folder: str
    #: Empty if only the program can tell.
    version: str
    #: The project, package or Python environment that installed it.
    owner: str

    @property
    def is_bundled(self) -> bool:
        """Whether an application depends on it. If not, it was installed for its own sake."""
        return not _GLOBAL.search(self.owner)


def copies_of(adapter: Adapter, seen: Survey, known: Sequence[str]) -> list[Copy]:
    """Gives the agent's copies, the likeliest to be the one in use first.

    `known` are the folders of agents' and add-ons' own packages, which are no applications."""

    def found() -> Iterator[Copy]:
        # These come first: without its install script, a package's own `bin` may only complain.
        for program in seen.paths("bundled", adapter.name):
            yield Copy(program, posixpath.dirname(program), "", owner_of(program, known))
        for package in seen.packages(adapter.packages):
            if script := package.programs.get(adapter.name):
                owner = owner_of(package.folder, known)
                yield Copy(script, package.folder, package.version, owner)

    return sorted(found(), key=lambda each: (each.is_bundled, each.owner.count("/node_modules/")))


def owner_of(path: str, known: Sequence[str]) -> str:
    """Gives the folder of whatever installed the package that holds this path."""
    if "/node_modules/.pnpm/" in path:
        return path.partition("/node_modules/.pnpm/")[0] or "/"
    if "/node_modules/" in path:
        owner = path.rpartition("/node_modules/")[0] or "/"
        return owner_of(owner, known) if owner in known else owner
    if python := _PYTHON.search(path):
        environment = path[: python.start()]
        is_system = environment in ("", "/usr", "/usr/local")
        return path[: python.end()].rstrip("/") if is_system else environment
    return path
