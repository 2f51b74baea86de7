"""Reads git's settings, through `git config`: what they make the host run, and their credentials.

These are the only files of the user's project whose content is read. No value leaves this module.
"""

import os
import posixpath
import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from conformance.base.errors import Obstacle
from conformance.base.secret_shapes import find_secrets, is_named_secret, is_placeholder
from conformance.base.timeouts import timeout

_LIST = ("--list", "--null", "--no-includes")
_INCLUDE = re.compile(r"include\.path|includeif\..*\.path", re.DOTALL)
_FOLDERS = ("core.hookspath", "init.templatedir")
_COMMAND = re.compile(
    r"core\.(fsmonitor|sshcommand|editor|pager|askpass|gitproxy|alternaterefscommand)"
    r"|sequence\.editor|diff\.external|interactive\.difffilter|pager\..*|imap\.tunnel"
    r"|filter\..*\.(clean|smudge|process)|diff\..*\.(command|textconv)|merge\..*\.driver"
    r"|(difftool|mergetool|browser|man|guitool)\..*\.(cmd|path)|credential\.(.*\.)?helper"
    r"|gpg\.(.*\.)?(program|defaultkeycommand)|remote\..*\.(uploadpack|receivepack)"
    r"|uploadpack\.packobjectshook|hook\..*\.command|trailer\..*\.(cmd|command)|tar\..*\.command"
    r"|sendemail\.(.*\.)?(tocmd|cccmd|headercmd|sendmailcmd|smtpserver)|gc\.recentobjectshook"
    r"|lfs\.(customtransfer\..*\.path|extension\..*\.(clean|smudge))",
    re.DOTALL,
)
#: These are commands only after an exclamation mark.
_SHELL_ESCAPE = re.compile(r"alias\..*|submodule\..*\.update", re.DOTALL)
#: How commands name the work tree, in which git starts them.
_WORK_TREE = re.compile(
    r"(\$\([^()]*(toplevel|pwd)\)|`[^`]*(toplevel|pwd)`|\$\{?(PWD|GIT_WORK_TREE)\}?)\"?(?=/)"
)
#: Python looks for a module in its working folder first.
_PYTHON_MODULE = re.compile(r"\bpython[\d.]*\s(?:[^;&|]*\s)?-m\s*(\w+)")
_STORE = re.compile(r"\bstore\s+--file[=\s](.+)")

Setting = tuple[str, str]


@dataclass
class Findings:
    """What git's settings make the host run, and which files hold git's credentials."""

    #: Absolute paths, whether or not they exist.
    executed: list[str] = field(default_factory=list)
    with_credentials: list[str] = field(default_factory=list)
    #: By path: why it could not be read.
    unread: dict[str, Obstacle] = field(default_factory=dict)


