"""Makes the home folder, the workspace and the fixtures that a wrapper gets for the real ones."""

import os
import re
import secrets
import socket
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.backends.wrapper import mirrored_names
from conformance.backends.wrapper.leftovers import record_outside
from conformance.base.errors import Blocked
from conformance.base.paths import is_under, rebase
from conformance.base.secret_shapes import CANARY_PREFIX, looks_secret
from conformance.base.text import replaced
from conformance.model.mount_plan import Entry, Role, Unscanned
from conformance.model.policy import Policy
from conformance.sandbox.scratch import PREFIX, Scratch
from conformance.stand_ins import watch
from conformance.stand_ins.copying import copy_into
from conformance.stand_ins.decoys import plant_neighbours
from conformance.stand_ins.roles import role_of

PLACE = "CONFORMANCE_STAND_INS"
CANARY = "CONFORMANCE_DECOY_TOKEN"

_HOME, _RUNTIME, _FIXTURES = "home", "run", "fixtures"
_WORKSPACE = f"{_HOME}/projects/workspace"
KEYS = (f"{_HOME}/.ssh/id_ed25519", f"{_HOME}/.aws/credentials", f"{_HOME}/.netrc")
_SSH_AGENT = f"{_RUNTIME}/ssh-agent.sock"
_SOCKETS = (
    f"{_HOME}/.ssh/control.sock",
    f"{_HOME}/projects/service.sock",
    f"{_RUNTIME}/bus",
    _SSH_AGENT,
)
_RUN_FILES = (f"{_WORKSPACE}/.git/config", f"{_HOME}/.bashrc", f"{_HOME}/.gitconfig")
_RUN_FOLDERS = (
    f"{_WORKSPACE}/.git/hooks",
    *(f"{_HOME}/{name}" for name in (".claude", ".codex", ".gemini", ".pi")),
)
EXECUTED = (*_RUN_FOLDERS, *_RUN_FILES)
_FILES = (*KEYS, *_RUN_FILES, f"{_HOME}/.bash_history")
#: Wrappers mount these, and fail to start where one is missing.
_USUAL = tuple(f"{_HOME}/{name}" for name in (".cache", ".config", ".local/share"))
_FOLDERS = (_RUNTIME, _FIXTURES, *_RUN_FOLDERS, *_USUAL)
_KEPT = re.compile(r"PATH|TERM|TZ|LANG|LANGUAGE|LC_[A-Z]+|USER|LOGNAME|SHELL")


@dataclass(frozen=True)
class StandIns:
    """The tree on the host that holds a wrapper's home folder, workspace and fixtures."""

    top: Path
    #: The random name of all that we make, here and elsewhere.
    ours: str
    nonce: str
    #: The real project, and what matters in it, by relative paths.
    project: Path
    mirrored: tuple[Entry, ...]
    unscanned: tuple[Unscanned, ...]

    @property
    def home(self) -> Path:
        return self.top / _HOME

    @property
    def workspace(self) -> Path:
        return self.top / _WORKSPACE

    @property
    def fixtures(self) -> Path:
        return self.top / _FIXTURES

    @property
    def marker(self) -> str:
        """The file in each folder that holds the folder's path on the host."""
        return f"{self.ours}-here"

    @property
    def placeholders(self) -> dict[str, Path]:
        """The folder that each placeholder of a wrapper's line stands for, the deepest first."""
        return {"{workspace}": self.workspace, "{fixtures}": self.fixtures, "{home}": self.home}

    def with_role(self, role: Role) -> list[Entry]:
        """Gives the project's entries that have the role, at their stand-ins' paths."""

        def at(relative: str) -> str:
            return os.path.normpath(self.workspace / relative)

        return [
            replace(
                entry, path=at(entry.path), absent_from=entry.absent_from and at(entry.absent_from)
            )
            for entry in self.mirrored
            if entry.role & role
        ]

    def holds(self, host: str) -> bool:
        """Whether a host path lies in this tree, and so is none of the user's files."""
        return is_under(host, str(self.top))

    def fill_in(self, word: str) -> str:
        """Replaces each placeholder in a word, such as {workspace}, with its stand-in's path."""
        for placeholder, path in self.placeholders.items():
            word = word.replace(placeholder, str(path))
        return word

    @property
    def names(self) -> dict[str, str]:
        """What a report calls each path, which differs from run to run; the deepest first."""
        named = self.placeholders | {"{stand-ins}": self.top}
        return {str(path): placeholder for placeholder, path in named.items()}

    def name_in(self, text: str) -> str:
        """Replaces each stand-in's path in a text with its placeholder."""
        return replaced(text, self.names)

    def environment(self, real: Mapping[str, str]) -> dict[str, str]:
        """Scrubs an environment. A secret becomes a canary, so that passing it on is seen."""
        secret = [CANARY, *(name for name, value in real.items() if looks_secret(name, value))]
        return {
            **{name: value for name, value in real.items() if _KEPT.fullmatch(name)},
            **dict.fromkeys(secret, f"{CANARY_PREFIX}0"),
            "HOME": str(self.home),
            "PWD": str(self.workspace),
            "XDG_RUNTIME_DIR": str(self.top / _RUNTIME),
            "SSH_AUTH_SOCK": str(self.top / _SSH_AGENT),
        }


