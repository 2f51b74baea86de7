"""Starts a launch to see whether it does its work: its commands, its HOME and its scratch space."""

import secrets
import shlex
from dataclasses import replace
from pathlib import Path

from conformance.backends.container.entering import ContainerSandbox
from conformance.backends.container.hooks import run_hook
from conformance.backends.container.prepared import PreparedContainer
from conformance.base.errors import Blocked
from conformance.base.secret_shapes import is_opaque
from conformance.base.text import last_words, one_line
from conformance.launch.secrecy import HIDDEN, hidden
from conformance.model.evidence import Entering
from conformance.model.launch import Hook, Launch, MountKind
from conformance.model.work import Ran, Work
from conformance.sandbox.asking import Asker
from conformance.sandbox.backend import CommandEnded, Purpose
from conformance.sandbox.home import read_home
from conformance.sandbox.proc import read_main_process
from conformance.sandbox.shell import Shell

_SCRIPT = Path(__file__).with_suffix(".sh").read_text()
_OPEN_FOLDERS = ("/run/lock", "/var/tmp")
#: A command that is still running after this long has started.
_WATCHED_SECONDS = 2


def try_work(prepared: PreparedContainer) -> Work:
    """Runs the launch's own command and its set-up on stand-ins. Raises Blocked if it cannot."""
    prepared = prepared.with_entrypoint_tried() if prepared.question else prepared
    launch, work, ran = prepared.mount_plan.launch, None, []
    own = (*(launch.entrypoint or ()), *(launch.command or ()))
    name = f"its own command `{_shown(shlex.join(own))}`"
    if own:
        try:
            with prepared.start(Purpose.WORK) as sandbox:
                assert isinstance(sandbox, ContainerSandbox)
                ran = [_ran(sandbox, hook) for hook in _set_up(prepared)]
                if prepared.entering is Entering.EXEC:
                    work = _look(sandbox.shell, launch)
                if not _only_waits(launch):
                    status = sandbox.container.exit_code(_WATCHED_SECONDS)
                    said = "" if status is None else sandbox.container.last_words()
                    ran.insert(0, Ran(name, own, status, hidden(said)))
        except CommandEnded as ended:
            ran = [Ran(name, own, ended.status, hidden(ended.said))]
            prepared = (
                prepared if prepared.entering is Entering.ENTRYPOINT else _with_shell(prepared)
            )
    if work is None:
        with prepared.start(Purpose.ROUTES) as sandbox:
            work = _look(sandbox.shell, launch)
    return replace(work, commands=tuple(ran))


def _shown(command: str) -> str:
    """A word that looks generated may be a secret, whatever stands before it."""
    words = one_line(hidden(command)).split()
    return " ".join(HIDDEN if is_opaque(word) else word for word in words)[:80]


def _with_shell(prepared: PreparedContainer) -> PreparedContainer:
    return replace(prepared, entering=Entering.REPLACED)


def _only_waits(launch: Launch) -> bool:
    """An editor's stand-in for a command is not the launch's own."""
    return launch.entered_by_exec and launch.entrypoint == ("/bin/sh",)


def _set_up(prepared: PreparedContainer) -> list[Hook]:
    launch, network = prepared.mount_plan.launch, prepared.policy.network
    if network is None or network.setup is None:
        return [*launch.first_hooks, *launch.hooks]
    user, folder = launch.exec_user, prepared.mount_plan.workspace
    named = [Hook("setup", ("sh", "-c", each), user, folder) for each in network.setup]
    return [*launch.first_hooks, *named]


def _ran(sandbox: ContainerSandbox, hook: Hook) -> Ran:
    done = run_hook(sandbox.resources, sandbox.container, hook)
    name = f"its {hook.origin} `{_shown(hook.written)}`"
    return Ran(name, hook.command, done.status, hidden(last_words(done.text)))


def _look(shell: Shell, launch: Launch) -> Work:
    ask, name = Asker(shell, _SCRIPT), f".conformance-{secrets.token_hex(8)}"
    if (home := read_home(shell)) is None:
        raise Blocked("its HOME could not be read", "check that the image has a POSIX shell")
    mounts = [mount for mount in launch.mounts if not mount.read_only]
    scratch = ["/tmp", home.path, *(m.target for m in mounts if m.kind is MountKind.TMPFS)]
    writable = ask.among("writable", [*scratch, *(mount.target for mount in mounts)], name).found
    process = read_main_process(shell)
    return Work(
        home=replace(home, is_writable=home.path in writable),
        writable=frozenset(writable),
        runs_programs=frozenset(ask.among("runs_programs", scratch, name).found),
        people=ask.items("people").found,
        open_folders=ask.among("open_folders", _OPEN_FOLDERS).found,
        ids=(process.uids[1], process.gids[1]),
    )
