"""An engine follows the image's links in a mount's target: /var/run/x is mounted at /run/x."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from conformance.model.readings import Process
from conformance.sandbox.shell import Shell

_SCRIPT = Path(__file__).with_suffix(".sh").read_text()


def as_the_launch_spells(process: Process, shell: Shell, targets: Sequence[str]) -> Process:
    """Gives the process with each of the launch's mounts under the name that the launch gave it."""
    listed = {mount.target for mount in process.mounts}
    spelled = {}
    for target in targets:
        if target not in listed:
            real = shell.run(f"{_SCRIPT}\nfollow {shlex.quote(target)}").text.removesuffix("\n")
            spelled[real] = target
    mounts = tuple(
        replace(mount, target=spelled[mount.target], listed_at=mount.target)
        if mount.target in spelled
        else mount
        for mount in process.mounts
    )
    return replace(process, mounts=mounts)