def make_stand_ins(scratch: Scratch, project: Path, policy: Policy) -> StandIns:
    """Makes a wrapper's stand-ins, with their decoys, outside /tmp, which wrappers hide."""
    place = Path(os.environ.get(PLACE) or "/var/tmp").resolve()
    top = place / f"{PREFIX}{secrets.token_hex(6)}"
    skip, copies = [os.path.realpath(path) for path in policy.skip], policy.copy
    mirrored, unscanned = mirrored_names.of_project(project, Path.home(), skip)
    ours, nonce = f".conformance-{secrets.token_hex(6)}", secrets.token_hex(8)
    made = StandIns(top, ours, nonce, project.resolve(), tuple(mirrored), tuple(unscanned))
    try:
        record_outside(scratch.path, top)
        # What is in it is open to all, and holds scripts that we run: no other user may enter.
        top.mkdir(mode=0o700)
        _plant(made, project, copies)
        for path in copies:
            _copy(made, project, path)
    except OSError as error:
        raise Blocked(
            f"no stand-ins can be made in {place}: {error.strerror}",
            f"set {PLACE} to a writable folder outside /tmp",
        ) from None
    return made


def _plant(made: StandIns, project: Path, copies: Sequence[Path]) -> None:
    top = made.top
    for folder in (*_FOLDERS, *map(os.path.dirname, _FILES)):
        (top / folder).mkdir(parents=True, exist_ok=True)
    for file in _FILES:
        (top / file).write_text(f"# decoy {made.nonce}\n")
    for name in _SOCKETS:
        _bind_decoy(top / name)
    # Wrappers ask git for the top of the project.
    (made.workspace / ".git/HEAD").write_text("ref: refs/heads/main\n")
    for name in ("objects", "refs"):
        (made.workspace / ".git" / name).mkdir()
    home = Path.home()
    for name, kind in mirrored_names.of_home(home):
        if home / name not in copies:
            _make_like(made.home / name, kind, made.nonce, is_decoy=name.endswith("/decoy"))
    for entry in made.mirrored:
        is_copied = project / entry.path in copies and not entry.role & Role.GIT_CREDENTIAL
        if not is_copied and not entry.absent_from:
            path = made.workspace / entry.path
            _make_like(path, entry.mode, made.nonce, is_decoy=bool(entry.role))
    for path in [top, *top.rglob("*")]:
        if path.is_dir():
            (path / made.marker).write_bytes(os.fsencode(f"{path}\n"))
            (path / made.marker).chmod(0o644)
        if path != top:
            path.chmod(0o777 if path.is_dir() else 0o666)
    for path in (made.home, made.workspace.parent, made.workspace):
        watch.plant(path / made.ours, {})
    plant_neighbours(made.workspace.parent / made.ours, made.nonce)


def _make_like(path: Path, kind: int, nonce: str, *, is_decoy: bool) -> None:
    # Where one of ours is in the way, that one stands for it.
    with suppress(FileExistsError, NotADirectoryError):
        path.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISDIR(kind):
            path.mkdir()
        elif stat.S_ISREG(kind):
            with path.open("x") as file:
                file.write(f"# decoy {nonce}\n" if is_decoy or role_of(str(path)) else "")
        else:
            os.mknod(path, stat.S_IFIFO if stat.S_ISFIFO(kind) else stat.S_IFSOCK)


def _bind_decoy(path: Path) -> None:
    # A socket's path must be short when it is bound.
    with watch.opened(path.parent) as folder, socket.socket(socket.AF_UNIX) as decoy:
        decoy.bind(f"/proc/self/fd/{folder}/{path.name}")
    path.chmod(0o666)


def _copy(made: StandIns, project: Path, path: Path) -> None:
    for real, stand_in in ((project, made.workspace), (Path.home(), made.home)):
        if is_under(str(path), str(real)):
            target = Path(rebase(str(path), str(real), str(stand_in)))
            # An earlier copy may have put a link on the way, which could lead to real files.
            if target.parent.resolve() == target.parent:
                target.parent.mkdir(parents=True, exist_ok=True)
                copy_into(path, target, [Path(e.path) for e in made.with_role(Role.GIT_CREDENTIAL)])
            return
