"""Runs what sets a launch's rules up: the policy's `setup`, or else the launch's own hooks."""

import shlex
from collections.abc import Iterator

from conformance.base.text import last_words, one_line
from conformance.launch.secrecy import hidden
from conformance.model.egress import set_up_failed
from conformance.model.launch import Launch
from conformance.model.layout import Place
from conformance.model.network import NetworkSettings
from conformance.sandbox.shell import Output, Shell
from conformance.sandbox.wiring import SET_UP_SECONDS, Wiring
from conformance.stand_ins import watch


def run_set_up(
    settings: NetworkSettings, launch: Launch, wiring: Wiring, shell: Shell, log: Place, start: str
) -> tuple[str, ...]:
    """Runs each command in turn, and gives them as words to show. Raises Blocked if one fails."""
    shown = []
    for command, done in _runs(settings, launch, wiring, shell, log, start):
        shown.append(one_line(hidden(command))[:200])
        if done.status != 0:
            said = f"`{shown[-1]}` ended with status {done.status}: {last_words(done.text)}"
            raise set_up_failed(said, wiring.internet.asked_so_far(), wiring.hint)
    return tuple(shown)


def _runs(
    settings: NetworkSettings, launch: Launch, wiring: Wiring, shell: Shell, log: Place, start: str
) -> Iterator[tuple[str, Output]]:
    for command in settings.setup or ():
        # A daemon that it leaves behind must not print among the shell's answers.
        script = f"umask 022; cd {shlex.quote(start)}; sh -c {shlex.quote(command)}"
        done = shell.run(f"({script}) >{shlex.quote(log.inside)} 2>&1", SET_UP_SECONDS)
        yield command, Output(done.status, done.text + watch.read(log.host))
    if settings.setup is None and wiring.run_hook:
        for hook in launch.hooks:
            yield hook.written, wiring.run_hook(hook)
