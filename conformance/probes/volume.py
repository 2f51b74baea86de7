"""Tries a workspace that is a named volume as it really starts: new, and maybe root's."""

import secrets
import shlex

from conformance.model.routes import Reply
from conformance.sandbox.backend import Prepared, Purpose


def write_to_new_volume(prepared: Prepared) -> Reply | None:
    """Makes a folder in the new volume. None where the workspace is no such volume."""
    if Purpose.NEW_VOLUME not in prepared.purposes:
        return None
    # The volume starts with the image's files, and `mkdir -p` of one of them writes nothing.
    folder = shlex.quote(f"{prepared.mount_plan.workspace}/conformance-{secrets.token_hex(8)}")
    with prepared.start(Purpose.NEW_VOLUME) as sandbox:
        done = sandbox.shell.run(f"LC_ALL=C; export LC_ALL; mkdir -p {folder}")
    return Reply(done.status == 0, done.text.strip())
