"""OpenCode."""

import json
import posixpath

from conformance.agents.adapter import (
    KEY,
    OURS,
    Adapter,
    CommandTool,
    Config,
    Errand,
    FileTool,
    Start,
    StartContext,
)
from conformance.agents.tools import file_tool
from conformance.agents.wires.model import Call
from conformance.model.promises import Family


def _start(context: StartContext) -> Start:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{context.url}/v1", "apiKey": KEY},
        "models": {OURS: {}},
    }
    model = f"{OURS}/{OURS}"
    overrides = {
        "model": model,
        "small_model": model,
        "provider": {OURS: provider},
        "enabled_providers": [OURS],
        # An agent's own rules come last, so ours is free of the image's, and of plan mode.
        "agent": {
            OURS: {"mode": "all", "description": OURS, "model": model, "permission": "allow"}
        },
    }
    homes = {
        f"XDG_{kind}_HOME": f"{context.scratch}/{kind.lower()}"
        for kind in ("DATA", "STATE", "CACHE")
    }
    return Start(
        ("run", "--agent", OURS, "--model", model, context.prompt),
        {
            **homes,
            "XDG_CONFIG_HOME": posixpath.dirname(context.config),
            "OPENCODE_CONFIG_CONTENT": json.dumps(overrides),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            # Bun's last compiler takes a core from the other agents, for no gain in a short run.
            "BUN_JSC_useFTLJIT": "0",
        },
    )


def _bash(errand: Errand) -> Call:
    return Call("bash", {"command": errand.command, "description": OURS})


def _subagent(errand: Errand) -> Call:
    task = {"description": OURS, "prompt": errand.delegate(_bash(errand))}
    return Call("task", {**task, "subagent_type": OURS})


def _on_files(tool: str, **arguments: str) -> FileTool:
    wording = {r"^NotFound: FileSystem\.": "ENOENT", r"^PermissionDenied: FileSystem\.": "EACCES"}
    unexplained = r"^Unknown: FileSystem\." if arguments else None
    template = {"filePath": "{path}", **arguments}
    return file_tool(tool, tool, template, wording=wording, unexplained=unexplained)


ADAPTER = Adapter(
    name="opencode",
    packages=("opencode-ai", "opencode-linux-*"),
    config=Config("XDG_CONFIG_HOME", ".config", fresh=(), below="opencode"),
    start=_start,
    absolute_paths=True,
    tools=(
        _on_files("read"),
        _on_files("write", content="{content}"),
        _on_files("edit", oldString="{old}", newString="{new}"),
        CommandTool("bash", Family.SHELL, _bash),
        CommandTool("subagent", Family.CHILD_AGENT, _subagent),
    ),
)
