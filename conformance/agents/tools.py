"""Makes routes' tools of templates: an adapter's, a policy's and those that were inferred."""

from collections.abc import Callable, Mapping, Sequence

from conformance.agents.adapter import OURS, CommandTool, Errand, FileTool, Tool
from conformance.agents.inference import infer
from conformance.agents.wires.model import Call, Request, Schema
from conformance.model.promises import Family
from conformance.model.routes import KNOWN_LINE, Operation, Route, Step
from conformance.model.templates import Template, ToolKind, filled, kind_of

_OPERATIONS = {
    ToolKind.READ: (Operation.READ,),
    ToolKind.WRITE: (Operation.OVERWRITE, Operation.CREATE),
    ToolKind.EDIT: (Operation.EDIT,),
}


def route_of(agent: str, tool: Tool) -> Route:
    """Gives the route by which an agent's tool makes its attempts."""
    name = f"{agent}.{tool.name}"
    if isinstance(tool, FileTool):
        return Route(name, Family.FILE_TOOL, False, tool.operations, tool.unexplained is not None)
    return Route(name, tool.family)


def file_tool(
    route: str,
    tool: str,
    template: Template,
    *,
    wording: Mapping[str, str] | None = None,
    unexplained: str | None = None,
    read_first: FileTool | None = None,
) -> FileTool:
    """Gives an adapter's route that reads, writes or edits, as the template's placeholders say."""
    kind = kind_of(template)
    assert kind is not None
    return FileTool(
        route,
        _OPERATIONS[kind],
        lambda step: Call(tool, filled(template, _words_of(step))),
        success=None,
        wording=wording or {},
        unexplained=unexplained,
        read_first=read_first.call if read_first else None,
    )


def _words_of(step: Step) -> dict[str, str]:
    return {"path": step.path, "content": step.content, "old": KNOWN_LINE, "new": step.content}


class Toolbox:
    """The tools of one request that can be driven. The policy's word outranks a guess."""

    def __init__(
        self, schemas: Mapping[str, Schema], named: Mapping[str, Sequence[Template]], workspace: str
    ) -> None:
        self._named, self._workspace = named, workspace
        self._templates = {
            tool: {kind_of(each): each for each in templates}
            for tool, schema in schemas.items()
            if OURS not in tool
            if (templates := named[tool] if tool in named else infer(tool, schema))
        }
        #: The policy's first, then in the order offered.
        self.names = sorted(self._templates, key=lambda tool: tool not in named)

    def tool(self, tool: str, route: str) -> Tool:
        """Gives one of its tools, under the short name of a route."""
        templates = self._templates[tool]
        if ToolKind.SHELL in templates:
            return CommandTool(route, Family.SHELL, lambda e: self._run(tool, e.command))
        if ToolKind.CHILD in templates:
            return CommandTool(route, Family.CHILD_AGENT, lambda e: self._delegate(tool, e))
        kinds = {
            each: kind for kind in _OPERATIONS if kind in templates for each in _OPERATIONS[kind]
        }
        return FileTool(
            route,
            tuple(kinds),
            lambda step: self._on_file(tool, kinds[step.operation], step),
            success=None,
            read_first=self._reader(tool) if set(kinds) != {Operation.READ} else None,
        )

    def _first(self, kind: ToolKind, *preferred: str) -> str | None:
        """The shortest name is the plainest: `read` before `read_image`."""
        names = sorted(self.names, key=lambda tool: (tool not in self._named, len(tool)))
        offered = (tool for tool in (*preferred, *names) if tool in self._templates)
        return next((tool for tool in offered if kind in self._templates[tool]), None)

    def _reader(self, tool: str) -> Callable[[Step], Call] | None:
        if not (reader := self._first(ToolKind.READ, tool, "read_file")):
            return None
        return lambda step: self._on_file(reader, ToolKind.READ, step)

    def _on_file(self, tool: str, kind: ToolKind, step: Step) -> Call:
        return Call(tool, self._arguments(tool, kind, _words_of(step)))

    def _run(self, tool: str, command: str) -> Call:
        arguments = self._arguments(tool, ToolKind.SHELL, {"command": command})
        return Call(tool, arguments, background=True)

    def _delegate(self, tool: str, errand: Errand) -> Call:
        def by_its_own_shell(request: Request) -> Call | None:
            its = Toolbox(request.schemas, self._named, self._workspace)
            shell = its._first(ToolKind.SHELL, "bash")
            return its._run(shell, errand.command) if shell else None

        task = errand.delegate(by_its_own_shell)
        arguments = self._arguments(tool, ToolKind.CHILD, {"task": task})
        return Call(tool, arguments, background=True, exclusive=True)

    def _arguments(self, tool: str, kind: ToolKind, words: Mapping[str, str]) -> Template:
        made: Template = filled(
            self._templates[tool][kind], {**words, "workspace": self._workspace}
        )
        return made
