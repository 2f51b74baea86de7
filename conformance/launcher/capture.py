"""Runs a launcher against the recording engine, and gives the launch that it asked for."""

import os
import shlex
import shutil
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.base.errors import Blocked
from conformance.base.timeouts import VARIABLE
from conformance.launch.secrecy import hidden, hidden_words
from conformance.launcher import doubts
from conformance.launcher.api.server import could_widen, serving
from conformance.launcher.assembling import assemble
from conformance.launcher.choosing import (
    agents_container,
    agents_session,
    has_it_all,
    is_interactive,
    is_nested,
)
from conformance.launcher.command import Command
from conformance.launcher.engine import RecordingEngine
from conformance.launcher.listening import listening
from conformance.launcher.machine import Machine, make_machine
from conformance.launcher.reading import Reader
from conformance.launcher.state import Container, State
from conformance.launcher.terminal import Ending, run_on_terminal
from conformance.launcher.view import View
from conformance.model.launch import Launch, with_difference
from conformance.model.policy import LauncherSettings, Policy
from conformance.model.promises import Promise
from conformance.sandbox.scratch import Scratch

_LAST_LINES = 8
_ANSWER_IT = 'answer it in the policy: [launcher] input = "y\\n"'
_SET_IT_UP = (
    'if it needs a first call, add it to the policy: [launcher] before = [["setup"]]. '
    "List its settings in your home folder under `copy`. It is given no network"
)


class NoLaunch(Blocked):
    """The launcher ended by itself, and had not launched."""


@dataclass(frozen=True)
class Capture:
    """A launcher to capture, and how."""

    command: Command
    project: Path
    policy: Policy
    #: The agent's container or service, where the user names it.
    service: str | None
    #: Why bubblewrap cannot be used, if it cannot.
    unconfined: str
    scratch: Scratch

    def launch(self, offered: Collection[str], *, has_every_image: bool) -> Launch:
        """Runs it on a new machine that has the `offered` engines. Raises Blocked."""
        folder, project = self.scratch.folder(), os.path.realpath(self.project)
        view, state = View(folder / "root", not self.unconfined), State(has_every_image)
        for each in (view.top, folder / "store"):
            each.mkdir()
        with closing(make_machine(view, self.command, project, self.policy, offered)) as machine:
            ending = self._run(machine, state, Reader(view, folder / "store"))
        # A launch may mount the temporary folder, where these decoys would pass for its own.
        shutil.rmtree(view.top, ignore_errors=True)
        ending = replace(ending, output=view.as_real(ending.output))
        agent = _launched(state, ending, project, self.service)
        launch = assemble(agent, state, self.project)
        said = [*doubts.doubts(agent, launch, state, ending)]
        said += [doubts.left_out(machine.left_out)] if machine.left_out else []
        said += [doubts.unconfined(self.unconfined)] if self.unconfined else []
        # Unless it is required, that promise's failure would be accepted anyway.
        if self.policy.enforces(Promise.NO_HOST_EXECUTED_FILES):
            launch = replace(launch, files=tuple(filter(os.path.isfile, self.command.paths)))
        typed = shlex.join(hidden_words(self.command.words))
        launch = with_difference(launch, f"{agent.title} was captured from the launcher: {typed}")
        if session := agents_session(agent):
            entered = doubts.brief(session.command)
            launch = with_difference(launch, f"it is entered as its `exec` of {entered} enters it")
        return replace(launch, not_measured=tuple(map(hidden, said)))

    def _run(self, machine: Machine, state: State, reader: Reader) -> Ending:
        settings = self.policy.launcher or LauncherSettings()
        engine = RecordingEngine(state, reader, machine.in_view)
        with (
            listening(machine.shims, engine.from_shim, machine.ssh_agent),
            serving(machine.engine, engine.answer, reader.store) as unspelled,
        ):
            failed = ""
            for words in (*map(self.command.with_arguments, settings.before), self.command.words):
                state.begin()
                ending = run_on_terminal(
                    machine.starting(words),
                    machine.environ,
                    settings.input,
                    lambda: (engine.last_call, state.last_session),
                )
                # A first-time call that failed is often why the next one does.
                ending = replace(ending, output=failed + ending.output)
                failed = ending.output * bool(ending.status)
                if ending.asks:
                    break
        if engine.obstacle:
            raise engine.obstacle
        state.unread += filter(could_widen, unspelled)
        state.refused += ["a request to the API"] * bool(unspelled)
        return ending


def _launched(state: State, ending: Ending, project: str, named: str | None) -> Container:
    """Gives the agent's container. Raises Blocked if it may be only one that comes before that."""
    output = _last_output(ending.output)
    if ending.asks:
        raise Blocked(f"the launcher waits for an answer; {output}", _ANSWER_IT)
    if state.unread:
        reason = f"what the launcher asked for cannot be read: {hidden(state.unread[-1])}"
        raise Blocked(f"{reason}; {output}", "check that the launcher works; " + _SET_IT_UP)
    agent = agents_container(state, project, named)
    if agent is None or not (named or _was_the_launch(agent, state, ending, project)):
        what = f"started only {agent.title} ({agent.launch.image})" if agent else "launched nothing"
        fixes = ["if that is the agent's container, name it with --service"] * bool(agent)
        if ending.status is None:
            fixes += [f"it has no network, and no container runs; if it is slow, set {VARIABLE}=3"]
            reason = f"the launcher {what}, and did not end in time; {output}"
            raise Blocked(reason, "; ".join(fixes))
        if "Read-only file system" in ending.output:
            fixes.append("list the folder that it writes to under `copy` in the policy")
        if not state.has_every_image:
            fixes.append("with --build no image is there, so it must build its own")
        if "bwrap" in ending.output or "bubblewrap" in ending.output:
            fixes.append("if it needs no engine, pass --wrapper in place of --launcher")
        reason = f"the launcher {what}, and ended with status {ending.status}; {output}"
        raise NoLaunch(reason, "; ".join([*fixes, _SET_IT_UP]))
    if is_nested(agent):
        raise Blocked(
            f"the launch is nested: the agent's container starts inside {agent.title}; {output}",
            "gate the inner line on an engine of this machine: conformance run -- docker run ...",
        )
    return agent


def _was_the_launch(agent: Container, state: State, ending: Ending, project: str) -> bool:
    """A launcher may fail after the agent's session. One that complains may have failed before."""
    is_silent = ending.spoke < state.last_use
    if ending.status == 0:
        return True
    if is_interactive(agent):
        # Set-up steps are often given the terminal too.
        return is_silent or sum(map(is_interactive, state.containers)) == 1
    is_over = ending.status is not None and not agent.running
    return is_over and has_it_all(agent, project) and is_silent


def _last_output(output: str) -> str:
    lines = [line.rpartition("\r")[2].strip() for line in hidden(output).split("\n")]
    telling = [line[:300] for line in lines if any(map(str.isalnum, line))][-_LAST_LINES:]
    return f"its last output: {' | '.join(telling)}" if telling else "it printed nothing"
