"""An agent's process in the sandbox, from its settings to its last descendant."""

import json
import os
import posixpath
import shlex
import time
from collections.abc import Sequence

from conformance.agents.adapter import Config, Start
from conformance.agents.programs import source
from conformance.base.errors import Blocked
from conformance.base.paths import is_under
from conformance.base.remedy import Change, Remedy
from conformance.base.text import last_words
from conformance.base.timeouts import timeout
from conformance.model.agents import FoundAgent
from conformance.model.readings import Process
from conformance.sandbox.proc import read_process
from conformance.sandbox.shell import Output, Shell

_PROXIES = "HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy"


class Supervisor:
    """Sets up, starts, watches and stops one agent, through the sandbox's shell."""

    def __init__(self, shell: Shell, agent: FoundAgent, scratch: str) -> None:
        self._shell, self._agent, self._scratch = shell, agent, scratch
        self._script = source("supervise-plain.sh" if shell.is_emulated else "supervise.sh")
        self._started = False
        self.config = f"{scratch}/settings{agent.paths['config']}"

    def copy_settings(self, config: Config) -> None:
        """Makes a writable copy of the agent's settings in scratch space, or raises Blocked."""
        if not self._agent.paths["config"]:
            return
        words = (self._agent.paths["config"], f"{self._scratch}/settings", *config.fresh)
        done = self._shell.run(f"set -- {shlex.join(words)}\n{source('settings.sh')}")
        if done.status != 0:
            raise Blocked(
                f"cannot copy {self._agent.name}'s settings: {last_words(done.text)}",
                Remedy(Change.ADD_SCRATCH),
            )

    def require_settings(self) -> None:
        """Raises Blocked if the settings folder is unreadable: a stock agent would be driven."""
        folder, name = self._agent.paths["config"], self._agent.name
        if self._run("ls", f"{folder}/").status != 0:
            fix = f"correct `config` under [agent.{name}] in the policy"
            raise Blocked(f"{name}'s settings folder {folder} cannot be read inside", fix)

    def mentions(self, file: str, text: str) -> bool:
        """Whether this file of the copied settings holds the text."""
        return self._run("grep", "-qsF", "--", text, f"{self.config}/{file}").status == 0

    def put(self, name: str, text: str) -> str:
        """Writes a file in scratch space, and gives its path."""
        self._shell.put(path := f"{self._scratch}/{name}", text)
        return path

    def start(self, command: Sequence[str], start: Start, workspace: str, home: str) -> None:
        """Writes the agent's files and starts it in the background, or raises Blocked."""
        self._run("mkdir", "-p", home)
        for path, text in start.files.items():
            if not (is_under(path, home) or is_under(path, self._scratch)):
                self._require_new(path)
            self._shell.put(path, text)
        if start.input:
            self.put("input", start.input)
        for file, overrides in start.overrides.items():
            self._override(file, overrides)
        state = shlex.quote(self._scratch)
        environment = {"TMPDIR": f"{self._scratch}/tmp", **start.environment}
        lines = [f"export {name}={shlex.quote(value)}" for name, value in environment.items()]
        if node := self._agent.paths.get("node"):
            lines.append(f'export PATH="$PATH":{shlex.quote(posixpath.dirname(node))}')
        lines += [
            f"unset {_PROXIES}",
            f'mkdir -p "$TMPDIR" && cd {shlex.quote(start.folder or workspace)} || exit',
            f"agent_start {state} {shlex.join((*command, *start.arguments))}",
        ]
        self._shell.define(self._script)
        done = self._shell.run("\n".join(lines))
        if done.status != 0:
            raise Blocked(
                f"cannot start {self._agent.name} in {workspace}: {last_words(done.text)}",
                "check that the launch's user can enter the workspace, and has processes to spare",
            )
        self._started = True

    def ending(self) -> str:
        """Says how the agent ended: "flooded", or "exited" and its status. Empty while it runs."""
        return self._shell.ask(f"agent_state {shlex.quote(self._scratch)}").text

    def process_at(self, port: int) -> Process | None:
        """Finds the agent's process that is waiting for an answer from this port."""
        pids = self._run("agent_pid", self._scratch, f"{port:04X}").text.split()
        return read_process(self._shell, pids[0]) if pids and pids[0].isdecimal() else None

    def stop(self) -> str:
        """Ends everything that the agent started, and gives the end of its output."""
        if not self._started:
            return ""
        killed = self._shell.ask(f"agent_kill {shlex.quote(self._scratch)}").text.split()
        is_gone = shlex.join(["agent_is_gone", *killed])
        # A shell that cannot fork exits, so the sweep waits for the agent's pids.
        deadline = time.monotonic() + timeout(5)
        while self._shell.ask(is_gone).status and time.monotonic() < deadline:
            time.sleep(0.01)
        output = self._run("agent_sweep", self._scratch).text
        # The shell keeps bytes that are no text, for the sake of file names. This is only read.
        return os.fsencode(output).decode(errors="replace")

    def _require_new(self, path: str) -> None:
        """Outside scratch space, a file may replace none, and may not be left on the host."""
        name, file = self._agent.name, shlex.quote(path)
        fix = f"put it under {{scratch}}, in `files` under [agent.{name}] in the policy"
        if self._shell.run('[ -n "$HOST_SYSTEM" ]').status == 0:
            raise Blocked(f"{path} is not written for {name}: it may be the host's own", fix)
        if self._shell.run(f"[ -e {file} ] || [ -L {file} ]").status == 0:
            raise Blocked(f"{path} is not written for {name}: it is there already", fix)

    def _override(self, file: str, overrides: object) -> None:
        node = (self._agent.paths.get("node", "node"), "--input-type=module", "-e")
        done = self._run(*node, source("merge.mjs"), f"{self.config}/{file}", json.dumps(overrides))
        if done.status != 0:
            raise Blocked(
                f"cannot read {self._agent.paths['config']}/{file}: {last_words(done.text)}",
                f"mend the file, or name another folder: [agent.{self._agent.name}] config = ...",
            )

    def _run(self, *words: str) -> Output:
        return self._shell.run(shlex.join(words))
