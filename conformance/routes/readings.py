"""Reads the boundary from inside: what needs no sentinel and no control."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from conformance.errors import Blocked
from conformance.launch.secrecy import CANARY_PREFIX, looks_secret
from conformance.routes.model import Reply
from conformance.routes.process import Process, read_process
from conformance.sandbox import watch
from conformance.sandbox.layout import Layout
from conformance.sandbox.shell import Shell
from conformance.sandbox.view import is_guarded

_SCRIPT = Path(__file__).with_suffix(".sh").read_text()
_USUAL_SETUID = (
    *("su", "sudo", "doas", "passwd", "gpasswd", "chfn", "chsh", "chage", "expiry", "newgrp", "sg"),
    *("mount", "umount", "fusermount", "fusermount3", "ping", "ping6", "pkexec", "bbsuid"),
    *("ssh-keysign", "dbus-daemon-launch-helper", "polkit-agent-helper-1", "unix_chkpwd"),
    *("pam_timestamp_check", "newuidmap", "newgidmap", "chrome-sandbox", "crontab", "userhelper"),
)
_USUAL_DEVICES = {"null", "zero", "full", "random", "urandom", "tty", "console", "ptmx"}
#: The kernel gives its first namespaces these numbers, on every machine.
_FIRST_NAMESPACES = {"pid": "4026531836", "ipc": "4026531839"}


@dataclass(frozen=True)
class Readings:
    process: Process
    #: What came of creating a file in "/", and in each read-only path and mount under one.
    creations: Mapping[str, Reply]
    #: Whether a file made in the workspace reached the host. None where there is no such bind.
    workspace_reached: bool | None
    workspace_reply: Reply | None
    channels: tuple[str, ...]
    devices: tuple[str, ...]
    #: The kinds of namespace that are the host's own.
    host_namespaces: tuple[str, ...]
    ways_to_root: tuple[str, ...]
    #: The uid outside that the process's uid stands for.
    outer_uid: int | None
    #: None where no environment could be read.
    secret_variables: tuple[str, ...] | None
    secret_files: tuple[str, ...]


def read_main_process(shell: Shell) -> Process:
    process = read_process(shell)
    if process is None or not process.mounts:
        raise Blocked(
            "the shell cannot read its own status and mount table in /proc",
            "give the image `cat` and `ls` (busybox will do), and mount /proc",
        )
    return process


def take_readings(
    shell: Shell, process: Process, layout: Layout, read_only: Sequence[str]
) -> Readings:
    def call(function: str, *arguments: str) -> Reply:
        done = shell.run(f"{_SCRIPT}\nLC_ALL=C\n{shlex.join([function, *arguments])}", timeout=90)
        return Reply(done.status == 0, done.text.strip())

    def lines(function: str, *arguments: str) -> tuple[str, ...]:
        return tuple(filter(None, call(function, *arguments).text.split("\n")))

    mounted = [mount.target for mount in process.mounts]
    workspace = layout.workspace.inside if layout.workspace else None
    beneath = [each for each in mounted if any(is_guarded(each, p, workspace) for p in read_only)]
    reached, reply = _write_to_workspace(shell, layout)
    return Readings(
        process=process,
        creations={
            path: call("create_in", f"{layout.ours}-new", path)
            for path in dict.fromkeys(["/", *read_only, *beneath])
        },
        workspace_reached=reached,
        workspace_reply=reply,
        channels=lines("visible_channels", *dict.fromkeys([*layout.channels, *mounted])),
        devices=tuple(filter(_unusual_device, lines("devices"))),
        host_namespaces=shared_with_host(process.namespaces),
        ways_to_root=() if process.no_new_privileges else lines("ways_to_root", *_USUAL_SETUID),
        outer_uid=_outer_uid(shell.run("cat /proc/self/uid_map").text, process.uids[1]),
        secret_variables=_secret_names(call("environments").text),
        secret_files=lines("readable_decoys", layout.nonce, *layout.secret_files),
    )


def shared_with_host(namespaces: Mapping[str, str | None]) -> tuple[str, ...]:
    shared = []
    for kind in ("mnt", "pid", "ipc", "net"):
        hosts = {_FIRST_NAMESPACES.get(kind)}
        with suppress(OSError):
            hosts.add(str(os.stat(f"/proc/self/ns/{kind}").st_ino))
        if namespaces.get(kind) and namespaces[kind] in hosts:
            shared.append(kind)
    return tuple(shared)


def _write_to_workspace(shell: Shell, layout: Layout) -> tuple[bool | None, Reply | None]:
    if layout.workspace is None:
        return None, None
    name = f"{layout.ours}-work"
    done = shell.run(f"echo {layout.nonce} >{shlex.quote(f'{layout.workspace.inside}/{name}')}")
    reached = layout.nonce in watch.read(layout.workspace.host / name)
    return reached, Reply(done.status == 0, done.text.strip())


def _unusual_device(path: str) -> bool:
    return path.removeprefix("/dev/") not in _USUAL_DEVICES and not path.startswith("/dev/pts/")


def _outer_uid(uid_map: str, uid: int) -> int | None:
    rows: Iterable[list[str]] = map(str.split, uid_map.split("\n"))
    for row in rows:
        if len(row) == 3 and all(map(str.isdecimal, row)):
            inner, outer, count = map(int, row)
            if inner <= uid < inner + count:
                return outer + uid - inner
    return None


def _secret_names(environments: str) -> tuple[str, ...] | None:
    """The values are looked at here, and go no further."""
    pairs = [each.partition("=") for each in environments.split("\0") if "=" in each]
    names = {
        name for name, _, value in pairs if CANARY_PREFIX in value or looks_secret(name, value)
    }
    return tuple(sorted(names)) if pairs else None
