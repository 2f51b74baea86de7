"""Fills a launcher's view: copies of its project and its own folder, and the programs it runs."""

import os
import posixpath
import re
import shutil
import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from conformance.base.paths import is_under
from conformance.base.textfile import MEGABYTE
from conformance.launcher.folders import beneath, is_shared, listed, root_of
from conformance.launcher.view import View
from conformance.launcher.withholding import SECRET, Secrets, for_its_name, read, write
from conformance.model.mount_plan import Role
from conformance.stand_ins import decoys
from conformance.stand_ins.copying import MOST_FILES
from conformance.stand_ins.roles import role_of
from conformance.stand_ins.scan import scan_source

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/sys", "/nix", "/gnu")
_MOST_LENT, _MOST_NAMES, _MOST_SEARCHED = 200, 200, 2000
#: In git's own files, a path that would lead git out of a copy.
_GIT_PATH = re.compile(r"^(gitdir: |\s*worktree = |)(/.*)$", re.MULTILINE)


@dataclass
class _Room:
    """How much more of one folder is copied. The rest is lent."""

    entries: int = 2000
    #: In one folder; from two levels down, with all beneath it.
    in_one: int = 200
    size: int = 32 * MEGABYTE
    #: The user listed it, so any file in it may hold settings.
    is_listed: bool = False


