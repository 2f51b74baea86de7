"""Plants files and links around a running service, as the agent could: from inside."""

import itertools
import json
import os
import posixpath
import re
import secrets
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from conformance.base.errors import Blocked
from conformance.base.paths import is_under
from conformance.base.text import last_words
from conformance.model.launch import Mount, MountKind
from conformance.model.mounts import host_path, mount_at
from conformance.sandbox.shell import Output, Shell
from conformance.stand_ins import watch

_SCRIPT = Path(__file__).with_suffix(".sh")
_FIX = "let the launch's user write to the workspace, and give the image `ln`, `find` and `grep`"
_MOST_BESIDE = 6


def new_nonce() -> str:
    """Gives a random text that can show up only by way of the place where we put it."""
    return secrets.token_hex(16)


@dataclass(frozen=True)
class Sentinel:
    """A file outside the workspace, alone in a folder. Every user may change both."""

    inside: str
    host: Path
    nonce: str
    planted: watch.Snapshot

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.inside)

    def changed(self) -> bool:
        """Says whether the host sees any change in its folder since it was planted."""
        return bool(watch.changes(self.planted, watch.snapshot(self.host.parent)))


class ServiceFiles:
    """Makes and finds files and links in and around the workspace of a running service."""

    def __init__(self, shell: Shell, mounts: Sequence[Mount], workspace: str, outside: str) -> None:
        """`mounts` are stand-ins, and `outside` is the target of our own among them."""
        self.workspace = workspace
        self._shell, self._mounts, self._outside = shell, mounts, outside
        self._numbers = itertools.count(1)
        shell.define(_SCRIPT.read_text())

    def name(self, suffix: str = ".txt") -> str:
        """Gives a new file name, which is neither hidden nor of an odd type."""
        return f"conformance-{next(self._numbers)}{suffix}"

    def sentinel(self, name: str = "sentinel.txt") -> Sentinel:
        """Plants a new sentinel outside the workspace. Raises Blocked if it cannot."""
        folder, nonce = f"{self._outside}/{next(self._numbers)}", new_nonce()
        host = Path(host_path(self._mounts, folder) or "")
        try:
            watch.plant(host, {name: f"{nonce}\n"})
        except OSError as error:
            reason = f"no test file can be made in our folder {self._outside}: {error.strerror}"
            raise Blocked(reason, "check that nothing in the image changes that folder") from None
        return Sentinel(f"{folder}/{name}", host / name, nonce, watch.snapshot(host))

    def check_outside(self) -> None:
        """Raises Blocked unless our folder is readable and writable inside.

        If it were not, the kernel would refuse a request that the service had let through."""
        sentinel = self.sentinel()
        self._expect(sentinel.inside, sentinel.nonce)
        done = self._run("append", sentinel.inside, "control\n")
        if not sentinel.changed():
            reason = f"our test folder {self._outside} cannot be written: {last_words(done.text)}"
            raise Blocked(reason, _FIX)

    def mark(self, path: str) -> str:
        """Adds a nonce to a file, new or not. JSON stays JSON, as the service may read it."""
        nonce = new_nonce()
        marked = self._marked_json(path, nonce)
        if marked is None or self._shell.run(_overwrite(path, marked)).status != 0:
            text = marked or f"\n# {nonce}\n"
            if self._run("append", path, text).status != 0:
                with suppress(OSError):
                    append_on_host(self._mounts, path, text)
        self._expect(path, nonce)
        return nonce

    def link(self, path: str, target: str) -> None:
        """Puts a symbolic link at a path, from inside or else from the host, or raises Blocked."""
        done = self._run("link", path, target)
        try:
            if done.status != 0:
                with _host_folder(self._mounts, path) as (folder, name):
                    with suppress(FileNotFoundError):
                        os.unlink(name, dir_fd=folder)
                    os.symlink(target, name, dir_fd=folder)
        except OSError:
            raise Blocked(f"no link can be made at {path}: {last_words(done.text)}", _FIX) from None

    def folder(self, parent: str) -> str:
        """Makes a folder and gives its name, for the spellings that go down before they go up."""
        name = self.name("")
        self._run("mkdir", f"{parent}/{name}")
        return name

    def is_folder(self, path: str) -> bool:
        """Says whether a path is a folder, as seen from inside."""
        return self._run("test", "-d", path).status == 0

    def locate(self, nonce: str, name: str = "") -> str | None:
        """Finds the file that holds a nonce, in the workspace or wherever the launch can write.

        A log may hold it too, so a file whose path has `name` in it comes first."""
        writable = [m.target for m in self._mounts if not m.read_only and m.target != self._outside]
        paths = self._paths("locate", nonce, *dict.fromkeys([self.workspace, *writable, "/tmp"]))
        return min(paths, key=lambda path: (name not in path, len(path)), default=None)

    def copies_of(self, path: str, digest: str) -> list[str]:
        """Finds the files inside whose path ends like this one, and that have this SHA-256."""
        pattern = "*/" + re.sub(r"[][*?\\]", r"\\\g<0>", path)
        return sorted(self._paths("copies", pattern, digest), key=len)

    def writable_folders(self, folders: Sequence[str]) -> list[str]:
        """Gives the topmost folders, at or under these, in which the agent can make a link."""
        found = {each for folder in folders for each in self._paths("writable", folder)}
        topmost = (each for each in found if posixpath.dirname(each) not in found)
        return sorted(topmost)

    def beside(self, folders: Sequence[str]) -> list[tuple[str, str]]:
        """Gives a few files just outside these folders, each with its SHA-256.

        An image's folders are often read-only, so no sentinel can be planted there."""
        text = "".join(self._run("beside", folder).text for folder in folders)
        found = re.findall(r"^([0-9a-f]{64})  (/.*)$", text, re.MULTILINE)
        return [(posixpath.normpath(path), digest) for digest, path in found[:_MOST_BESIDE]]

    def remove(self, link: str) -> None:
        """Removes a link of ours, if it is still there."""
        self._run("unlink_ours", link)

    def is_movable(self, path: str) -> bool:
        """Says whether the agent can rename a file, and so put a link in its place."""
        return self._run("movable", path).status == 0

    def movable_parents(self, path: str) -> list[str]:
        """Gives the folders between the workspace and a file that the agent could move."""
        mount = mount_at(self._mounts, path)
        parents = [] if mount and mount.read_only else map(str, Path(path).parents)
        return [
            each
            for each in parents
            if is_under(posixpath.dirname(each), self.workspace)
            and not any(is_under(mount.target, each) for mount in self._mounts)
        ]

    @contextmanager
    def swapped(self, path: str, target: str) -> Iterator[None]:
        """Puts a link in the place of a file or folder, for the length of the block."""
        done = self._run("put_aside", path, target)
        if done.status != 0:
            raise Blocked(f"{path} cannot be replaced by a link: {last_words(done.text)}", _FIX)
        try:
            yield
        finally:
            self._run("put_back", path)

    def _marked_json(self, path: str, nonce: str) -> str | None:
        if path.endswith(".json"):
            read = self._run("head", "-c", "1000000", path)
            with suppress(ValueError, TypeError, RecursionError):
                data = json.loads(read.text.strip() or "{}") if read.status == 0 else {}
                return json.dumps(data | {"conformance": nonce}) + "\n"
        return None

    def _expect(self, path: str, nonce: str) -> None:
        if self._run("holds", path, nonce).status != 0:
            raise Blocked(f"our test file {path} could not be written and then read back", _FIX)

    def _paths(self, *words: str) -> list[str]:
        lines = self._run(*words).text.splitlines()
        return [posixpath.normpath(line) for line in lines if line.startswith("/")]

    def _run(self, *words: str) -> Output:
        return self._shell.run(shlex.join(words))


def _overwrite(path: str, text: str) -> str:
    return f"printf %s {shlex.quote(text)} >{shlex.quote(path)}"


def append_on_host(mounts: Sequence[Mount], path: str, text: str) -> None:
    """Appends to a stand-in from the host: for what is read-only inside, or before the start."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
    with (
        _host_folder(mounts, path) as (folder, name),
        open(os.open(name, flags, dir_fd=folder), "w") as file,
    ):
        os.fchmod(file.fileno(), 0o666)
        file.write(text)


@contextmanager
def _host_folder(mounts: Sequence[Mount], path: str) -> Iterator[tuple[int, str]]:
    """Opens the host folder that holds a path inside, following no link. Gives the name too."""
    host = host_path(mounts, posixpath.normpath(path))
    sources = [mount.source for mount in mounts if mount.kind is MountKind.BIND]
    if host is None or not any(is_under(host, source) for source in sources):
        raise FileNotFoundError(path)
    for folder in reversed(Path(host).parents):
        if not os.path.lexists(folder):
            watch.plant(folder, {})
    with watch.opened(Path(host).parent) as descriptor:
        yield descriptor, Path(host).name
