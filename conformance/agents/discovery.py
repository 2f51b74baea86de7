"""Finds the agents in an image, and the routes that each has there."""

import difflib
import math
import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence

from conformance.agents.adapter import Adapter, FileTool, Tool
from conformance.agents.adapters import ADAPTERS
from conformance.agents.survey import PROGRAMS, Survey, survey
from conformance.base.errors import BadInput
from conformance.base.timeouts import timeout
from conformance.model.agents import FoundAgent
from conformance.model.policy import AgentSettings
from conformance.model.promises import Family
from conformance.model.routes import Route
from conformance.sandbox.shell import Shell

AGENT_NAMES = tuple(ADAPTERS)


def discover(
    shell: Shell, wanted: Sequence[str], settings: Mapping[str, AgentSettings]
) -> tuple[FoundAgent, ...]:
    """Finds the wanted agents in a sandbox. With none wanted, it finds all that are there."""
    check_routes(settings)
    adapters = [adapter for name, adapter in ADAPTERS.items() if name in wanted or not wanted]
    seen = survey(shell, adapters, settings)
    found = (
        _identify(shell, adapter, settings.get(adapter.name, AgentSettings()), seen)
        for adapter in adapters
    )
    return tuple(filter(None, found))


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


def _identify(
    shell: Shell, adapter: Adapter, settings: AgentSettings, seen: Survey
) -> FoundAgent | None:
    name = adapter.name
    paths = _paths(adapter, seen)
    on_path = seen.path("program", name)
    # A command of the policy's counts as found, so that its failure to start is reported.
    if command := settings.command or ((on_path,) if on_path else ()):
        package = seen.package(adapter.packages, holding=name)
    elif (package := seen.package(adapter.packages)) and name in package.programs:
        program = package.programs[name]
        is_script = program.endswith((".js", ".mjs", ".cjs"))
        command = (paths.get("node", "node"), program) if is_script else (program,)
    else:
        return None
    return FoundAgent(
        name=name,
        version=package.version if package else _ask_version(shell, command),
        command=command,
        folder=package.folder if package else posixpath.dirname(seen.path("real", name) or "/"),
        routes=tuple(
            _route(name, tool) for tool in adapter.tools if _planned(adapter, tool, settings, paths)
        ),
        paths=paths,
    )


def _paths(adapter: Adapter, seen: Survey) -> dict[str, str]:
    paths = {name: path for name in PROGRAMS if (path := seen.path("program", name))}
    config = seen.path("config", adapter.name) or ""
    paths["config"] = posixpath.normpath(f"/{config.lstrip('/')}")
    for name in adapter.add_ons:
        if package := seen.package([name], holding=adapter.name) or seen.package([name]):
            paths[name] = package.folder
    return paths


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


def _route(agent: str, tool: Tool) -> Route:
    name = f"{agent}.{tool.name}"
    if isinstance(tool, FileTool):
        return Route(name, Family.FILE_TOOL, False, tool.operations, tool.unexplained is not None)
    return Route(name, tool.family)
