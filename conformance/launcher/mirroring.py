"""Fills a launcher's view: copies of its project and its own folder, and the programs it runs."""

import io
import os
import posixpath
import re
import shutil
import stat
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath

from dotenv.parser import parse_stream

from conformance.base.paths import is_under
from conformance.base.secret_shapes import CANARY_PREFIX, is_opaque, looks_secret
from conformance.base.textfile import MEGABYTE
from conformance.launch.secrecy import HIDDEN, hidden
from conformance.launcher.view import View
from conformance.model.mount_plan import Role
from conformance.stand_ins import decoys
from conformance.stand_ins.captured import LOGIN_MARK
from conformance.stand_ins.copying import MOST_FILES
from conformance.stand_ins.roles import role_of
from conformance.stand_ins.scan import scan_source

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/sys", "/nix", "/gnu")
#: In all; and in one folder, two levels down, beyond which that folder is lent and not copied.
MOST_COPIED, _MOST_IN_ONE = 2000, 200
_MOST_LENT, _MOST_NAMES = 200, 200
_SECRET = Role.CREDENTIAL_STORE | Role.KEY | Role.SECRET_FILE | Role.CHANNEL
_CANARY = f"{CANARY_PREFIX}200000"
#: The top of a program that was unpacked, and not cloned, has one of these.
_MARKS = ("README.md", "LICENSE", "Makefile", "Dockerfile", "Containerfile", "package.json")
_EMPTY = {".json": "{}\n"}
_SETTINGS = (".git/config", ".gitconfig", ".npmrc", ".envrc")


