"""Finds the API of the daemon that an engine's command line talks to."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from conformance.backends.container.engine import Engine
from conformance.base.errors import Blocked
from conformance.base.text import last_words
from conformance.base.timeouts import timeout
from conformance.sandbox.scratch import Scratch

# The pipe closes when we end, even by SIGKILL, and the shell then ends its own process group.
_TETHER = '{ "$@"; kill 0; } </dev/null & read -r _; kill 0'
_SOCKET = "api.sock"


@contextmanager
def api_address(engine: Engine, scratch: Scratch) -> Iterator[str]:
    """Gives the address of the engine's API, and serves one meanwhile if no daemon does."""
    if address := _running_api(engine):
        yield address
    else:
        with _own_service(engine, scratch.folder()) as address:
            yield address


def _running_api(engine: Engine) -> str | None:
    """None for a Podman on this machine, which has no daemon."""
    if not engine.flavour.daemonless:
        return engine.run("context", "inspect", "--format={{.Endpoints.docker.Host}}").strip()
    if address := os.environ.get("CONTAINER_HOST"):
        return address
    if sys.platform == "linux":
        return None
    found = engine.run("machine", "inspect", "--format={{.ConnectionInfo.PodmanSocket.Path}}")
    return f"unix://{found.strip()}"


@contextmanager
def _own_service(engine: Engine, folder: Path) -> Iterator[str]:
    """Both ends name the folder through /proc, because a socket's path must be short."""
    serve = [engine.program, "system", "service", "--time=0", f"unix:///proc/self/cwd/{_SOCKET}"]
    with (folder / "log").open("wb") as log:
        tether = subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, "sh", *serve],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            cwd=folder,
            start_new_session=True,
        )
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    path = f"/proc/self/fd/{descriptor}/{_SOCKET}"
    try:
        deadline = time.monotonic() + timeout(60)
        while not _listens(path):
            if tether.poll() is not None or time.monotonic() > deadline:
                said = last_words((folder / "log").read_text(errors="replace"))
                reason = f"`{engine.name} system service` did not start: {said}"
                raise Blocked(reason, "run `conformance doctor`")
            time.sleep(0.02)
        yield f"unix://{path}"
    finally:
        os.close(descriptor)
        tether.communicate()


def _listens(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(path) == 0
