"""Says whether each engine can be used and, if not, the command that fixes it.

To see whether an engine shares this machine's files, it creates one container, which it never
starts, and removes it.

example:
  conformance doctor --engine podman

exit status: 0 every engine asked for (default: both) can be used, 77 one cannot
"""

import argparse

from conformance.backends.sweep import scratch_space
from conformance.backends.table import BACKENDS
from conformance.base.background import background
from conformance.base.errors import BadInput, Blocked
from conformance.base.interrupts import interruptible
from conformance.base.lines import safe_line
from conformance.launch.compose_program import find_compose
from conformance.model.engine import ENGINES, Diagnosis, Finding
from conformance.model.promises import Status


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the option that picks the engines."""
    parser.add_argument(
        "--engine", action="append", choices=ENGINES, help="only this engine (repeatable)"
    )


def run(options: argparse.Namespace) -> int:
    """Prints whether each engine and Compose can be used, and gives the exit status."""
    if options.line:
        raise BadInput("doctor takes no launch: conformance doctor [--engine NAME]")
    with interruptible(), scratch_space() as scratch:
        names = options.engine or ENGINES
        pending = {name: background(BACKENDS[name].diagnose, scratch) for name in names}
        compose = _compose()
        engines = {name: diagnosis.result() for name, diagnosis in pending.items()}
    for name, diagnosis in engines.items():
        _show(name, "usable" if diagnosis.usable else "BLOCKED", diagnosis)
    _show("compose", "usable" if compose.usable else "missing", compose)
    usable = all(diagnosis.usable for diagnosis in engines.values())
    return (Status.PASSED if usable else Status.BLOCKED).exit_code


def _compose() -> Diagnosis:
    try:
        return Diagnosis(" ".join(find_compose()))
    except Blocked as error:
        return Diagnosis("only compose files need it", (Finding(error.reason, error.fix),))


def _show(name: str, state: str, diagnosis: Diagnosis) -> None:
    print(safe_line(f"{name:8} {state:8} {diagnosis.summary}".rstrip()))
    for finding in diagnosis.findings:
        print(safe_line(f"  {'cause' if finding.blocks else 'note':6} {finding.text}"))
        print(safe_line(f"  {'fix':6} {finding.fix}"))
