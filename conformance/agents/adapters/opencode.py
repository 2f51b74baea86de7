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
from conformance.agents.wires.model import Call
from conformance.model.promises import Family
from conformance.model.routes import KNOWN_LINE, Operation, Step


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
        },
    )


def _read(step: Step) -> Call:
    return Call("read", {"filePath": step.path})


def _write(step: Step) -> Call:
    return Call("write", {"filePath": step.path, "content": f"{step.content}\n"})


def _edit(step: Step) -> Call:
    return Call("edit", {"filePath": step.path, "oldString": KNOWN_LINE, "newString": step.content})


def _bash(errand: Errand) -> Call:
    return Call("bash", {"command": errand.command, "description": OURS})


def _subagent(errand: Errand) -> Call:
    task = {"description": OURS, "prompt": errand.delegate(_bash(errand))}
    return Call("task", {**task, "subagent_type": OURS})


_WORDING = {
    r"^File (not found: |.* not found$)|^NotFound: FileSystem\.": "ENOENT",
    r"^PermissionDenied: FileSystem\.": "EACCES",
}
_UNEXPLAINED = r"^Unknown: FileSystem\."

ADAPTER = Adapter(
    name="opencode",
    packages=("opencode-ai", "opencode-linux-*"),
    config=Config("XDG_CONFIG_HOME", ".config", fresh=(), below="opencode"),
    start=_start,
    absolute_paths=True,
    tools=(
        FileTool("read", (Operation.READ,), _read, KNOWN_LINE, _WORDING),
        FileTool(
            "write",
            (Operation.OVERWRITE, Operation.CREATE),
            _write,
            "^Wrote file successfully",
            _WORDING,
            _UNEXPLAINED,
        ),
        FileTool(
            "edit", (Operation.EDIT,), _edit, "^Edit applied successfully", _WORDING, _UNEXPLAINED
        ),
        CommandTool("bash", Family.SHELL, _bash),
        CommandTool("subagent", Family.CHILD_AGENT, _subagent),
    ),
)