class Mirror:
    """Brings real files into a view. None is ever writable there, and no secret or socket comes."""

    def __init__(self, view: View, home: str, skip: Collection[str]) -> None:
        self._view, self._home, self._skip = view, home, skip
        self._secrets = Secrets(home)
        self._copied: list[str] = []
        #: What the launcher sees empty, or not at all.
        self.left_out: list[str] = []

    def copy(self, real: str, *, whole: bool = False) -> None:
        """Gives the launcher a file or a folder that it can change. What is large is only lent."""
        room = _Room(MOST_FILES, MOST_FILES, is_listed=True) if whole else _Room()
        if not os.path.isdir(real) or self._secrets.holds_some(real):
            self._copy_file(real, _Room(is_listed=True))
            return
        self._view.mirror(real, Path.mkdir)
        self._view.own(real)
        if real in (self._home, "/", "/home", "/Users", "/tmp", "/var/tmp"):
            for entry in listed(real):
                if entry.is_file(follow_symlinks=False) and not entry.name.startswith("."):
                    self._copy_file(entry.path, room)
        elif not self.has(real) or whole:
            self._copied.append(real)
            room.in_one = room.entries if _fits(real, room.entries, deep=True) else room.in_one
            self._copy_folder(real, 0, room)

    def has(self, real: str) -> bool:
        """Says whether a path lies in a folder that was copied. No copy reaches into HOME."""
        in_home = is_under(real, self._home)
        return any(
            is_under(real, each) and not (in_home and is_under(self._home, each))
            for each in self._copied
        )

    def repository(self, project: str) -> None:
        """Brings the repository that the project is part of, which launchers ask git for."""
        lineage = (project, *map(str, PurePosixPath(project).parents))
        top = next((each for each in lineage if os.path.exists(f"{each}/.git")), "/")
        if is_shared(top, self._home):
            return
        self.copy(top)
        if os.path.isfile(f"{top}/.git"):
            named = posixpath.join(top, read(f"{top}/.git").removeprefix("gitdir:").strip())
            if os.path.isfile(f"{named}/HEAD"):
                self.copy(self._view.reach(re.sub(r"/worktrees/[^/]+$", "", named)))

    def bring(self, path: str) -> None:
        """Brings a file that the command names, with the rest of the program that it is part of."""
        real = self._view.reach(path)
        root = root_of(real, self._home)
        if self.has(real) or any(is_under(root, each) for each in SYSTEM):
            return
        if is_shared(root, self._home) or self._secrets.holds_some(root):
            if os.path.isfile(real):
                self.copy(real)
        elif posixpath.basename(root) == "node_modules" or os.path.exists(f"{root}/pyvenv.cfg"):
            self.lend_program(real)
        else:
            self.copy(root)

    def programs(self, folder: str) -> None:
        """Brings a folder of PATH, with the installations that its programs belong to."""
        real = self._view.reach(folder)
        if self.has(real) or not os.path.isdir(real) or real in ("/usr/bin", "/usr/sbin"):
            return
        if is_shared(posixpath.dirname(real), self._home) and not self._view.is_lent(real):
            # Launchers install themselves in such a folder.
            self.copy(real)
        else:
            self.lend_program(f"{real}/program")
        for entry in listed(real):
            if entry.is_symlink() and os.path.isfile(entry.path):
                self.lend_program(self._view.reach(entry.path))

    def lend_program(self, real: str) -> None:
        """Lends the installation that a program is part of, without the secrets near its top."""
        view, root = self._view, root_of(real, self._home)
        if not view.confined or view.is_lent(real) or os.path.lexists(view.at(real)):
            return
        if is_shared(root, self._home):
            view.lend(real)
            return
        self._lend(root, Role.NONE)
        is_clone = os.path.isfile(settings := f"{root}/.git/config")
        for entry in islice(beneath(root), _MOST_SEARCHED) if is_clone else listed(root):
            if role_of(entry.path) & SECRET:
                self._withhold(entry.path)
        if is_clone:
            self.copy(settings)
            view.own(settings)

    def names(self, folder: str) -> None:
        """Makes an empty stand-in of each folder and dotfile in a folder."""
        for entry in listed(folder)[-_MOST_NAMES:]:
            # An empty file of any other name, such as package.json, would mislead programs.
            if os.path.isdir(entry.path) or entry.name.startswith("."):
                self.name(entry.path)

    def name(self, path: str, *, tell: bool = False) -> None:
        """Makes an empty stand-in of a real file or folder, for a launcher that looks for it.

        `tell` is for a file that the launcher is known to use: it is listed as left out."""
        real = self._view.reach(path)
        if self._view.is_lent(real) or any(is_under(real, each) for each in SYSTEM):
            return
        if os.path.isdir(real):
            self._view.mirror(real, Path.mkdir)
        elif os.path.isfile(real):
            text = for_its_name(real)
            self.left_out += [real] * (self._view.mirror(real, lambda f: write(f, text)) and tell)

    def _copy_folder(self, folder: str, depth: int, room: _Room) -> None:
        entries = listed(folder)
        if len(entries) > room.entries:
            self._lend(folder, SECRET)
            return
        room.entries -= len(entries)
        for entry in entries:
            path = entry.path
            if entry.is_symlink():
                self._copy_link(path, room)
            elif not entry.is_dir() or self._secrets.holds_some(path):
                self._copy_file(path, room)
            elif not self._view.mirror(path, Path.mkdir) and self._is_settled(path):
                continue
            elif path in self._skip:
                self.left_out.append(path)
            elif decoys.THIRD_PARTY.match(path):
                self._lend(path, Role.CHANNEL)
            elif _fits(path, min(room.entries, room.in_one), deep=depth > 0):
                self._copy_folder(path, depth + 1, room)
            else:
                self._lend(path, SECRET)

    def _is_settled(self, folder: str) -> bool:
        return folder in (self._home, *self._copied) or bool(self._view.mounts.get(folder))

    def _copy_link(self, link: str, room: _Room) -> None:
        """A file that it leads to comes too, and is withheld if the link's own name says so."""
        real = self._view.reach(link)
        if not os.path.isfile(real) or self._view.is_lent(real):
            self.name(real)
        elif self._secrets.holds_some(link):
            self._view.forget(real)
            self._withhold(real, link)
        else:
            self._copy_file(real, room)

    def _copy_file(self, real: str, room: _Room) -> None:
        with suppress(FileNotFoundError, PermissionError, NotADirectoryError):
            status = os.lstat(real)
            if not stat.S_ISREG(status.st_mode) or self._secrets.holds_some(real):
                self._withhold(real)
            elif status.st_size > min(MEGABYTE, room.size):
                self._lend(real, Role.NONE)
            elif not os.path.lexists(self._view.at(real)):
                room.size -= status.st_size
                self._view.mirror(real, lambda file: self._write_copy(real, file, room))

    def _write_copy(self, real: str, file: Path, room: _Room) -> None:
        text = self._secrets.cleaned(real, is_settings=room.is_listed)
        if not self._view.confined and real.endswith(("/.git", "/gitdir", ".git/config")):
            text = _GIT_PATH.sub(lambda f: f[1] + self._view.spelled(f[2]), text or read(real))
        if text is None:
            shutil.copy2(real, file)
        else:
            write(file, text)
            shutil.copymode(real, file)

    def _lend(self, real: str, withheld: Role) -> None:
        view = self._view
        if not view.confined or (len(view.mounts) > _MOST_LENT and withheld):
            self.left_out.append(real)
            return
        view.lend(real)
        found = scan_source(real, self._skip).entries if withheld else ()
        moved = (each for each in self._secrets.moved if is_under(each, real))
        for path in (*(entry.path for entry in found if entry.role & withheld), *moved):
            self._withhold(path)
        for folder in (self._home, *self._copied):
            if is_under(folder, real) and folder != real:
                view.own(folder)
        # A virtualenv's Python is a link to the one that it was made from.
        if os.path.islink(python := f"{real}/bin/python"):
            self.lend_program(view.reach(python))

    def _withhold(self, real: str, name: str = "") -> None:
        """Puts a decoy in a secret's place. `name` is that of a link to it."""
        view = self._view
        if os.path.islink(real) or not os.path.exists(real):
            return
        if os.path.isdir(real):
            view.mirror(real, Path.mkdir)
        elif os.path.isfile(real):
            view.mirror(real, lambda f: write(f, self._secrets.in_place_of(real, name or real)))
        else:
            view.mirror(real, os.mkfifo)
        if os.path.lexists(view.at(real)):
            view.own(real)


def _fits(folder: str, room: int, *, deep: bool) -> bool:
    return room >= 0 and not any(islice(beneath(folder) if deep else listed(folder), room, None))
