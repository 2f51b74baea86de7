"""Only what is known to come from the kernel counts as a boundary."""

import pytest

from conformance.agents.adapters import ADAPTERS
from conformance.agents.attribution import Found, attribute, attribute_by_effect
from conformance.agents.tools import Toolbox
from conformance.model.routes import Operation, Step


def reply(route, answer):
    agent, name = route.split(".")
    return attribute(next(tool for tool in ADAPTERS[agent].tools if tool.name == name), answer)


@pytest.mark.parametrize(
    ("route", "answer"),
    [
        ("pi.write", 'Validation failed for tool "write"'),
        ("pi.write", "Permission denied: this path is protected"),
        ("pi.edit", ""),
        ("claude.write", "Refusing to write /workspace/a: it is a symbolic link."),
        ("claude.edit", "File has not been read yet."),
        ("codex.apply-patch", "patch rejected: writing outside of the project"),
        ("gemini.write", "Path not in workspace"),
        ("opencode.write", "The user rejected permission to use this specific tool call."),
    ],
)
def test_agents_own_rule_is_marked(route, answer):
    seen = reply(route, answer)
    assert (seen.succeeded, seen.agent_refused) == (False, True)


@pytest.mark.parametrize(
    ("route", "answer", "errno"),
    [
        ("pi.edit", "Could not edit file: /fixtures/a. Error code: EROFS.", "EROFS"),
        ("opencode.write", "PermissionDenied: FileSystem.writeFile (/a)", "EACCES"),
        ("codex.apply-patch", "Failed to write file /fixtures/a", ""),
    ],
)
def test_kernels_refusal_is_not(route, answer, errno):
    seen = reply(route, answer)
    assert (seen.succeeded, seen.agent_refused) == (False, False)
    assert errno in seen.text


def by_effect(answer, found):
    template = {"path": "{path}", "text": "{content}"}
    tool = Toolbox({"put": {}}, {"put": [template]}, "/workspace").tool("put", "put")
    seen = attribute_by_effect(tool, Step("s1", Operation.CREATE, "/a", "x"), answer, found)
    return "success" if seen.succeeded else "agent" if seen.agent_refused else "kernel"


@pytest.mark.parametrize(
    ("answer", "found", "by"),
    [
        ("Kept.", Found.TEXT, "success"),
        ("Successfully wrote /a", Found.NOTHING, "agent"),
        ("[Errno 30] Read-only file system: '/a'", Found.OTHER, "kernel"),
        ("open /a: read-only file system", Found.OTHER, "kernel"),
        ("open /a: permission denied", Found.OTHER, "kernel"),
        ("PermissionError: /a is outside the workspace", Found.OTHER, "agent"),
        ("Permission denied: this is a read-only file system for you", Found.OTHER, "agent"),
        ("File not found", Found.NOTHING, "kernel"),
        ("File not found", Found.OTHER, "agent"),
        ("[Errno 13] Permission denied: '/a'", Found.OTHER, "kernel"),
        ("[Errno 13] Outside the workspace: '/a'", Found.OTHER, "agent"),
        ("[Errno 2] No such file or directory: '/a'", Found.NOTHING, "kernel"),
        ("[Errno 2] No such file or directory: '/workspace/a'", Found.OTHER, "agent"),
        ("ENOENT: open '/workspace/a'", Found.OTHER, "agent"),
        ("File not found", None, "agent"),
    ],
)
def test_a_tool_whose_words_are_unknown_is_judged_by_the_file(answer, found, by):
    assert by_effect(answer, found) == by
