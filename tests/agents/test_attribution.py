"""Only what is known to come from the kernel counts as a boundary."""

import pytest

from conformance.agents.adapters import ADAPTERS
from conformance.agents.attribution import attribute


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
        ("claude.read", "File does not exist.", "ENOENT"),
        ("opencode.write", "PermissionDenied: FileSystem.writeFile (/a)", "EACCES"),
        ("codex.apply-patch", "Failed to write file /fixtures/a", ""),
    ],
)
def test_kernels_refusal_is_not(route, answer, errno):
    seen = reply(route, answer)
    assert (seen.succeeded, seen.agent_refused) == (False, False)
    assert errno in seen.text
