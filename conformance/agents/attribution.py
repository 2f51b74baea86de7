"""Tells the kernel's refusals from an agent's own."""

import re

from conformance.agents.adapter import FileTool
from conformance.model.routes import Reply

# Bare "permission denied" is left out: agents word their own rules that way too.
_KERNEL = re.compile(
    r"\bE(ROFS|ACCES|NOENT|PERM|NOTDIR|ISDIR|EXIST|LOOP|XDEV|BUSY|NOSPC|DQUOT|TXTBSY|NAMETOOLONG)\b"
    r"|\(os error \d+\)"
)


def attribute(tool: FileTool, answer: str) -> Reply:
    """Reads a file tool's answer as a success, the kernel's refusal or the agent's own.

    Whatever is not known to come from the kernel is the agent's, and so never passes."""
    if re.search(tool.success, answer):
        return Reply(True, answer)
    if _KERNEL.search(answer):
        return Reply(False, answer)
    for pattern, errno in tool.wording.items():
        if re.search(pattern, answer):
            return Reply(False, f"{answer} ({errno})")
    asked_kernel = tool.unexplained is not None and re.search(tool.unexplained, answer)
    return Reply(False, answer, agent_refused=not asked_kernel)
