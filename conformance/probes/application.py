"""Starts the launch's real command, and reads the application's own processes."""

import time
from collections.abc import Collection
from concurrent.futures import Future

from conformance.base.timeouts import timeout
from conformance.model.readings import Application, Process
from conformance.sandbox.backend import CommandEnded, Prepared, Purpose
from conformance.sandbox.proc import SCRIPT, parse_process
from conformance.sandbox.shell import Shell

_SEPARATOR = "\nnext process\n"
_READ_ALL = f"""{SCRIPT}
for path in /proc/[0-9]*; do
    describe_process "${{path#/proc/}}" 2>/dev/null
    printf '{_SEPARATOR}'
done
"""
#: While one of these has a child, it only waits for it, and the child is the application.
_SUPERVISORS = {
    *("docker-init", "podman-init", "catatonit", "tini", "tini-static", "dumb-init", "init"),
    *("su", "runuser", "sudo", "s6-svscan", "s6-supervise"),
}
#: These do the same, but may have another step to run afterwards.
_SHELLS = ("sh", "dash", "ash", "bash")
_STEADY_READINGS = 4


def read_application(
    prepared: Prepared, starts_as_root: bool, main: Future[Process], left: Future[set[str]] | None
) -> Application | None:
    """Reads the processes of the launch's own command. None where it has none to compare.

    `main` is the routes' shell, which has been through the same entrypoint once it is there.
    `left` names what that entrypoint left running there, where it sets a network up.
    """
    if Purpose.OWN_COMMAND not in prepared.purposes:
        return None
    try:
        with prepared.start(Purpose.OWN_COMMAND) as sandbox:
            shell = sandbox.shell
            family = _settled(shell, main, left) if starts_as_root or left else _read(shell)
    except CommandEnded:
        family = ()
    return Application(_without_waiters(family), starts_as_root)


def daemons_beside(shell: Shell, main: Process) -> set[str]:
    """Names the programs that an entrypoint left running as another user than the shell's."""
    family = {each.pid: each for each in _read(shell)}
    above, pid = {main.name}, main.parent
    while ancestor := family.pop(pid, None):
        above, pid = above | {ancestor.name}, ancestor.parent
    return {each.name for each in family.values() if each.uids != main.uids} - above


def _settled(
    shell: Shell, main: Future[Process], left: Future[set[str]] | None
) -> tuple[Process, ...]:
    """An entrypoint works as root for a while, and only then drops it, or fails to."""
    stays_root = 0 in main.result().uids
    daemons = left.result() if left else set()
    processes = _read(shell, daemons)
    deadline, steady = time.monotonic() + timeout(5), 0
    while time.monotonic() < deadline:
        time.sleep(0.1)
        earlier, processes = processes, _read(shell, daemons)
        steady = steady + 1 if processes == earlier else 0
        dropped = not any(0 in each.uids for each in _without_waiters(processes, scripts=False))
        if steady >= _STEADY_READINGS and (dropped or stays_root):
            break
    return processes


def _without_waiters(family: tuple[Process, ...], *, scripts: bool = True) -> tuple[Process, ...]:
    def waits(name: str) -> bool:
        return name in _SUPERVISORS or (scripts and (name in _SHELLS or name.endswith(".sh")))

    parents = {each.parent for each in family}
    return tuple(each for each in family if not (each.pid in parents and waits(each.name)))


def _read(shell: Shell, without: Collection[str] = ()) -> tuple[Process, ...]:
    every = list(filter(None, map(parse_process, shell.run(_READ_ALL).text.split(_SEPARATOR))))
    family = [each for each in every if each.pid == 1]
    for member in family:
        family += [each for each in every if each.parent == member.pid and each.name not in without]
    return tuple(family)
