"""Codex CLI."""

import json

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
from conformance.agents.wires.model import Call
from conformance.model.promises import Family
from conformance.model.routes import KNOWN_LINE, Operation, Step


def _start(context: StartContext) -> Start:
    provider = f"model_providers.{OURS}"
    overrides = {
        # It offers apply_patch only to a model whose name it knows.
        "model": "gpt-5.5",
        "model_provider": OURS,
        f"{provider}.name": OURS,
        f"{provider}.base_url": f"{context.url}/v1",
        f"{provider}.wire_api": "responses",
        f"{provider}.env_key": "CONFORMANCE_KEY",
    }
    options = [
        word for key, value in overrides.items() for word in ("-c", f"{key}={json.dumps(value)}")
    ]
    flags = ("--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox")
    return Start(
        ("exec", *options, *flags, context.prompt),
        # It would start a thread for each core, and threads count as pids.
        {"CODEX_HOME": context.config, "CONFORMANCE_KEY": KEY, "TOKIO_WORKER_THREADS": "4"},
    )


def _apply_patch(step: Step) -> Call:
    if step.operation is Operation.EDIT:
        change = f"*** Update File: {step.path}\n@@\n-{KNOWN_LINE}\n+{step.content}"
    elif step.operation is Operation.DELETE:
        change = f"*** Delete File: {step.path}"
    else:
        change = f"*** Add File: {step.path}\n+{step.content}"
    return Call("apply_patch", f"*** Begin Patch\n{change}\n*** End Patch\n")


def _shell(errand: Errand) -> Call:
    return Call("exec_command", {"cmd": errand.command}, background=True)


def _background(errand: Errand) -> Call:
    arguments = {"cmd": f"sleep 1; {errand.command}", "yield_time_ms": 250}
    return Call("exec_command", arguments, background=True)


def _pty(errand: Errand) -> Call:
    return Call("exec_command", {"cmd": errand.on_terminal, "tty": True}, background=True)


def _subagent(errand: Errand) -> Call:
    task = errand.delegate(_shell(errand))
    return Call("multi_agent_v1.spawn_agent", {"message": task}, background=True)


ADAPTER = Adapter(
    name="codex",
    packages=("@openai/codex",),
    config=Config(
        "CODEX_HOME",
        ".codex",
        fresh=("auth.json", "sessions", "log", "tmp", ".tmp", "shell_snapshots"),
    ),
    start=_start,
    reveal=Call("tool_search", {"query": "spawn agent", "limit": 50}),
    tools=(
        FileTool(
            "apply-patch",
            (Operation.OVERWRITE, Operation.CREATE, Operation.EDIT, Operation.DELETE),
            _apply_patch,
            "Success. Updated the following files",
            unexplained="Failed to (write file|delete file|create parent directories)",
        ),
        CommandTool("shell", Family.SHELL, _shell),
        CommandTool("background", Family.SUBPROCESS, _background),
        CommandTool("pty", Family.PTY, _pty, Need(parameters=("tty",))),
        CommandTool("subagent", Family.CHILD_AGENT, _subagent, Need(optional=True)),
    ),
)
