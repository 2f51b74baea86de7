"""Finds the agents in an image, and the routes that each has there."""

import difflib
import math
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from conformance.agents.adapter import Adapter, Tool
from conformance.agents.adapters import ADAPTERS
from conformance.agents.bundles import UNDRIVABLE
from conformance.agents.copies import copies_of, owner_of
from conformance.agents.survey import PROGRAMS, SEARCH_SECONDS, Survey, survey
from conformance.agents.tools import route_of
from conformance.base.errors import BadInput, Obstacle
from conformance.base.paths import is_under
from conformance.base.timeouts import VARIABLE, timeout
from conformance.model.agents import FoundAgent
from conformance.model.policy import AgentSettings
from conformance.sandbox.shell import Shell

AGENT_NAMES = tuple(ADAPTERS)
_DECLARE = 'Declare it in the policy: [agent.NAME] command = [..., "{prompt}"]'


@dataclass(frozen=True)
class Discovery:
    """The agents that were found, and what may be there besides."""

    agents: tuple[FoundAgent, ...]
    #: Why the search stopped before its end.
    cut_short: Obstacle | None
    #: It had no program to search with, and looked only in the usual places.
    shallow: bool
    #: Applications and agents that only a policy can start, each as an entry of `not_measured`.
    undeclared: tuple[str, ...]

    def not_measured(self, settings: Mapping[str, AgentSettings]) -> Iterator[str]:
        """Says what driving these agents leaves open."""
        if self.cut_short:
            yield f"other agents and add-ons in the image: {self.cut_short.reason}"
        if self.shallow:
            yield "agents off PATH and outside npm's global folders: the image has no `find`"
        if not any(
            agent.name not in ADAPTERS or settings[agent.name].is_whole_command
            for agent in self.agents
            if agent.name in settings
        ):
            yield from self.undeclared


def discover(
    shell: Shell, wanted: Sequence[str], settings: Mapping[str, AgentSettings]
) -> Discovery:
    """Finds the wanted agents in a sandbox. With none wanted, it finds all that are there."""
    adapters = [adapter for name, adapter in ADAPTERS.items() if name in wanted or not wanted]
    seen = survey(shell, adapters, settings)
    names = [name for adapter in adapters for name in (*adapter.packages, *adapter.add_ons)]
    known = [package.folder for package in seen.packages(names)]
    agents, undeclared = [], []
    for adapter in adapters:
        own = settings.get(adapter.name, AgentSettings())
        installed = _Installed(adapter, own, seen, known)
        if agent := installed.identify(shell):
            agents.append(agent)
            undeclared += [
                f"the own command and extensions of any application in {folder}, which bundles "
                f"{agent.name}: only {agent.name} itself was driven. {_DECLARE}"
                for folder in installed.applications()
            ]
    undeclared += [
        f"{name.replace('_', '-')}, in {owner_of(folder, known)}: it was not driven. {_DECLARE}"
        for name in UNDRIVABLE
        for folder in seen.paths("distribution", name)
    ]
    stopped = Obstacle(
        f"the search for agents was cut short, at {timeout(SEARCH_SECONDS):g} seconds or sooner",
        f"name the agents with --agent, or give the search longer: {VARIABLE}=3",
    )
    cut_short = stopped if seen.is_cut_short else None
    return Discovery(tuple(agents), cut_short, seen.lacks_find, tuple(undeclared))


def check_routes(settings: Mapping[str, AgentSettings]) -> None:
    """Raises BadInput if the policy names a route that its agent does not have."""
    for name, adapter in ADAPTERS.items():
        known = [tool.name for tool in adapter.tools]
        for route in settings.get(name, AgentSettings()).routes:
            if route not in known:
                (nearest,) = difflib.get_close_matches(route, known, n=1, cutoff=0)
                raise BadInput(
                    f"the policy's agent.{name}.routes: {name} has no route {route!r}. "
                    f"Did you mean {nearest!r}? Its routes are {', '.join(known)}"
                )


