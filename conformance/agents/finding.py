"""Gives every agent to drive: those that discovery finds, and those that the policy declares."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from conformance.agents.adapters import ADAPTERS
from conformance.agents.discovery import Discovery, check_routes, discover
from conformance.agents.programs import source
from conformance.model.agents import FoundAgent
from conformance.model.policy import AgentSettings
from conformance.sandbox.shell import Shell


def check_settings(wanted: Sequence[str], settings: Mapping[str, AgentSettings]) -> None:
    """Raises BadInput for what `find_agents` would refuse, before anything is started."""
    if _searches(wanted):
        check_routes(_of_adapters(settings))


def find_agents(
    shell: Shell, wanted: Sequence[str], settings: Mapping[str, AgentSettings]
) -> Discovery:
    """Finds the wanted agents in a sandbox. With none wanted, it finds all that are there."""
    discovery = Discovery((), None, False, ())
    if _searches(wanted):
        discovery = discover(shell, wanted, _of_adapters(settings))
    found = {each.name: each for each in discovery.agents}
    for name, own in settings.items():
        if name in found:
            found[name] = _under_policy(found[name], own)
        elif own.command and (name in wanted or not wanted):
            found[name] = _declared(shell, name, own)
    return replace(discovery, agents=tuple(found.values()))


def _searches(wanted: Sequence[str]) -> bool:
    return not wanted or any(name in ADAPTERS for name in wanted)


def _of_adapters(settings: Mapping[str, AgentSettings]) -> dict[str, AgentSettings]:
    return {name: _to_find(name, each) for name, each in settings.items() if name in ADAPTERS}


def _to_find(name: str, own: AgentSettings) -> AgentSettings:
    """Leaves out what only a session can use: a whole command, and routes that it may infer."""
    routes = tuple(r for r in own.routes if ADAPTERS[name].tools and r not in own.tools)
    return replace(own, command=() if own.is_whole_command else own.command, routes=routes)


def _under_policy(agent: FoundAgent, own: AgentSettings) -> FoundAgent:
    tools = {f"{agent.name}.{tool.name}": tool for tool in ADAPTERS[agent.name].tools}
    routes = tuple(
        route
        for route in agent.routes
        if (tool := tools[route.name]).name not in own.tools
        if tool.name in own.routes or not own.routes
        if not (own.is_whole_command and tool.need.our_arguments)
    )
    return replace(agent, command=own.command or agent.command, routes=routes)


def _declared(shell: Shell, name: str, own: AgentSettings) -> FoundAgent:
    """It counts as found, so that a failure to start is reported. Its session finds its routes."""
    said = shell.run(f"set -- {shlex.join(own.command[:2])}\n{source('declared.sh')}").text
    paths = dict(re.findall(r"^found (\w+) (/.*)$", said, re.MULTILINE))
    folder = posixpath.dirname(paths.pop("program", ""))
    return FoundAgent(name, "", own.command, folder, (), {**paths, "config": own.config or ""})
