"""The file system that a launcher sees: a tree of stand-ins, with real programs lent read-only."""

import os
import posixpath
import shutil
import stat
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from conformance.base.textfile import MEGABYTE
from conformance.sandbox.scratch import is_out_of_room, unusable

_MOST_LINKS = 40


@dataclass
class View:
    """Stand-ins lie in `top` under their whole paths. Confined, that folder is the root."""

    top: Path
    confined: bool
    #: What shows at a path and beneath it: True for the real thing, and False for a stand-in.
    mounts: dict[str, bool] = field(default_factory=lambda: {"/": False})
    #: The stand-ins that only stand for a real file, with how each looked when it was made.
    _mirrors: dict[str, tuple[int, ...]] = field(default_factory=dict)

    def at(self, path: str) -> Path:
        """Gives the place of a path's stand-in."""
        return self.top / path.lstrip("/")

    def spelled(self, path: str) -> str:
        """Gives the path by which the launcher reaches a stand-in."""
        return path if self.confined else str(self.at(path))

    def as_real(self, text: str) -> str:
        """Gives the launcher's text with each stand-in under the path that it stands for."""
        return text if self.confined else text.replace(str(self.top), "")

    def is_lent(self, path: str) -> bool:
        """Says whether the launcher sees the real file at a path."""
        lineage = (path, *map(str, PurePosixPath(path).parents))
        return next(self.mounts[each] for each in lineage if each in self.mounts)

    def host(self, path: str) -> Path:
        """Gives the file that the launcher reaches by an absolute path."""
        return self._file(self.resolved(path))

    def resolved(self, path: str) -> str:
        """Follows the links in an absolute path, as the launcher would."""
        return _followed(path, self._file, lambda link, target: None, self.as_real)

    def _file(self, path: str) -> Path:
        is_ours = not self.is_lent(path) and (self.confined or os.path.lexists(self.at(path)))
        return self.at(path) if is_ours else Path(path)

    def reach(self, real: str) -> str:
        """Mirrors each link on the way to a real path, and gives the path that they lead to."""
        return _followed(real, Path, self.link, str)

    def link(self, path: str, target: str) -> None:
        """Makes a link, spelled so that it stays in the tree however the tree is entered."""
        folder = posixpath.dirname(path)
        inside = posixpath.relpath(posixpath.normpath(posixpath.join(folder, target)), folder)
        self.mirror(path, lambda link: link.symlink_to(inside))

    def mirror(self, path: str, write: Callable[[Path], object]) -> bool:
        """Has the stand-in of a real file written, unless something is there or in the way."""
        if os.path.lexists(self.at(path)):
            return False
        if not os.path.isdir(self.at(path).parent):
            self.mirror(posixpath.dirname(path), Path.mkdir)
        try:
            write(self.at(path))
        except (PermissionError, NotADirectoryError, FileNotFoundError):
            return False
        self._mirrors[path] = _look(self.at(path).lstat())
        return True

    def forget(self, path: str) -> None:
        """Removes the stand-in of a real file, for another to take its place."""
        if self._mirrors.pop(path, None):
            self.at(path).unlink()

    def own(self, path: str) -> None:
        """Has the launcher see the stand-in at a path, even in a folder that is lent."""
        if self.is_lent(path):
            self.mounts[path] = False

    def lend(self, real: str) -> None:
        """Has a confined launcher see a real file or folder, read-only. `real` has no link."""
        if self.confined and not self.is_lent(real) and os.path.exists(real):
            self.mounts[real] = True

    def has_own(self, path: str) -> bool:
        """Says whether there is any decoy, or any file of the launcher's own, at a path."""
        return any(self._own_files(self.resolved(path)))

    def keep(self, path: str, into: Path) -> None:
        """Copies the decoys and the launcher's own files at a path."""
        path = self.resolved(path)
        for each, status in self._own_files(path):
            try:
                _copy(self.at(each), status, into / posixpath.relpath(each, path))
            except OSError as error:
                # The launcher may remove a file meanwhile. Lack of room must not pass for that.
                if is_out_of_room(error):
                    raise unusable(error) from None

    def _own_files(self, path: str) -> Iterator[tuple[str, os.stat_result]]:
        every = self._beneath(path)
        return (
            (each, status) for each, status in every if self._mirrors.get(each) != _look(status)
        )

    def _beneath(self, path: str) -> Iterator[tuple[str, os.stat_result]]:
        pending = deque([] if self.is_lent(path) else [path])
        while pending:
            each = pending.popleft()
            with suppress(OSError):
                status = self.at(each).lstat()
                if not self.mounts.get(each):
                    yield each, status
                    if stat.S_ISDIR(status.st_mode):
                        pending += [posixpath.join(each, n) for n in os.listdir(self.at(each))]


def _look(status: os.stat_result) -> tuple[int, ...]:
    is_folder = stat.S_ISDIR(status.st_mode)
    return () if is_folder else (status.st_ino, status.st_size, status.st_mtime_ns)


def _followed(
    path: str,
    file_at: Callable[[str], Path],
    on_link: Callable[[str, str], None],
    as_real: Callable[[str], str],
) -> str:
    here, parts, links = "/", deque(path.split("/")), 0
    while parts:
        step = posixpath.normpath(posixpath.join(here, parts.popleft()))
        if links < _MOST_LINKS and os.path.islink(file := file_at(step)):
            target, links = as_real(os.readlink(file)), links + 1
            on_link(step, target)
            parts.extendleft(reversed(posixpath.join(here, target).split("/")))
            step = "/"
        here = step
    return here


def _copy(source: Path, status: os.stat_result, target: Path) -> None:
    """Copies one entry. An earlier copy may have left a link in the way, which is not followed."""
    if os.path.realpath(target.parent) != str(target.parent):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_symlink() or not target.is_dir():
        target.unlink(missing_ok=True)
    if stat.S_ISDIR(status.st_mode):
        target.mkdir(exist_ok=True)
        target.chmod(status.st_mode & 0o777 | 0o700)
    elif stat.S_ISLNK(status.st_mode):
        target.symlink_to(source.readlink())
    elif stat.S_ISREG(status.st_mode) and status.st_size < MEGABYTE and status.st_mode & 0o400:
        shutil.copy(source, target)
    else:
        os.link(source, target)
