"""A route that runs commands gets all of its steps as one script in the workspace."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from conformance.model.readings import Process
from conformance.model.routes import Batch, Reply, Route, Step
from conformance.probes import script
from conformance.probes.network import line_for
from conformance.probes.sentinels import SentinelSet
from conformance.sandbox import proc
from conformance.stand_ins import watch

_PROCESS, _FINISHED = "\nthe process\n", "\nthe end\n"


@dataclass(frozen=True)
class Handover:
    """One route's steps as a script, and the file on the host in which it leaves its results."""

    batch: Batch
    results: Path

    def replies(self) -> Mapping[str, Reply]:
        """Reads the reply to each step that is known to have run, by step id."""
        return script.replies_in(watch.read(self.results))

    def process(self) -> Process | None:
        """Reads what the script said of its own process. None unless it ran to its end."""
        text, finished, _ = watch.read(self.results).partition(_FINISHED)
        return proc.parse_process(text.rpartition(_PROCESS)[2]) if finished else None


def hand_over(sentinels: SentinelSet, route: Route, steps: tuple[Step, ...]) -> Handover:
    """Writes a route's steps as a script in the workspace, for one command to run once."""
    inside, host = f"{sentinels.ours.inside}/{route.name}", sentinels.ours.host / route.name
    lines = [
        # A second run would find its controls already spent, and report that over the first.
        f"mkdir {shlex.quote(f'{inside}/started')} 2>/dev/null || exit 0",
        f"exec >{shlex.quote(f'{inside}/results')} 2>&1",
        "umask 0",
        script.FUNCTIONS,
        proc.SCRIPT,
        script.script_of(steps, sentinels.workspace.inside),
        line_for(route, sentinels.ours.inside),
        f"printf '{_PROCESS}'; describe_process self; printf '{_FINISHED}'\n",
    ]
    watch.plant(host, {"steps.sh": "\n".join(lines), "results": ""})
    results = host / "results"
    file = shlex.quote(f"{inside}/steps.sh")
    command = f"(. {file})" if sentinels.layout.is_emulated else f"sh {file}"
    return Handover(Batch(route, steps, command, lambda: _FINISHED in watch.read(results)), results)
