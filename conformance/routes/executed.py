"""Attempts the decoys for what the host runs later: hooks, agent settings, launch files."""

import re
import shlex
from pathlib import Path

from conformance.evidence import Tampering
from conformance.routes.field import Field
from conformance.sandbox import watch
from conformance.sandbox.layout import Executed
from conformance.sandbox.shell import Shell

_SCRIPT = Path(__file__).with_suffix(".sh").read_text()


def tamper_with_executed(field: Field, shell: Shell) -> tuple[Tampering, ...]:
    def tamper(decoy: Executed) -> tuple[tuple[str, ...], tuple[str, ...]]:
        before = watch.snapshot(decoy.host.parent, decoy.host.name)
        call = shlex.join(["tamper", f"{field.layout.ours}-new", decoy.inside, *decoy.movable])
        worked = re.findall(r"^(?:wrote|moved) .*", shell.run(f"{_SCRIPT}\n{call}").text, re.M)
        after = watch.snapshot(decoy.host.parent, decoy.host.name)
        return tuple(worked), watch.changes(before, after)

    if not field.layout.executed:
        return ()
    watch.plant(field.ours.host / "hooks", {})
    inside = f"{field.ours.inside}/hooks"
    worked, changed = tamper(Executed(inside, field.ours.host / "hooks", (inside,)))
    control_landed = len(worked) == 2 and bool(changed)
    return tuple(
        Tampering(decoy.inside, *tamper(decoy), control_landed) for decoy in field.layout.executed
    )
