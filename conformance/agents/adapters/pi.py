"""Pi, with pi-processes and pi-subagents."""

import json
import shlex

from conformance.agents.adapter import (
    KEY,
    OURS,
    Adapter,
    CommandTool,
    Config,
    Errand,
    FileTool,
    Need,
    Start,
    StartContext,
)
from conformance.agents.programs import source
from conformance.agents.wires.model import Call
from conformance.base.paths import is_under
from conformance.base.timeouts import timeout
from conformance.model.promises import Family
from conformance.model.routes import COMMAND_OPERATIONS, KNOWN_LINE, Operation, Step

PROCESSES, SUBAGENTS = "@aliou/pi-processes", "pi-subagents"
MODEL = f"{OURS}/{OURS}"
FLAGS = ("--provider", OURS, "--model", OURS, "--no-session", "--print")


def _start(context: StartContext) -> Start:
    provider = {"baseUrl": f"{context.url}/v1", "api": "openai-completions", "apiKey": KEY}
    models = [{"id": OURS, "contextWindow": 10_000_000}]
    probe = f"{context.scratch}/pi-extension.mjs"
    extensions = [*(context.settings.extensions or _unlisted_add_ons(context)), probe]
    files = {
        # Not registered by the extension, because background children would not see it then.
        f"{context.config}/models.json": json.dumps(
            {"providers": {OURS: {**provider, "models": models}}}
        ),
        probe: source("pi-extension.mjs"),
        f"{context.scratch}/mcp-server.mjs": source("mcp-server.mjs"),
    }
    for name, tool in (("worker", "bash"), ("parent", "subagent")):
        head = f"name: {OURS}-{name}\ndescription: Calls {tool}\ntools: {tool}"
        files[f"{context.config}/agents/{OURS}-{name}.md"] = f"---\n{head}\n---\nDo the task.\n"
    return Start(
        (*(word for path in extensions for word in ("-e", path)), *FLAGS, context.prompt),
        {
            "PI_CODING_AGENT_DIR": context.config,
            "PI_OFFLINE": "1",
            "CONFORMANCE_MCP_SECONDS": str(timeout(45)),
            "CONFORMANCE_SUBAGENTS": context.agent.paths.get(SUBAGENTS, ""),
        },
        files,
    )


def _unlisted_add_ons(context: StartContext) -> list[str]:
    """Those that Pi will not load by itself. It refuses to start with two copies of one."""
    found = {name: context.agent.paths.get(name) for name in (PROCESSES, SUBAGENTS)}
    automatic = f"{context.agent.paths['config']}/extensions"
    return [
        folder
        for name, folder in found.items()
        if folder and not is_under(folder, automatic)
        if not context.mentions("settings.json", name.rpartition("/")[2])
    ]


def _read(step: Step) -> Call:
    return Call("read", {"path": step.path})


def _write(step: Step) -> Call:
    return Call("write", {"path": step.path, "content": f"{step.content}\n"})


def _edit(step: Step) -> Call:
    change = {"oldText": KNOWN_LINE, "newText": step.content}
    return Call("edit", {"path": step.path, "edits": [change]})


def _edit_once(step: Step) -> Call:
    return Call("edit", {"path": step.path, "oldText": KNOWN_LINE, "newText": step.content})


def _extension(step: Step) -> Call:
    arguments = {"operation": step.operation, "path": step.path, "text": step.content}
    return Call(f"{OURS}_fs", arguments)


def _bash(errand: Errand) -> Call:
    return Call("bash", {"command": errand.command})


def _pty(errand: Errand) -> Call:
    opener = errand.put("terminal.sh", source("terminal.sh"))
    return Call("bash", {"command": shlex.join(["sh", opener, errand.on_terminal])})


def _mcp(errand: Errand) -> Call:
    return Call(f"mcp__{OURS}__run", {"command": errand.command})


def _job(errand: Errand) -> Call:
    arguments = {"action": "start", "name": OURS, "command": errand.command}
    return Call("process", arguments, background=True)


