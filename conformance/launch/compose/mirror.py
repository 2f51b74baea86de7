"""Shows drafts to a program that reads files itself, and writes nothing among the user's."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from conformance.base.errors import BadInput, Blocked
from conformance.base.textfile import Drafts, drafted_as

#: A path with more `..` than it has folders ends at /. These stand above the mirror to take them.
_SPARE = ("_above_",) * 16


@dataclass(frozen=True)
class Mirror:
    """A private folder that stands for /. With no `top`, it is the real one."""

    top: Path | None = None

    def of(self, path: Path) -> Path:
        """Gives the place in the mirror of an absolute path."""
        return self.top.joinpath(*_SPARE, os.path.abspath(path).lstrip("/")) if self.top else path

    def real(self, output: str) -> str:
        """Puts real paths in what a program printed. Raises Blocked if it respelled one."""
        if self.top is None:
            return output
        prefix = rf"{re.escape(str(self.top))}(?:/{_SPARE[0]})*/?"
        output = re.sub(prefix, "/", output)
        if self.top.name in output:
            raise Blocked(
                f"the mended files cannot be read from {self.top.parent}",
                "set TMPDIR to a folder with a plain name",
            )
        return output


@contextmanager
def mirrored(drafts: Drafts, files: Sequence[Path], folders: Iterable[Path]) -> Iterator[Mirror]:
    """Mirrors files as drafts or as links, and links to all else that is in `folders`."""
    texts = {file: drafts[each] for file in files if (each := drafted_as(file, drafts))}
    if not texts:
        yield Mirror()
        return
    folders = set(folders)
    with tempfile.TemporaryDirectory(prefix="conformance-drafts-") as top:
        mirror = Mirror(Path(os.path.realpath(top)))
        # Every folder is made before any link, so that nothing is ever written through one.
        for folder in {*folders, *(file.parent for file in files)}:
            mirror.of(folder).mkdir(parents=True, exist_ok=True)
        for file, text in texts.items():
            mirror.of(file).write_bytes(text.encode())
        for path in [*files, *(each for folder in folders for each in _entries(folder))]:
            with suppress(FileExistsError):
                mirror.of(path).symlink_to(path)
        yield mirror


def refuse_unseen(drafts: Drafts, files: Iterable[Path], reason: str) -> None:
    """Raises BadInput if one of these files, which are read only from the disk, has a draft."""
    for file in files:
        if drafted_as(file, drafts):
            raise BadInput(f"{file}: a change to it cannot be tried before it is saved: {reason}")


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []
