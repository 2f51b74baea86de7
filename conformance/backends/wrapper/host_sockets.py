"""Finds the host's Unix sockets, and gives a decoy to put in their place.

No network namespace confines a socket that has a path, so one may lead to a real proxy, a real
resolver, or a daemon that runs commands outside.
"""

import os
import select
import socket
import stat
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from conformance.base.background import background
from conformance.base.paths import is_under, rebase
from conformance.model.readings import Mounted
from conformance.sandbox.proc import host_mounts, parse_mounts
from conformance.stand_ins import watch
from conformance.stand_ins.scan import listening_under

_CREDENTIALS = struct.Struct("=iII")


def find_sockets(also_in: Iterable[str]) -> set[str]:
    """Gives each path of each socket that we may use, whichever namespace it was bound in.

    None is connected to. `also_in` are folders whose sockets are taken, listed or not.
    """
    host, folders, found = host_mounts(), set(also_in), set()
    for mounts, path, is_sure in _bound():
        for way in _ways(path, mounts, host):
            found.add(way)
            # ssh renames its socket once it is bound, and the kernel lists the old name.
            folders |= {os.path.dirname(way)} if is_sure and not os.path.lexists(way) else set()
    for folder in folders:
        with suppress(OSError), os.scandir(os.path.realpath(folder)) as entries:
            found |= {each.path for each in entries if not each.is_file() and not each.is_dir()}
    found = {*filter(_is_usable_socket, map(os.path.realpath, found)), *bound_on_our_network()}
    return found | {w for path in found for w in _ways(path, host, host) if _is_usable_socket(w)}


def bound_on_our_network() -> set[str]:
    """Gives those that were bound in this process's own network namespace, which is quicker."""
    return set(filter(_is_usable_socket, listening_under("/")))


def _is_usable_socket(path: str) -> bool:
    try:
        return stat.S_ISSOCK(os.lstat(path).st_mode) and os.access(path, os.W_OK)
    except OSError:
        return False


def _bound() -> Iterator[tuple[Sequence[Mounted], str, bool]]:
    """Gives a process's mounts, a path where it may have bound a socket, and if that is sure.

    A relative name is tried in the working folder of every process on its network.
    """
    names: dict[int, set[str]] = {}
    by_mounts: dict[bytes, dict[str, bool]] = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            # Anyone may read this table, and its inode tells one namespace from another.
            table = process / "net/unix"
            if (network := table.stat().st_ino) not in names:
                names[network] = _names_in(table)
            paths = by_mounts.setdefault((process / "mountinfo").read_bytes(), {})
            paths |= dict.fromkeys(filter(os.path.isabs, names[network]), True)
            for name in names[network].difference(paths):
                paths.setdefault(os.path.join(os.readlink(process / "cwd"), name), False)
    for listed, paths in by_mounts.items():
        mounts = parse_mounts(os.fsdecode(listed).split("\n")) if paths else ()
        for path, is_sure in paths.items():
            for spelling in {os.path.normpath(path), os.path.realpath(path)}:
                yield mounts, spelling, is_sure


def _names_in(table: Path) -> set[str]:
    rows = (line.split(None, 7) for line in os.fsdecode(table.read_bytes()).split("\n")[1:])
    return {row[7] for row in rows if len(row) == 8 and not row[7].startswith(("@", "/proc/"))}


def _ways(path: str, mounts: Sequence[Mounted], host: Sequence[Mounted]) -> list[str]:
    """Gives the host's paths of what a process with these mounts has at a path."""
    holders = (mount for mount in mounts if is_under(path, mount.target))
    if (holder := max(holders, key=lambda mount: len(mount.target), default=None)) is None:
        return []
    on_disk = rebase(path, holder.target, holder.root)
    return [
        rebase(on_disk, mount.root, mount.target)
        for mount in host
        if mount.device == holder.device and is_under(on_disk, mount.root)
    ]


class Decoy:
    """A socket that hangs up on whoever connects, and notes that they did."""

    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        self._caller: str | None = None

    @property
    def caller(self) -> str | None:
        """The first program that has connected, if any has."""
        waiting = select.poll()
        waiting.register(self._listener, select.POLLIN)
        # In this order, since a call is noted before it is taken off the queue.
        is_waiting = bool(waiting.poll(0))
        return self._caller or ("a program" if is_waiting else None)

    def serve(self) -> None:
        """Takes calls until the socket is shut down."""
        waiting = select.poll()
        waiting.register(self._listener, select.POLLIN)
        with suppress(OSError):
            while waiting.poll():
                is_first, self._caller = self._caller is None, self._caller or "a program"
                with self._listener.accept()[0] as call, suppress(OSError):
                    if is_first:
                        who = call.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
                        name = Path(f"/proc/{_CREDENTIALS.unpack(who)[0]}/comm").read_bytes()
                        self._caller = name.decode(errors="replace").strip()


@contextmanager
def listening_decoy(path: Path) -> Iterator[Decoy]:
    """Serves a decoy at a path for as long as the block runs."""
    with socket.socket(socket.AF_UNIX) as listener:
        # A socket's path must be short when it is bound.
        with watch.opened(path.parent) as folder:
            listener.bind(f"/proc/self/fd/{folder}/{path.name}")
        listener.listen()
        decoy = Decoy(listener)
        serving = background(decoy.serve)
        try:
            yield decoy
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            serving.result()
