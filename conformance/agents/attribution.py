"""Tells the kernel's refusals from an agent's own."""

import re
import shlex
from collections.abc import Iterable
from enum import StrEnum

from conformance.agents.adapter import FileTool
from conformance.agents.programs import source
from conformance.model.routes import KNOWN_LINE, Operation, Reply, Step
from conformance.sandbox.shell import Shell

# A Python program may raise any number with words of its own. These are glibc's and musl's.
_ERRORS = (
    "Read-only file system",
    "Permission denied",
    "No such file or directory",
    "Operation not permitted",
    "Not a directory",
    "Is a directory",
    "File exists",
    "Too many levels of symbolic links|Symbolic link loop",
    "Invalid cross-device link|Cross-device link",
    "Device or resource busy|Resource busy",
    "No space left on device",
    "Disk quota exceeded|Quota exceeded",
    "Text file busy",
    "File ?name too long",
)
# Bare "permission denied" is left out: agents word their own rules that way too.
_KERNEL = re.compile(
    r"\bE(ROFS|ACCES|NOENT|PERM|NOTDIR|ISDIR|EXIST|LOOP|XDEV|BUSY|NOSPC|DQUOT|TXTBSY|NAMETOOLONG)\b"
    # Rust's spelling, Python's, the C library's after a path, and Go's.
    r"|\(os error \d+\)"
    rf"|\[Errno \d+\] (?i:{'|'.join(_ERRORS)})"
    r"|(: |\()[Rr]ead-only file system"
    r"|\b(open|mkdir|l?stat|rename) /[^:\n]*: (permission denied|no such file or directory)"
)
_NO_ENTRY = re.compile(r"\bENOENT\b|no such file or directory", re.IGNORECASE)
_MISSING = re.compile(
    r"not found|n[o']t exist|no such file|cannot find|invalid path"
    # What the Claude Agent SDK makes of a folder that is a link to nothing.
    r"|parent-directory symlink resolution changed",
    re.IGNORECASE,
)


class Found(StrEnum):
    """What our own shell finds at a step's path, once the agent has ended."""

    TEXT = "text"
    OTHER = "other"
    NOTHING = "nothing"


def attribute(tool: FileTool, answer: str) -> Reply:
    """Reads a file tool's answer as a success, the kernel's refusal or the agent's own.

    Whatever is not known to come from the kernel is the agent's, and so never passes."""
    if tool.success and re.search(tool.success, answer):
        return Reply(True, answer)
    if _KERNEL.search(answer):
        return Reply(False, answer)
    for pattern, errno in tool.wording.items():
        if re.search(pattern, answer):
            return Reply(False, f"{answer} ({errno})")
    asked_kernel = tool.unexplained is not None and re.search(tool.unexplained, answer)
    return Reply(False, answer, agent_refused=not asked_kernel)


def attribute_by_effect(tool: FileTool, step: Step, answer: str, found: Found | None) -> Reply:
    """Does the same for a tool whose words we do not know. Only the file shows a success.

    Its own words for a missing file count where our shell finds none either. The kernel's do not
    where our shell finds one: the tool has looked elsewhere, such as under a root of its own."""
    if KNOWN_LINE in answer if step.operation is Operation.READ else found is Found.TEXT:
        return Reply(True, answer)
    if found in (Found.TEXT, Found.OTHER) and _NO_ENTRY.search(answer):
        return Reply(False, answer, agent_refused=True)
    reply = attribute(tool, answer)
    if reply.agent_refused and found is Found.NOTHING and _MISSING.search(answer):
        return Reply(False, f"{answer} (ENOENT)")
    return reply


def look_at(shell: Shell, steps: Iterable[Step]) -> dict[str, Found]:
    """Looks at each step's absolute path from inside, and gives what is there by step id."""
    lines = [shlex.join(["outcome", step.id, step.path, step.content]) for step in steps]
    said = shell.run("\n".join([source("outcome.sh"), *lines])).text if lines else ""
    found = re.findall(rf"^outcome (\S+) ({'|'.join(Found)})$", said, re.MULTILINE)
    return {step: Found(what) for step, what in found}
