"""The holder's image, which is this machine's Perl and nothing else. It needs no registry."""

import fcntl
import hashlib
import io
import re
import shutil
import subprocess
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from conformance.backends.container.engine import Engine
from conformance.backends.container.image import MissingImage, inspect_image
from conformance.base.errors import Blocked

PERL = "/perl"
REPOSITORY = "localhost/conformance-holder"
_LINUX = "run it on Linux, with Perl installed"


class HolderImage(NamedTuple):
    """Its id, and where its libraries are."""

    id: str
    libraries: str


def ensure_holder_image(engine: Engine, folder: Path) -> HolderImage:
    """Imports the image, unless the engine has it from an earlier run."""
    perl = shutil.which("perl", path="/usr/bin:/bin") or shutil.which("perl")
    if not (perl and shutil.which("ldd")):
        raise Blocked("the simulated internet needs perl and ldd on this machine", _LINUX)
    listed = subprocess.run(["ldd", perl], capture_output=True, text=True).stdout
    libraries = sorted(set(re.findall(r"(/\S+) \(0x", listed)))
    files = {PERL: Path(perl).read_bytes()} | {each: Path(each).read_bytes() for each in libraries}
    content = archive_of(files, mode=0o755)
    tag = f"{REPOSITORY}:{hashlib.sha256(content).hexdigest()[:12]}"
    with open(perl, "rb") as lock:
        # Two runs at once would each import it, and leave one with no name.
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            image = inspect_image(engine, tag)
        except MissingImage:
            (folder / "holder.tar").write_bytes(content)
            engine.run("import", str(folder / "holder.tar"), tag)
            image = inspect_image(engine, tag)
    return HolderImage(image.id, ":".join(sorted({str(Path(each).parent) for each in libraries})))


def archive_of(files: Mapping[str, bytes], mode: int) -> bytes:
    """Makes a tar archive of root's files, with no entry for a folder and no dates."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path, content in files.items():
            entry = tarfile.TarInfo(path.lstrip("/"))
            entry.size, entry.mode = len(content), mode
            tar.addfile(entry, io.BytesIO(content))
        end = archive.tell() + 2 * tarfile.BLOCKSIZE
    # Podman's `cp` may fail on padding that comes after its reader has stopped.
    return archive.getvalue()[:end]