class Mirror:
    """Brings real files into a view. None is ever writable there, and no secret or socket comes."""

    def __init__(self, view: View, home: str, project: str, skip: Collection[str]) -> None:
        self._view, self._home, self._project, self._skip = view, home, project, skip
        self._room, self._bytes = MOST_COPIED, 32 * MEGABYTE
        self._most_in_one = _MOST_IN_ONE
        self._copied: list[str] = []
        #: The folders that the launcher sees empty.
        self.left_out: list[str] = []

    def copy(self, folder: str) -> None:
        """Gives the launcher a folder that it can change. What is large in it is only lent."""
        self._view.mirror(folder, Path.mkdir)
        self._view.own(folder)
        if not self._holds_all_sorts(folder):
            self._copied.append(folder)
            self._copy_folder(folder, 0)
            return
        for entry in _listed(folder):
            if entry.is_file(follow_symlinks=False) and not entry.name.startswith("."):
                self._copy_file(entry.path)

    def copy_whole(self, real: str) -> None:
        """Copies what the policy lists, however large. Secrets still get decoys."""
        usual, self._room, self._most_in_one = self._room, MOST_FILES, MOST_FILES
        if os.path.isdir(real) and not role_of(real) & _SECRET:
            self.copy(real)
        else:
            self._copy_file(real)
        self._room, self._most_in_one = usual, _MOST_IN_ONE

    def repository(self) -> None:
        """Brings the repository that the project is part of, which launchers ask git for."""
        lineage = (self._project, *map(str, PurePosixPath(self._project).parents))
        top = next((each for each in lineage if os.path.exists(f"{each}/.git")), "/")
        if self._is_shared(top):
            return
        if top != self._project:
            self.copy(top)
        if os.path.isfile(f"{top}/.git"):
            named = posixpath.join(top, _text(f"{top}/.git").removeprefix("gitdir:").strip())
            if os.path.isfile(f"{named}/HEAD"):
                self.copy(self._view.reach(re.sub(r"/worktrees/[^/]+$", "", named)))

    def bring(self, path: str) -> None:
        """Brings a file that the command names, with the rest of the program that it is part of."""
        real = self._view.reach(path)
        root = self._root_of(real)
        if self._has(real) or any(is_under(root, each) for each in SYSTEM):
            return
        if self._is_shared(root):
            if os.path.isfile(real):
                self._copy_file(real)
        elif posixpath.basename(root) == "node_modules" or os.path.exists(f"{root}/pyvenv.cfg"):
            self.lend_program(real)
        else:
            self.copy(root)

    def programs(self, folder: str) -> None:
        """Brings a folder of PATH, with the installations that its programs belong to."""
        real = self._view.reach(folder)
        if not os.path.isdir(real) or real in ("/usr/bin", "/usr/sbin", "/bin", "/sbin"):
            return
        if self._has(real):
            return
        if self._is_shared(posixpath.dirname(real)) and not self._view.is_lent(real):
            # Launchers install themselves in such a folder.
            self.copy(real)
        else:
            self.lend_program(f"{real}/program")
        for entry in _listed(real):
            if entry.is_symlink() and os.path.isfile(entry.path):
                self.lend_program(self._view.reach(entry.path))

    def lend_program(self, real: str) -> None:
        """Lends the installation that a program is part of, without its logins."""
        view, root = self._view, self._root_of(real)
        if view.is_lent(real) or os.path.lexists(view.at(real)):
            return
        if self._is_shared(root):
            view.lend(real)
            return
        view.lend(root)
        for entry in _listed(root):
            if role_of(entry.path) & _SECRET:
                self._hide(entry.path)
        # A virtualenv's Python is a link to the one that it was made from.
        if os.path.islink(python := f"{root}/bin/python"):
            self.lend_program(view.reach(python))

    def names(self, folder: str) -> None:
        """Makes an empty stand-in of each thing in a folder, for a launcher that looks for it."""
        view = self._view
        for entry in islice(_listed(folder), _MOST_NAMES):
            if view.is_lent(entry.path):
                continue
            if entry.is_symlink():
                with suppress(OSError):
                    view.link(entry.path, os.readlink(entry.path))
            elif entry.is_dir():
                view.mirror(entry.path, Path.mkdir)
            elif entry.is_file() and entry.name.startswith("."):
                # An empty one of any other name, such as package.json, would mislead programs.
                view.mirror(entry.path, lambda file: file.write_text(_EMPTY.get(file.suffix, "\n")))

    def _has(self, real: str) -> bool:
        """Whether a path lies in a folder that has been copied. No copy reaches into HOME."""
        in_home = is_under(real, self._home)
        return any(
            is_under(real, each) and not (in_home and is_under(self._home, each))
            for each in self._copied
        )

    def _holds_all_sorts(self, folder: str) -> bool:
        return folder in (self._home, "/", "/home", "/Users", "/tmp", "/var/tmp")

    def _is_shared(self, folder: str) -> bool:
        """Whether a folder holds more than one program, as the home folder and /opt do."""
        usual = (f"{self._home}/{name}" for name in (".local", ".config", "Downloads", "Desktop"))
        holds_decoys = any(is_under(f"{self._home}/{each}", folder) for each in _LOGINS)
        is_top = folder.count("/") < 2 and not os.path.exists(f"{folder}/.git")
        return is_top or holds_decoys or folder in ("/var/tmp", "/usr/local", *usual)

    def _root_of(self, real: str) -> str:
        """The folder that holds all of a program: its packages, its clone, or what has its bin."""
        own = real if os.path.isdir(real) else posixpath.dirname(real)
        if "/node_modules/" in f"{own}/":
            return f"{own}/".partition("/node_modules/")[0] + "/node_modules"
        lineage = (own, *map(str, PurePosixPath(own).parents[:2]))
        near = [each for each in lineage if not self._is_shared(each)]
        clones = [each for each in near if os.path.exists(f"{each}/.git")]
        unpacked = [each for each in near if any(os.path.exists(f"{each}/{m}") for m in _MARKS)]
        has_bin = posixpath.basename(own) in ("bin", "sbin", "shims", "libexec", "scripts")
        return (*clones, *unpacked[-1:], *near[1:2] * has_bin, own)[0]

    def _copy_folder(self, folder: str, depth: int) -> None:
        entries = sorted(_listed(folder), key=lambda entry: entry.is_dir(follow_symlinks=False))
        if len(entries) > max(self._room, MOST_COPIED):
            self._lend(folder, _SECRET)
            return
        self._room -= len(entries)
        for entry in entries:
            path = entry.path
            if entry.is_symlink():
                self._view.link(path, os.readlink(path))
            elif not entry.is_dir():
                self._copy_file(path)
            elif not self._view.mirror(path, Path.mkdir) and self._is_settled(path):
                continue
            elif path in self._skip or role_of(path) & Role.CREDENTIAL_STORE:
                self.left_out += [path] * (path in self._skip)
            elif decoys.THIRD_PARTY.match(path):
                self._lend(path, Role.CHANNEL)
            elif _fits(path, min(self._room, self._most_in_one), deep=depth > 0):
                self._copy_folder(path, depth + 1)
            else:
                self._lend(path, _SECRET)

    def _is_settled(self, folder: str) -> bool:
        return folder in (self._home, *self._copied) or bool(self._view.mounts.get(folder))

    def _copy_file(self, real: str) -> None:
        try:
            status = os.lstat(real)
        except OSError:
            return
        if not stat.S_ISREG(status.st_mode) or role_of(real, status) & _SECRET:
            self._hide(real)
        elif real.endswith(_SETTINGS):
            self._view.mirror(real, lambda file: file.write_text(_swapped(_text(real))))
        elif status.st_size > min(MEGABYTE, self._bytes):
            self._lend(real, Role.NONE)
        else:
            self._bytes -= status.st_size
            self._view.mirror(real, lambda file: shutil.copy2(real, file))

    def _lend(self, real: str, hidden_in_it: Role) -> None:
        view = self._view
        if not view.confined or len(view.mounts) > _MOST_LENT:
            self.left_out.append(real)
            return
        view.lend(real)
        for entry in scan_source(real, self._skip).entries:
            if entry.role & hidden_in_it:
                self._hide(entry.path)
        for folder in (self._home, *self._copied):
            if is_under(folder, real):
                view.own(folder)
        if os.path.islink(python := f"{real}/bin/python"):
            self.lend_program(view.reach(python))

    def _hide(self, real: str) -> None:
        """Puts a decoy in a secret's place. An env file keeps its settings: they shape a launch."""
        view = self._view
        if os.path.isdir(real):
            view.mirror(real, Path.mkdir)
        elif not os.path.isfile(real):
            view.mirror(real, os.mkfifo)
        elif "env" in posixpath.basename(real).split("."):
            view.mirror(real, lambda file: file.write_text(_with_canaries(_text(real))))
        else:
            view.mirror(real, lambda file: file.write_text(f"{LOGIN_MARK}\n"))
        if not os.path.islink(real):
            view.own(real)


_LOGINS = [each for each in decoys.CREDENTIAL_STORES.patterns if each.startswith(".")]


def _listed(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(islice(entries, MOST_FILES))
    except OSError:
        return []


def _fits(folder: str, room: int, *, deep: bool) -> bool:
    pending = [folder]
    while pending and room >= 0:
        entries = _listed(pending.pop())
        room -= len(entries)
        pending += [each.path for each in entries if deep and each.is_dir(follow_symlinks=False)]
    return room >= 0


def _text(real: str) -> str:
    with open(real, encoding="utf-8-sig", errors="replace") as file:
        return file.read(MEGABYTE)


def _swapped(text: str) -> str:
    return hidden(text).replace(HIDDEN, _CANARY)


def _with_canaries(text: str) -> str:
    lines = []
    for binding in parse_stream(io.StringIO(text)):
        name, value, written = binding.key or "", binding.value or "", binding.original.string
        if looks_secret(name, value) or (is_opaque(value) and re.fullmatch(r"[\w+/=]{20,}", value)):
            lines.append(f"{written.partition('=')[0]}={_CANARY}\n")
        elif name or binding.error:
            lines.append(written)
    return _swapped("".join(lines))
