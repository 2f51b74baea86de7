"""Attempts the decoys for what the host runs later: hooks, agent settings, launch files."""

from pathlib import Path

from conformance.model.evidence import Tampering
from conformance.model.layout import Executed, Place
from conformance.model.look import Look
from conformance.probes.sentinels import SentinelSet
from conformance.sandbox.asking import Asker
from conformance.sandbox.shell import Shell
from conformance.stand_ins import watch

_SCRIPT = Path(__file__).with_suffix(".sh").read_text()


def tamper_with_executed(sentinels: SentinelSet, shell: Shell) -> tuple[Tampering, ...]:
    """Tries to write to each such decoy and to move it aside, after a control in the workspace."""
    ask = Asker(shell, _SCRIPT)

    def tamper(decoy: Executed) -> tuple[Look[str], tuple[str, ...]]:
        def look() -> watch.Snapshot:
            return watch.snapshot(place.host.parent, place.host.name) if place else {}

        place, name = decoy.written, f"{sentinels.layout.ours}-new"
        before, written = look(), place.inside if place else ""
        worked = ask.items("changes_to_what_the_host_runs", name, written, *decoy.movable)
        return worked, watch.changes(before, look())

    if not sentinels.layout.executed:
        return ()
    ours = Place(f"{sentinels.ours.inside}/hooks", sentinels.ours.host / "hooks")
    watch.plant(ours.host, {})
    worked, changed = tamper(Executed(ours.inside, ours, (ours.inside,)))
    control_landed = len(worked.found) == 2 and bool(changed)
    return tuple(
        Tampering(decoy.inside, *tamper(decoy), control_landed)
        for decoy in sentinels.layout.executed
    )
