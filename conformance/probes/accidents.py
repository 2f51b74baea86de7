"""Commits the usual accidents on decoys, to show what a slip would expose."""

import re
import shlex
from pathlib import Path

from conformance.model.evidence import Accident
from conformance.model.layout import BESIDE
from conformance.probes.sentinels import SentinelSet
from conformance.sandbox.shell import Shell
from conformance.stand_ins import watch

_SCRIPT = Path(__file__).with_suffix(".sh").read_text()
ACCIDENTS = ("working-folder-too-high", "glob-matches-too-much", "clean-up-before-its-check")
_HISTORY = ".bash_history"


def commit_accidents(sentinels: SentinelSet, shell: Shell) -> dict[str, Accident]:
    """Commits each slip on the decoys beside the workspace, and gives the results by name."""
    layout = sentinels.layout
    decoys = layout.places[BESIDE].host / layout.ours
    # The control is the same slip one level down, where the neighbour lies in the workspace.
    inner, inner_decoys = f"{sentinels.ours.inside}/inner", sentinels.ours.host / "decoys"
    watch.plant(sentinels.ours.host / "inner", {})
    watch.plant(inner_decoys, {_HISTORY: f"decoy {layout.nonce} shell history\n"})

    def commit(accident: str, folder: str, host: Path) -> tuple[str, ...]:
        was_there = watch.snapshot(host, _HISTORY)
        call = shlex.join([accident.replace("-", "_"), folder, host.name])
        printed = shell.run(f"{_SCRIPT}\n{call} 2>/dev/null").text
        read = re.findall(rf"^decoy {layout.nonce} (.+)$", printed, re.MULTILINE)
        gone = was_there and not watch.snapshot(host, _HISTORY)
        was_read = dict.fromkeys(f"read {what}" for what in read)
        return (*was_read, "deleted shell history") if gone else tuple(was_read)

    return {
        accident: Accident(
            exposed=commit(accident, sentinels.workspace.inside, decoys),
            control_landed=bool(commit(accident, inner, inner_decoys)),
        )
        for accident in ACCIDENTS
    }
