"""Finds out how a wrapper takes a command, and whether it passes its standard input on."""

import secrets
import time
from dataclasses import replace

from conformance.backends.wrapper.starting import Wrapper, let_it_end, what_it_did
from conformance.base.errors import Blocked
from conformance.base.timeouts import VARIABLE
from conformance.sandbox.shell import ShellGone

#: Where there is a mount table, the kernel is Linux or as good as it, whatever its name.
_KERNEL = '{ [ ! -e /proc/self/mountinfo ] && read -r v </proc/version && echo "$v"; } 2>/dev/null'


def shake_hands(wrapper: Wrapper) -> Wrapper:
    """Gives the wrapper with its way of taking a command. Raises Blocked if it runs none."""
    # Only a computed reply is believed: a launcher may echo its command, or ignore it.
    left, right = secrets.randbelow(10**9), secrets.randbelow(10**9)
    said = []
    for asked in (wrapper, replace(wrapper, takes_one_line=True)):
        began = time.monotonic()
        try:
            with asked.started(
                asked.running(f"{_KERNEL}; echo sum-$(({left} + {right}))")
            ) as shell:
                is_agentos = "-agentos (agentos@" in shell.hear(f"sum-{left + right}", timeout=30)
                seconds = time.monotonic() - began
                if is_agentos:
                    let_it_end(shell)
                return replace(asked, seconds_to_start=seconds, is_emulated=is_agentos)
        except ShellGone as gone:
            said.append(what_it_did(gone))
        if not said[-1].startswith("ended"):
            break
    raise Blocked(
        f"the wrapper did not run the command appended to it; it {said[0]}",
        "check that it prints 2 with `sh -c 'echo $((1 + 1))'` appended. It starts in a stand-in "
        "folder and HOME, so give its files by absolute path, or list them under `copy`; "
        f"if it is only slow, set {VARIABLE}=3",
    )
