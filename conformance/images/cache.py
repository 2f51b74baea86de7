"""What is downloaded once and used for both engines, and the locks that keep builds apart."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from conformance.base.errors import Blocked
from conformance.base.text import last_words
from conformance.base.timeouts import timeout


def cache_folder() -> Path:
    """Gives the user's cache folder for images. Raises Blocked if it cannot be written."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "conformance/images")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise Blocked(
            f"{folder} cannot be written: {error.strerror}",
            "set XDG_CACHE_HOME to a folder that you can write to",
        ) from None
    return folder


def fingerprint(parts: Mapping[str, bytes]) -> str:
    """Gives a short hash of the names and contents, whatever their order."""
    digest = hashlib.sha256()
    for name, content in sorted(parts.items()):
        digest.update(f"{name}\0{len(content)}\0".encode() + content)
    return digest.hexdigest()[:16]


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Holds a named lock against this user's threads and processes. A killed holder lets go."""
    with (cache_folder() / f"{name.replace('/', '-')}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, make: Callable[[Path], None]) -> Path:
    """Gives a cached file. If need be `make` writes it, aside, so that it is whole or absent."""
    path = cache_folder() / name
    with locked(name):
        if not path.exists():
            scratch = path.with_name(f"{name}.partial")
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            try:
                make(scratch / name)
                (scratch / name).rename(path)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return path


def run_tool(command: Sequence[str], *, cwd: Path, fix: str) -> None:
    """Runs a host program to its end. Raises Blocked, with `fix`, if it fails or hangs."""
    seconds = timeout(900)
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            encoding="utf-8",
            errors="replace",
            umask=0o022,
        )
    except subprocess.TimeoutExpired:
        raise Blocked(f"{command[0]} did not finish within {seconds:g} seconds", fix) from None
    except OSError as error:
        raise Blocked(f"{command[0]} cannot be run: {error.strerror}", fix) from None
    if done.returncode != 0:
        raise Blocked(f"{command[0]} failed: {_cause(done.stderr)}", fix)


def _cause(output: str) -> str:
    """npm and mmdebstrap mark their errors, and name the cause before the advice."""
    marked = re.findall(r"^(?:npm error|npm ERR!|E:) +(\S.*)", output, re.MULTILINE)
    return " ".join(marked[:3])[:400] or last_words(output)
