"""Sets up the made-up machine on which a launcher runs."""

import os
import posixpath
import shutil
import socket
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.base.paths import is_under
from conformance.launch.compose.program import settings_folder
from conformance.launcher import developer
from conformance.launcher.command import Command
from conformance.launcher.confinement import OURS, PYTHON, confining, install_shims
from conformance.launcher.mirroring import SYSTEM, Mirror
from conformance.launcher.shim import SOCKET
from conformance.launcher.view import View
from conformance.model.policy import Policy
from conformance.stand_ins.roles import KERNEL_FOLDERS

_NOT_LISTED = ("/proc", "/dev", "/tmp", "/net", "/lost+found")


@dataclass(frozen=True)
class Machine:
    """A launcher's view, its variables, and the sockets on which we answer it."""

    view: View
    project: str
    environ: Mapping[str, str]
    #: The real PATH.
    path: Sequence[str]
    #: The real paths that the command names, and that have stand-ins.
    named: Sequence[str]
    left_out: Sequence[str]
    shims: socket.socket
    engine: socket.socket
    ssh_agent: socket.socket

    def starting(self, words: Sequence[str]) -> list[str]:
        """Gives the host's command that starts the launcher's, in its project."""
        return [*confining(self.view, self.project, self.path), *map(self._aimed, words)]

    def in_view(self, cwd: str) -> list[str]:
        """Gives the words that run a real program, such as Compose, on the launcher's files."""
        return confining(self.view, cwd, None)

    def _aimed(self, word: str) -> str:
        """With no root of its own, a launcher reaches a stand-in only by that one's path."""
        if self.view.confined:
            return word
        lead, equals, path = word.rpartition("=")
        real = posixpath.normpath(posixpath.join(self.project, path))
        real = real if real in self.named else shutil.which(word) or ""
        if real not in self.named:
            return word
        stand_in = self.view.at(os.path.realpath(real))
        return f"{lead}{equals}{stand_in if stand_in.exists() else real}"

    def close(self) -> None:
        """Closes its sockets."""
        for each in (self.shims, self.engine, self.ssh_agent):
            each.close()


def make_machine(
    view: View, command: Command, project: str, policy: Policy, offered: Collection[str]
) -> Machine:
    """Fills an empty view. `offered` are the engines that seem to be installed there."""
    for folder in SYSTEM:
        view.lend(view.reach(folder))
    for folder in ("/tmp", "/run"):
        view.at(view.reach(folder)).mkdir(parents=True, exist_ok=True)
    home = view.reach(str(Path.home()))
    view.own(home)
    mirror = Mirror(view, home, [os.path.realpath(each) for each in policy.skip])
    for listed in policy.copy:
        mirror.copy(view.reach(str(listed)), whole=True)
    engine, ssh_agent = developer.plant(view, home)
    mirror.copy(view.reach(project))
    mirror.repository(project)
    for each in command.paths:
        mirror.bring(each)
    path = [each for each in os.environ.get("PATH", os.defpath).split(os.pathsep) if each]
    for folder in dict.fromkeys(filter(os.path.isabs, path)):
        mirror.programs(folder)
    for program in (PYTHON, os.path.join(sys.base_prefix, "bin/python")):
        mirror.lend_program(view.reach(program))
    view.lend(view.reach(str(settings_folder() / "cli-plugins")))
    held = [value for value in os.environ.values() if value.startswith("/")]
    for each in (*command.mentioned, *held):
        if not any(is_under(each, kernels) for kernels in KERNEL_FOLDERS):
            mirror.name(each, tell=each in command.mentioned)
    tops = [f"/{name}" for name in os.listdir("/") if not os.path.islink(f"/{name}")]
    near = [home, f"{home}/.config", f"{home}/.local/share", posixpath.dirname(project)]
    for folder in ("/", *near, *(each for each in tops if each not in _NOT_LISTED)):
        mirror.names(folder)
    developer.mirror_sockets(view, str(view.top.parents[1]))
    environ = developer.environment(view, os.environ, str(Path.home()), project)
    # With no root of its own, it finds the copy of its program only if PATH names that.
    copies = [real for each in path if mirror.has(real := os.path.realpath(each))]
    first = [] if view.confined else [view.spelled(each) for each in copies]
    environ["PATH"] = os.pathsep.join(install_shims(view, [*first, *path], offered))
    shims = developer.bound(view.at(OURS) / SOCKET)
    return Machine(
        view, project, environ, path, command.paths, mirror.left_out, shims, engine, ssh_agent
    )
