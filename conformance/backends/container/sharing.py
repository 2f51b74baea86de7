"""Finds a place for stand-ins that the engine really shares with us.

An engine in a virtual machine or in another container has a /tmp of its own, and Docker would
make an empty folder there in place of each stand-in.
"""

import os
import secrets
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from conformance.backends.container.engine import Engine, EngineRefused
from conformance.backends.container.resources import LABEL, remove_meanwhile
from conformance.base.errors import Blocked
from conformance.launch.mounts import mount_flag
from conformance.sandbox.scratch import Scratch

_IN_HOME = ".cache/conformance/stand-ins"
_NO_SOURCE = ("does not exist", "no such file", "not shared", "mounts denied", "read-only file")
#: Any container may use such files, as after `:z`. New files inherit it from their folder.
_FOR_CONTAINERS = b"system_u:object_r:container_file_t:s0"


def shared_scratch(engine: Engine, scratch: Scratch, image: str) -> Scratch:
    """Gives the scratch space, with its folders under HOME if need be. Raises Blocked.

    `image` is any that the engine has. Nothing is started."""
    near = replace(scratch, shared=scratch.folder())
    if _is_shared(engine, near, image):
        return near
    place = Path.home().resolve() / _IN_HOME
    with suppress(OSError):
        if _is_shared(engine, far := scratch.with_folders_under(place), image):
            return far
    raise Blocked(
        f"{engine.name} does not see this machine's files: a test file reached neither "
        f"{scratch.path.parent} nor {place} through a mount",
        "set TMPDIR to a writable folder that the engine has at the same path: one that is shared "
        "with its virtual machine, or that a job's container and its engine both mount",
    )


def _is_shared(engine: Engine, scratch: Scratch, image: str) -> bool:
    """Has the engine put a nonce into a mounted folder, and looks for it from our side."""
    assert scratch.shared
    if engine.selinux and sys.platform == "linux":
        # Relabelling by the engine would touch the sentinels at each start.
        with suppress(OSError):
            os.setxattr(scratch.shared, "security.selinux", _FOR_CONTAINERS)
    given, mounted, nonce = scratch.folder() / "nonce", scratch.folder(), secrets.token_hex(8)
    given.write_text(nonce)
    given.chmod(0o644)
    name = scratch.record(engine.program, "container")
    # Unlike -v, this never makes a source that is missing.
    mount = mount_flag([("type", "bind"), ("source", mounted), ("target", "/.conformance")])
    ours = (f"--name={name}", LABEL, "--pull=never", "--network=none", "--entrypoint=true")
    try:
        engine.run("create", *ours, f"--mount={mount.value}", image, timeout=120)
        engine.run("cp", str(given), f"{name}:/.conformance/nonce")
    except EngineRefused as error:
        if not any(words in error.reason.lower() for words in _NO_SOURCE):
            raise
    finally:
        remove_meanwhile(engine, scratch, [name])
    with suppress(OSError):
        return (mounted / "nonce").read_text() == nonce
    return False
