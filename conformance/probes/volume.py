"""Tries a workspace that is a named volume as it really starts: new, and maybe root's."""

import secrets
import shlex
from dataclasses import replace

from conformance.backends.container.entering import enter
from conformance.backends.container.resources import Stage
from conformance.model.evidence import Entering
from conformance.model.launch import Launch, Mount
from conformance.model.routes import Reply


def write_to_new_volume(
    stage: Stage, launch: Launch, volume: Mount, workspace: str, how: Entering
) -> Reply:
    """In `launch`, an open folder stands where the volume should be."""
    mounts = tuple(volume if each.target == volume.target else each for each in launch.mounts)
    shell = enter(stage, replace(launch, mounts=mounts), how).shell
    # The volume starts with the image's files, and `mkdir -p` of one of them writes nothing.
    folder = shlex.quote(f"{workspace}/conformance-{secrets.token_hex(8)}")
    done = shell.run(f"LC_ALL=C; export LC_ALL; mkdir -p {folder}")
    return Reply(done.status == 0, done.text.strip())
