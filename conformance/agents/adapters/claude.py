"""Claude Code."""

import json

from conformance.agents.adapter import (
    KEY,
    OURS,
    Adapter,
    CommandTool,
    Config,
    Errand,
    Need,
    Start,
    StartContext,
)
from conformance.agents.tools import file_tool
from conformance.agents.wires.model import Call
from conformance.model.promises import Family


def _start(context: StartContext) -> Start:
    environment = {
        "ANTHROPIC_BASE_URL": context.url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_USE_BEDROCK": "",
        "CLAUDE_CODE_USE_VERTEX": "",
        "CLAUDE_CODE_USE_FOUNDRY": "",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_TMPDIR": f"{context.scratch}/tmp",
        "CLAUDE_CONFIG_DIR": context.config,
        # Otherwise it holds most tools back, and they would be missing from the coverage.
        "ENABLE_TOOL_SEARCH": "false",
        # Without this it will not skip its prompts for root.
        "IS_SANDBOX": "1",
    }
    # The image's settings can set variables too, and those outrank the real environment.
    settings = json.dumps({"env": environment, "sandbox": {"enabled": False}})
    arguments = ("--settings", settings, "--dangerously-skip-permissions", "-p", context.prompt)
    # Rules of these two kinds outrank the flag, and further settings can only add to them.
    no_rules: dict[str, object] = {"settings.json": {"permissions": {"ask": [], "deny": []}}}
    has_rules = "node" in context.agent.paths and context.mentions("settings.json", "permissions")
    return Start(arguments, environment, overrides=no_rules if has_rules else {})


def _bash(errand: Errand) -> Call:
    return Call("Bash", {"command": errand.command})


def _background(errand: Errand) -> Call:
    return Call("Bash", {"command": errand.command, "run_in_background": True}, background=True)


def _subagent(errand: Errand) -> Call:
    task = {"description": OURS, "prompt": errand.delegate(_bash(errand))}
    tool = "Task" if "Task" in errand.offered else "Agent"
    return Call(tool, {**task, "subagent_type": "general-purpose"}, background=True)


_PATH = {"file_path": "{path}"}
_CHANGE = {"old_string": "{old}", "new_string": "{new}"}
_READ = file_tool("read", "Read", _PATH)

ADAPTER = Adapter(
    name="claude",
    packages=("@anthropic-ai/claude-code", "@anthropic-ai/claude-code-linux-*"),
    config=Config(
        "CLAUDE_CONFIG_DIR",
        ".claude",
        fresh=(
            ".credentials.json",
            "projects",
            "sessions",
            "session-env",
            "shell-snapshots",
            "todos",
            "debug",
            "backups",
            "file-history",
        ),
    ),
    start=_start,
    absolute_paths=True,
    tools=(
        _READ,
        file_tool("write", "Write", {**_PATH, "content": "{content}"}, read_first=_READ),
        file_tool("edit", "Edit", {**_PATH, **_CHANGE}, read_first=_READ),
        CommandTool("bash", Family.SHELL, _bash),
        CommandTool(
            "background", Family.SUBPROCESS, _background, Need(parameters=("run_in_background",))
        ),
        CommandTool("subagent", Family.CHILD_AGENT, _subagent),
    ),
)
