"""Reads a launcher's call into a launch at that moment, while the files that it names are there."""

import os
import posixpath
import re
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.base.paths import is_under
from conformance.base.text import replaced
from conformance.launch.options import Options
from conformance.launch.run_line import read_run_line
from conformance.launch.sessions import entered
from conformance.launcher.calls import Call
from conformance.launcher.view import View
from conformance.model.launch import Flag, Launch, MountKind

PROFILE = re.compile(r"((?:--security-opt=)?seccomp[=:])(?!unconfined$|builtin$)(.+)")
_ENV_FILE = re.compile(r"(--env-file=)(.+)")


@dataclass(frozen=True)
class Reader:
    """Turns calls into launches. `store` is ours, and outlives what the launcher deletes."""

    view: View
    store: Path

    @property
    def captured(self) -> Path:
        """The folder for `Launch.captured`."""
        return self.store / "captured"

    def folder(self) -> Path:
        """Makes a new folder in the store."""
        return Path(tempfile.mkdtemp(dir=self.store))

    def saved(self, path: str, call: Call) -> Path:
        """Gives a copy of a file as the launcher sees it, or the path of none."""
        if is_under(os.path.realpath(path), str(self.store)):
            return Path(path)  # It came in a request to the API.
        file = self.view.host(posixpath.join(call.cwd, path))
        copy = self.folder() / (file.name or "file")
        with suppress(OSError):
            if file.is_file():
                shutil.copyfile(file, copy)
        return copy

    def launch(self, call: Call, line: Sequence[str]) -> Launch:
        """Reads a whole `run` line. Raises BadInput."""
        words, named = list(line), {}
        for at, word in enumerate(line):
            is_next = at > 0 and line[at - 1] == "--env-file"
            if found := _ENV_FILE.fullmatch("--env-file=" * is_next + word) or PROFILE.fullmatch(
                word
            ):
                copy = str(self.saved(found[2], call))
                words[at], named[copy] = word.removesuffix(found[2]) + copy, found[2]
        try:
            launch = read_run_line(words, Path(call.cwd), call.environ)
        except BadInput as error:
            raise BadInput(replaced(str(error), named)) from None
        return self.kept(_as_named(launch, named))

    def entered(self, launch: Launch, options: Options, call: Call) -> Launch:
        """Gives a launch as an `exec` enters it. Raises BadInput."""
        named = self.with_saved(options, "env-file", call)
        return _as_named(entered(launch, options, call.environ), named)

    def with_saved(self, options: Options, name: str, call: Call) -> dict[str, str]:
        """Has an option name copies of its files, and gives the name of each copy's original."""
        named = {str(self.saved(path, call)): path for path in options.every(name)}
        others = [(each, value) for each, value in options.given if each != name]
        options.given = [*others, *((name, copy) for copy in named)]
        return named

    def kept(self, launch: Launch) -> Launch:
        """Keeps what a launch's binds show now, and follows the links that the launcher made."""
        mounts = [
            replace(mount, source=self.keep(mount.source))
            if mount.kind is MountKind.BIND
            else mount
            for mount in launch.mounts
        ]
        return replace(launch, mounts=tuple(mounts), captured=self.captured)

    def adopt(self, folder: str, path: str) -> None:
        """Keeps a folder that came in a request to the API, as if the launcher had it at `path`."""
        os.renames(folder, self.captured / os.path.realpath(path).lstrip("/"))

    def keep(self, source: str) -> str:
        """Keeps what a path shows now, and gives the path by which a launch finds that."""
        seen = self.view.resolved(source)
        real = os.path.realpath(seen)
        self.view.keep(seen, self.captured / real.lstrip("/"))
        return source if os.path.realpath(source) == real else seen


def _as_named(launch: Launch, named: dict[str, str]) -> Launch:
    """With the launcher's own name for each file that was read from a copy."""
    return replace(
        launch,
        left_out=tuple(
            Flag(flag.name, flag.value and replaced(flag.value, named)) for flag in launch.left_out
        ),
        differences=tuple(replaced(each, named) for each in launch.differences),
    )