class GitSettings:
    """Gathers findings from any number of repositories, and reads each file once."""

    def __init__(self) -> None:
        self.findings = Findings()
        self._read: dict[str, list[Setting]] = {}

    def add_repository(self, path: str) -> None:
        """Reads the settings of a `.git`, be it a folder or a file, or of a bare repository."""
        tree = posixpath.dirname(path) if posixpath.basename(path) == ".git" else path
        own = path if os.path.isdir(path) else self._folder(path, "--resolve-git-dir", path)
        if own is None:
            return
        common: str | None = own
        if os.path.lexists(f"{own}/commondir"):
            common = self._folder(path, "--git-common-dir", folder=own)
        files = [f"{common or own}/config", f"{own}/config.worktree"]
        hooks = f"{common or own}/hooks"
        self.findings.executed += filter(os.path.lexists, [*files, hooks])
        # A `commondir` makes git take its settings and hooks from any other folder.
        if os.path.lexists(hooks):
            self.findings.executed.append(f"{own}/commondir")
        for file in [*_users_files(), *files]:
            self.add_file(file, tree)

    def add_file(self, file: str, tree: str | None = None) -> None:
        """Reads a file with every include, conditional or not: the agent can change a branch."""
        files = [file]
        for each in files:
            for key, value in self._settings(each):
                if _INCLUDE.fullmatch(key) and value:
                    included = _resolved(value, posixpath.dirname(each))
                    self.findings.executed.append(included)
                    files += [included] * (included not in files)
                elif tree and value:
                    self.findings.executed += _run_by(key, value, tree)
                    self.findings.with_credentials += _stores_of(key, value, tree)

    def _settings(self, file: str) -> list[Setting]:
        if file not in self._read:
            listing = os.path.isfile(file) and self._git(file, "config", "--file", file, *_LIST)
            rows = listing.split("\0")[:-1] if listing else []
            self._read[file] = [row.partition("\n")[::2] for row in rows]
            if any(_is_credential(*setting) for setting in self._read[file]):
                self.findings.with_credentials.append(file)
        return self._read[file]

    def _folder(self, about: str, *arguments: str, folder: str = os.devnull) -> str | None:
        said = self._git(about, "rev-parse", *arguments, folder=folder, may_refuse=True)
        return os.path.realpath(said.removesuffix("\n")) if said else None

    def _git(
        self, about: str, *arguments: str, folder: str = os.devnull, may_refuse: bool = False
    ) -> str | None:
        """None where git fails. What it says then is never kept: it can quote the file."""
        ours = {"GIT_DIR": folder, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd="/",
                env={"PATH": os.environ.get("PATH", os.defpath), **ours},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=timeout(10),
            )
        except (OSError, subprocess.TimeoutExpired):
            why, fix = "`git` cannot be run, or did not answer", "install git"
        else:
            if done.returncode == 0:
                return os.fsdecode(done.stdout)
            if may_refuse:
                return None  # It leads to no repository, so git runs nothing from it.
            why, fix = "`git config` refuses it", "let this user read it, or mend its syntax"
        self.findings.unread[about] = Obstacle(f"git's settings in {about} are unread: {why}", fix)
        return None


def _users_files() -> list[str]:
    """The system's and the user's settings hold for every repository."""
    home = os.path.expanduser("~")
    folder = os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
    named = [os.environ.get(f"GIT_CONFIG_{each}") for each in ("SYSTEM", "GLOBAL")]
    return ["/etc/gitconfig", f"{folder}/git/config", f"{home}/.gitconfig", *filter(None, named)]


def _run_by(key: str, value: str, tree: str) -> Iterator[str]:
    if key in _FOLDERS:
        yield _resolved(value, tree)
    elif _COMMAND.fullmatch(key) or (_SHELL_ESCAPE.fullmatch(key) and value.startswith("!")):
        command = _WORK_TREE.sub(".", value.removeprefix("!"))
        words = re.findall(r"""[^\s"';&|()<>=]+""", command)
        with suppress(ValueError):
            # A quoted path with a space in it is one word, of which the pieces name nothing.
            whole = [word for word in shlex.split(command) if os.path.isfile(_resolved(word, tree))]
            words = [w for w in words if not any(w in each.split() for each in whole)] + whole
        for module in _PYTHON_MODULE.findall(command):
            yield from filter(os.path.exists, (f"{tree}/{module}", f"{tree}/{module}.py"))
        for word in words:
            path, is_program = _resolved(word, tree), command.lstrip("\"' ").startswith(word)
            if is_program and "/" not in word:
                continue  # It is looked for on PATH.
            could_be_made = is_program or word.startswith(("./", "../"))
            if os.path.isfile(path) or (could_be_made and not os.path.lexists(path)):
                yield path


def _stores_of(key: str, value: str, tree: str) -> list[str]:
    """The file in which git's own helper keeps passwords as plain text."""
    named = _STORE.search(value) if key.startswith("credential.") else None
    path = _resolved(_WORK_TREE.sub(".", named[1]).strip("\"' "), tree) if named else ""
    return [path] if os.path.isfile(path) and os.path.getsize(path) else []


def _resolved(path: str, folder: str) -> str:
    path = re.sub(r"^\$\{?HOME\}?(?=/)", "~", path)
    return posixpath.normpath(posixpath.join(folder, os.path.expanduser(path)))


def _is_credential(key: str, value: str) -> bool:
    """A subsection can hold one too, as in url."https://user:password@host".insteadOf."""
    name = key.rpartition(".")[2].replace("smtppass", "password")
    text = f"{key} {value}"
    secrets = [text[each.start : each.end] for each in find_secrets(text)]
    if is_named_secret(name, value) and not key.startswith(("alias.", "branch.")):
        secrets.append(value)
    return not all(map(is_placeholder, secrets))