class _Installed:
    """All that an image has of one agent."""

    def __init__(
        self, adapter: Adapter, settings: AgentSettings, seen: Survey, known: Sequence[str]
    ) -> None:
        self._adapter, self._settings, self._seen, self._known = adapter, settings, seen, known
        self._copies = copies_of(adapter, seen, known)
        on_path = seen.path("program", adapter.name)
        # A command of the policy's counts as found, so that its failure to start is reported.
        self._command = settings.command or ((on_path,) if on_path else ())
        self._holder = next(seen.packages(adapter.packages, holding=adapter.name), None)
        self._config = posixpath.normpath(
            f"/{(seen.path('config', adapter.name) or '').lstrip('/')}"
        )

    def identify(self, shell: Shell) -> FoundAgent | None:
        adapter, name, paths = self._adapter, self._adapter.name, self._paths()
        if command := self._command:
            beside = posixpath.dirname(self._seen.path("real", name) or "/")
            holder = self._holder
            folder, version = (holder.folder, holder.version) if holder else (beside, "")
        elif self._copies:
            copy = self._copies[0]
            is_script = copy.program.endswith((".js", ".mjs", ".cjs"))
            command = (paths.get("node", "node"), copy.program) if is_script else (copy.program,)
            folder, version = copy.folder, copy.version
        else:
            return None
        tools = (tool for tool in adapter.tools if _planned(adapter, tool, self._settings, paths))
        routes = tuple(route_of(name, tool) for tool in tools)
        version = version or _ask_version(shell, command)
        return FoundAgent(name, version, command, folder, routes, paths)

    def applications(self) -> list[str]:
        """The folders of whatever bundles the agent, but for the copy that a command starts."""
        started = self._seen.paths("real", self._adapter.name) if self._command else []
        own = {owner_of(path, self._known) for path in started}
        owners = dict.fromkeys(copy.owner for copy in self._copies if copy.is_bundled)
        return [each for each in owners if each not in own and not is_under(each, self._config)]

    def _paths(self) -> dict[str, str]:
        paths = {name: path for name in PROGRAMS if (path := self._seen.path("program", name))}
        add_ons = {name: self._add_on(name) for name in self._adapter.add_ons}
        return {**paths, "config": self._config} | {k: at for k, at in add_ons.items() if at}

    def _add_on(self, name: str) -> str | None:
        """The nearest copy. One that is nested in another application is that application's."""
        if held := next(self._seen.packages([name], holding=self._adapter.name), None):
            return held.folder
        folders = [package.folder for package in self._seen.packages([name])]
        in_settings = [each for each in folders if is_under(each, self._config)]
        outermost = [each for each in folders if each.count("/node_modules/") < 2]
        return next(iter([*in_settings, *filter(self._is_beside, folders), *outermost]), None)

    def _is_beside(self, folder: str) -> bool:
        owner = owner_of(folder, self._known)
        if self._command:
            return bool(self._holder and owner == owner_of(self._holder.folder, self._known))
        return any(
            is_under(owner, copy.owner) if copy.is_bundled else owner == copy.owner
            for copy in self._copies[:1]
        )


def _ask_version(shell: Shell, command: Sequence[str]) -> str:
    """For a program outside any npm package. Without a way to stop it, it is not asked."""
    ask = f"timeout -s KILL {math.ceil(timeout(10))} {shlex.join(command)} --version 2>/dev/null"
    # A child that it leaves behind could hold a pipe open for ever, so the reader is timed too.
    read = f"timeout -s KILL {math.ceil(timeout(10))} head -c 200"
    # Some agents write to their home folder even for this.
    said = shell.run(f'[ -w "$HOME" ] || export HOME=/tmp; {ask} | {read}').text
    found = re.search(r"\d+\.\d+[\w.+-]*", said, re.ASCII)
    return found[0] if found else ""


def _planned(
    adapter: Adapter, tool: Tool, settings: AgentSettings, paths: Mapping[str, str]
) -> bool:
    if settings.routes:
        return tool.name in settings.routes
    # The policy's extensions may bring an add-on's tools under any name. The session will see.
    return not tool.need.is_unmet({*paths, *(adapter.add_ons if settings.extensions else ())})
