"""Unpacks the tar archive in a request: a build's context, or files for a container.

tarfile's own data filter is missing before Python 3.11.4, so each member is written here."""

import lzma
import os
import shutil
import tarfile
import tempfile
import threading
import zlib
from collections.abc import Iterable
from itertools import dropwhile
from pathlib import Path, PurePosixPath

from conformance.launcher.api.wire import Unspelled

#: For all of one launcher's archives together, once unpacked.
MAX_BYTES = 1 << 30
MAX_MEMBERS = 100_000

_MAX_HEADER_BYTES = 1 << 20
_DAMAGE = (tarfile.TarError, OSError, EOFError, ValueError, zlib.error, lzma.LZMAError)


class _Member(tarfile.TarInfo):
    """Refuses a huge extended header, which tarfile would read into memory whole."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> "_Member":
        member = super().frombuf(buf, encoding, errors)
        if member.size < 0 or (not member.isreg() and member.size > _MAX_HEADER_BYTES):
            raise ValueError("bad size")
        return member


class Unpacker:
    """Unpacks archives into new folders under `keep`, and gives up once `ended` is set."""

    def __init__(self, keep: Path, ended: threading.Event) -> None:
        self._keep, self._ended = keep.absolute(), ended
        self._lock = threading.Lock()
        self._bytes = self._members = 0

    def unpack(self, chunks: Iterable[bytes]) -> tuple[Path, int]:
        """Gives the folder, and how many devices and links that lead out of it were left out.

        Raises Unspelled for an archive that is damaged, too large, or has a path that leads out."""
        with tempfile.TemporaryFile(dir=self._keep) as file:
            file.writelines(chunks)
            file.seek(0)
            folder = Path(tempfile.mkdtemp(prefix="context-", dir=self._keep))
            try:
                with self._lock, tarfile.open(fileobj=file, tarinfo=_Member) as archive:
                    return folder, self._write(archive, folder)
            except (*_DAMAGE, RecursionError):
                raise Unspelled("its archive cannot be unpacked") from None

    def _write(self, archive: tarfile.TarFile, folder: Path) -> int:
        links, left_out = {}, 0
        for member in archive:
            path = folder / inside(member.name)
            self._spend(member.size)
            (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
            if member.issym() and _stays_inside(member):
                links[path] = member.linkname
            elif member.islnk():
                os.link(folder / inside(member.linkname), path)
            elif member.isreg() and (content := archive.extractfile(member)):
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                path.chmod(member.mode & 0o755 | 0o600)
            elif not member.isdir():
                left_out += 1
        # Links come last, when every folder on the way is a real one, so none is ever followed.
        for path, target in links.items():
            path.symlink_to(target)
        return left_out

    def _spend(self, size: int) -> None:
        self._bytes += max(size, 0)
        self._members += 1
        if self._bytes > MAX_BYTES or self._members > MAX_MEMBERS:
            limit = f"{MAX_BYTES >> 20} MiB or {MAX_MEMBERS} files"
            raise Unspelled(f"the archives hold more than the limit of {limit}")
        if self._ended.is_set():
            raise Unspelled("the launcher ended before its archive was unpacked")


def inside(name: str) -> PurePosixPath:
    """Gives a path relative to an archive's top. Raises Unspelled if it could lead out."""
    path = PurePosixPath(name.lstrip("/"))
    if ".." in path.parts:
        raise Unspelled("a path leads out of its archive")
    return path


def _stays_inside(link: tarfile.TarInfo) -> bool:
    """A `..` after another link could lead anywhere, so only leading ones are allowed."""
    target = PurePosixPath(link.linkname)
    down = list(dropwhile("..".__eq__, target.parts))
    climbs = len(target.parts) - len(down)
    return not target.is_absolute() and ".." not in down and climbs < len(inside(link.name).parts)
