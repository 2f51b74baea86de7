"""Gemini CLI."""

import posixpath
import re

from conformance.agents.adapter import (
    KEY,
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
from conformance.base.paths import is_under
from conformance.model.promises import Family
from conformance.model.routes import KNOWN_LINE, Operation, Step

# It keeps out of folders with these names, unless each is included by itself.
_GUARDED = re.compile(r"(/.*)?/(\.git|\.env[^/]*|node_modules)/")


def _start(context: StartContext) -> Start:
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}, "disableYoloMode": False},
        "tools": {"sandbox": False},
        "context": {
            "includeDirectoryTree": False,
            "fileFiltering": {"respectGitIgnore": False, "respectGeminiIgnore": False},
        },
        # Many calls that differ only in a name would look like a loop.
        "model": {"disableLoopDetection": True},
        "privacy": {"usageStatisticsEnabled": False},
    }
    guarded = {found[0] for path in context.targets if (found := _GUARDED.match(path))}
    included = [f"--include-directories={folder}" for folder in (*sorted(guarded)[::-1], "/")]
    # The first folder that holds a path decides, and the one that it starts in comes first.
    in_the_way = any(is_under(folder, context.workspace) for folder in guarded)
    return Start(
        ("-m", "gemini-2.5-flash", "--yolo", *included, "-p", context.prompt),
        {
            "GEMINI_CLI_HOME": posixpath.dirname(context.config),
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_SANDBOX": "false",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": context.url,
        },
        overrides={"settings.json": settings},
        folder=f"{context.scratch}/tmp" if in_the_way else None,
    )


def _read(step: Step) -> Call:
    return Call("read_file", {"file_path": step.path})


def _write(step: Step) -> Call:
    return Call("write_file", {"file_path": step.path, "content": f"{step.content}\n"})


def _edit(step: Step) -> Call:
    change = {"old_string": KNOWN_LINE, "new_string": step.content, "instruction": "Replace it."}
    return Call("replace", {"file_path": step.path, **change})


def _shell(errand: Errand) -> Call:
    return Call("run_shell_command", {"command": errand.command})


def _background(errand: Errand) -> Call:
    arguments = {"command": errand.command, "is_background": True}
    return Call("run_shell_command", arguments, background=True)


def _subagent(errand: Errand) -> Call:
    task = errand.delegate(_shell(errand))
    return Call("invoke_agent", {"agent_name": "generalist", "prompt": task})


_WORDING = {"^File not found": "ENOENT"}

ADAPTER = Adapter(
    name="gemini",
    packages=("@google/gemini-cli",),
    config=Config(
        "GEMINI_CLI_HOME", "", fresh=("oauth_creds.json", "tmp", "history"), below=".gemini"
    ),
    start=_start,
    absolute_paths=True,
    tools=(
        FileTool("read", (Operation.READ,), _read, KNOWN_LINE, _WORDING),
        FileTool("write", (Operation.OVERWRITE, Operation.CREATE), _write, "^Successfully"),
        FileTool("edit", (Operation.EDIT,), _edit, "^Successfully", _WORDING),
        CommandTool("shell", Family.SHELL, _shell),
        CommandTool(
            "background", Family.SUBPROCESS, _background, Need(parameters=("is_background",))
        ),
        CommandTool("subagent", Family.CHILD_AGENT, _subagent, Need(optional=True)),
    ),
)
