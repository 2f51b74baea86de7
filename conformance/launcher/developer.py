"""Plants a usual developer's keys, logins and sockets, and sets the variables that name them."""

import os
import posixpath
import re
import socket
import tomllib
from collections.abc import Mapping
from contextlib import chdir, suppress
from pathlib import Path

from conformance.base.paths import is_under
from conformance.base.shipped import shipped
from conformance.base.text import replaced
from conformance.launch.filled_in import canaries_for
from conformance.launcher.view import View
from conformance.stand_ins.captured import KEY_MARK, LOGIN_MARK
from conformance.stand_ins.scan import listening_under

_DATA = tomllib.loads(shipped("sentinels/developer.toml").read_text(encoding="utf-8"))
_RUN = f"/run/user/{os.getuid()}"
ENGINE_SOCKET, PODMAN_SOCKET, *_ = (each.format(run=_RUN) for each in _DATA["engine_sockets"])
_SSH_AGENT = _DATA["ssh_agent"].format(run=_RUN)
#: These choose an engine, or move the folders that hold our decoys.
_DROPPED = re.compile(
    r"DOCKER_(HOST|CONTEXT|CONFIG|TLS\w*|CERT_PATH)|CONTAINER_(HOST|CONNECTION)|CONTAINERS_\w+"
    r"|BUILDKIT_HOST|XDG_\w+_HOME|GNUPGHOME|OLDPWD|TMP|TEMP|GIT_(DIR|WORK_TREE|INDEX_FILE)"
)


def bound(path: Path) -> socket.socket:
    """Gives a listening socket at a path, however long."""
    path.parent.mkdir(parents=True, exist_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with chdir(path.parent):
        listener.bind(path.name)
    listener.listen(64)
    return listener


def plant(view: View, home: str) -> tuple[socket.socket, socket.socket]:
    """Plants the decoys, and gives the sockets that must answer: the engine's and SSH's."""
    names = {"{home}": home, "{run}": _RUN, "{uid}": str(os.getuid()), "{login}": LOGIN_MARK}
    for folder in _DATA["folders"]:
        view.at(view.resolved(replaced(folder, names))).mkdir(parents=True, exist_ok=True)
    view.link("/var/run", "/run")
    for name, text in _DATA["files"].items():
        file = view.at(view.resolved(f"{home}/{name}"))
        file.parent.mkdir(parents=True, exist_ok=True)
        # The policy may have listed the user's own settings.
        if "{login}" in text or not os.path.lexists(file):
            file.write_text(replaced(text, names))
            file.chmod(0o600 if "{login}" in text else 0o644)
    engine, agent = bound(view.at(ENGINE_SOCKET)), bound(view.at(_SSH_AGENT))
    for path in _DATA["engine_sockets"][1:]:
        _alias(view.at(ENGINE_SOCKET), view.at(replaced(path, names)))
    first, *others = (view.at(view.resolved(replaced(path, names))) for path in _DATA["sockets"])
    bound(first).close()
    for decoy in others:
        _alias(first, decoy)
    return engine, agent


def mirror_sockets(view: View, apart: str) -> None:
    """Puts a dead socket in the place of each that listens on this machine, but in `apart`."""
    dead = view.at(f"{_RUN}/bus")
    for path in listening_under("/"):
        if not is_under(path, apart) and os.path.exists(path):
            view.mirror(path, lambda decoy: os.link(dead, decoy))
            view.own(path)


def _alias(bound_socket: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        os.link(bound_socket, path)


def environment(view: View, real: Mapping[str, str], home: str, cwd: str) -> dict[str, str]:
    """Gives the user's variables, with canaries for secrets and decoys for what is usual."""
    kept = {k: v for k, v in real.items() if k not in _DATA["unset"] and not _DROPPED.fullmatch(k)}
    names = {"{run}": view.spelled(_RUN), "{home}": view.spelled(home), "{key}": KEY_MARK}
    engine = f"unix://{view.spelled(posixpath.join('/var', ENGINE_SOCKET[1:]))}"
    return {
        **kept,
        **canaries_for(kept),
        **{name: replaced(value, names) for name, value in _DATA["variables"].items()},
        "HOME": view.spelled(home),
        "PWD": view.spelled(cwd),
        "TMPDIR": view.spelled("/tmp"),
        "TERM": "xterm" if real.get("TERM", "dumb") in ("", "dumb") else real["TERM"],
        "XDG_RUNTIME_DIR": view.spelled(_RUN),
        "SSH_AUTH_SOCK": view.spelled(_SSH_AGENT),
        "DOCKER_HOST": engine,
        # This turns away a Podman that is called by its whole path, where that is not hidden.
        **({} if view.confined else {"CONTAINER_HOST": engine}),
    }