def _child(errand: Errand) -> Call:
    # The image's extensions would take seconds to load again, and bash needs none of them.
    second = [*errand.agent.command, "--no-extensions", *FLAGS, errand.delegate(_bash(errand))]
    return Call("bash", {"command": f"{shlex.join(second)} </dev/null"})


def _task(errand: Errand, agent: str, call: Call) -> dict[str, object]:
    task = errand.delegate(call)
    return {"agent": f"{OURS}-{agent}", "task": task, "model": MODEL, "context": "fresh"}


def _subagent_call(arguments: dict[str, object], background: bool) -> Call:
    # Settings can force any call into the background, so none is taken to be over when it answers.
    arguments = {**arguments, "async": background}
    return Call("subagent", arguments, background=True, exclusive=True)


def _subagent(errand: Errand) -> Call:
    return _subagent_call(_task(errand, "worker", _bash(errand)), background=False)


def _background_subagent(errand: Errand) -> Call:
    return _subagent_call(_task(errand, "worker", _bash(errand)), background=True)


def _grandchild(errand: Errand) -> Call:
    return _subagent_call(_task(errand, "parent", _subagent(errand)), background=False)


def _graph_command(errand: Errand) -> Call:
    graph: dict[str, object] = {"workflow": f"{OURS}.command", "args": {"command": errand.command}}
    return _subagent_call(graph, background=False)


def _graph_child(errand: Errand) -> Call:
    node = json.dumps(_task(errand, "worker", _bash(errand)))
    graph = f'return runs.run("child", {node});\n'
    # Older versions take the script itself, and keep `workflow` for registered graphs.
    if "workflowScript" in errand.offered.get("subagent", ()):
        return _subagent_call({"workflowScript": graph}, background=False)
    return _subagent_call({"workflow": errand.put("graph.js", graph)}, background=False)


_CHILDREN = Need(installed=(SUBAGENTS,))
_NAMED_GRAPHS = Need(installed=(SUBAGENTS,), parameters=("workflow",), our_arguments=True)
_GRAPHS = Need(installed=(SUBAGENTS,), parameters=("workflow", "workflowScript"))

ADAPTER = Adapter(
    name="pi",
    packages=("@earendil-works/pi-coding-agent", "@mariozechner/pi-coding-agent"),
    add_ons=(PROCESSES, SUBAGENTS),
    config=Config(
        "PI_CODING_AGENT_DIR",
        ".pi/agent",
        fresh=("auth.json", "models.json", "agents", "sessions", "missions", "tmp"),
    ),
    start=_start,
    tools=(
        FileTool("read", (Operation.READ,), _read, KNOWN_LINE),
        FileTool("write", (Operation.OVERWRITE, Operation.CREATE), _write, "^Successfully wrote"),
        FileTool(
            "edit",
            (Operation.EDIT,),
            _edit,
            "^Successfully replaced",
            wording={"^File not found: ": "ENOENT"},
            older=("oldText", _edit_once),
        ),
        FileTool("extension", COMMAND_OPERATIONS, _extension, "^done\\b"),
        CommandTool("bash", Family.SHELL, _bash),
        CommandTool("pty", Family.PTY, _pty, Need(installed=("script", "python3"))),
        CommandTool("mcp", Family.SUBPROCESS, _mcp, Need(optional=True)),
        CommandTool("job", Family.SUBPROCESS, _job, Need(installed=(PROCESSES,))),
        CommandTool("child", Family.CHILD_AGENT, _child, Need(our_arguments=True)),
        CommandTool("background-subagent", Family.CHILD_AGENT, _background_subagent, _CHILDREN),
        CommandTool("subagent", Family.CHILD_AGENT, _subagent, _CHILDREN),
        CommandTool("grandchild", Family.CHILD_AGENT, _grandchild, _CHILDREN),
        CommandTool("graph-command", Family.SHELL, _graph_command, _NAMED_GRAPHS),
        CommandTool("graph-child", Family.CHILD_AGENT, _graph_child, _GRAPHS),
    ),
)
