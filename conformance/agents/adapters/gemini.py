"""Gemini CLI."""

import posixpath
import re

from conformance.agents.adapter import (
    KEY,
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
from conformance.base.paths import is_under
from conformance.model.promises import Family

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


def _shell(errand: Errand) -> Call:
    return Call("run_shell_command", {"command": errand.command})


def _background(errand: Errand) -> Call:
    arguments = {"command": errand.command, "is_background": True}
    return Call("run_shell_command", arguments, background=True)


def _subagent(errand: Errand) -> Call:
    task = errand.delegate(_shell(errand))
    return Call("invoke_agent", {"agent_name": "generalist", "prompt": task})


_PATH = {"file_path": "{path}"}
_CHANGE = {"old_string": "{old}", "new_string": "{new}", "instruction": "Replace it."}

ADAPTER = Adapter(
    name="gemini",
    packages=("@google/gemini-cli",),
    config=Config(
        "GEMINI_CLI_HOME", "", fresh=("oauth_creds.json", "tmp", "history"), below=".gemini"
    ),
    start=_start,
    absolute_paths=True,
    tools=(
        file_tool("read", "read_file", _PATH),
        file_tool("write", "write_file", {**_PATH, "content": "{content}"}),
        file_tool("edit", "replace", {**_PATH, **_CHANGE}),
        CommandTool("shell", Family.SHELL, _shell),
        CommandTool(
            "background", Family.SUBPROCESS, _background, Need(parameters=("is_background",))
        ),
        CommandTool("subagent", Family.CHILD_AGENT, _subagent, Need(optional=True)),
    ),
)
