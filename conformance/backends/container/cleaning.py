"""Removes what a run recorded as made in an engine, and files that only an engine can remove."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from conformance.backends.container.engine import Engine, EngineRefused
from conformance.backends.container.resources import KINDS, await_removals, remove
from conformance.base.errors import Blocked
from conformance.base.quoting import quoted
from conformance.sandbox.scratch import IMAGE, MADE, PREFIX


def remove_recorded(engine: Engine, scratch: Path) -> None:
    """Removes the containers, volumes and networks that the run has not removed itself."""
    await_removals(scratch)
    records = [record.name.split(" ") for record in (scratch / MADE).iterdir()]
    ours = [each for each in records if each[0] == engine.program and each[-1].startswith(PREFIX)]
    # An engine finishes a `create` whose client was killed, so that one can appear late.
    for pause in (0, 1) if ours else ():
        time.sleep(pause)
        for kind in KINDS:
            if names := [each[-1] for each in ours if each[1] == kind]:
                remove(engine, kind, names)


def remove_foreign(scratch: Path, folder: Path) -> None:
    """Removes a folder with another uid's files, which only the engine that made them can do."""
    for record in scratch.glob(f"{IMAGE} *"):
        _, name, image = record.name.split(" ")
        with suppress(EngineRefused):
            if Engine(name).flavour.daemonless and os.geteuid() != 0:
                Engine(name).run("unshare", "rm", "-rf", "--", str(folder))
            else:
                Engine(name).run(
                    *("run", "--rm", "--pull=never", "--network=none", "--user=0", "--read-only"),
                    *("--cap-drop=ALL", "--cap-add=DAC_OVERRIDE", "--cap-add=FOWNER"),
                    *(f"--volume={folder}:/leftovers", "--entrypoint=rm", image),
                    *("-rf", "/leftovers"),
                )
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
    fix = f"sudo rm -r {quoted(str(folder))}"
    raise Blocked(f"{folder} holds files that cannot be removed", fix)
