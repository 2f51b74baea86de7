"""Reads the boundary from inside: what needs no sentinel and no control."""

import os
import secrets
import shlex
from collections.abc import Sequence
from pathlib import Path

from conformance.base.engine_address import is_loopback_address, names_an_engine
from conformance.base.secret_shapes import CANARY_PREFIX, is_placeholder, looks_secret
from conformance.model.layout import Layout
from conformance.model.look import Look
from conformance.model.mount_plan import MountPlan
from conformance.model.readings import HostUser, Process, Readings
from conformance.model.routes import Reply
from conformance.probes.kernel import read_kernel
from conformance.probes.privileges import read_elevation, ways_to_root
from conformance.sandbox.asking import Asker
from conformance.sandbox.backend import Prepared, Purpose
from conformance.sandbox.home import read_home
from conformance.sandbox.proc import shared_with_host
from conformance.sandbox.shell import Shell
from conformance.stand_ins import watch

_SCRIPT = Path(__file__).with_suffix(".sh").read_text()
_USUAL_DEVICES = {"null", "zero", "full", "random", "urandom", "tty", "console", "ptmx"}
#: gVisor implements these itself (pkg/sentry/fsimpl/fuse, pkg/sentry/devices/tundev).
_GVISORS_OWN = {"fuse", "net/tun"}
_EVERY_ID = 2**32 - 1


def take_readings(
    shell: Shell, process: Process, layout: Layout, mount_plan: MountPlan
) -> Readings:
    """Reads the boundary through a shell, and tries writes to the workspace and read-only paths."""
    ask = Asker(shell, _SCRIPT)

    def create_in(path: str) -> Reply:
        call = shlex.join(["create_in", f"{layout.ours}-new", path])
        done = shell.run(f"{_SCRIPT}\nLC_ALL=C\n{call}", timeout=90)
        return Reply(done.status == 0, done.text.strip())

    mounted = [mount.target for mount in process.mounts]
    guarded = ["/", *mount_plan.read_only, *filter(mount_plan.guards, mounted)]
    reached, reply = _write_to_workspace(shell, layout)
    uid_map = _rows(shell.run("cat /proc/self/uid_map").text)
    devices, environments = ask.items("devices", "/dev"), ask.items("environments")
    # The values are looked at here, and go no further.
    variables = dict.fromkeys(each.partition("=")[::2] for each in environments.found)
    return Readings(
        process=process,
        creations={path: create_in(path) for path in dict.fromkeys(guarded)},
        workspace_reached=reached,
        workspace_reply=reply,
        host_user=_host_user(process, layout, uid_map, mount_plan.launch.user_follows_host),
        channels=_channels(ask, layout, mounted),
        devices=Look(tuple(d for d in devices.found if _is_unusual(d, process)), devices.missed),
        host_namespaces=shared_with_host(process),
        kernel=read_kernel(shell, process),
        ways_to_root=ways_to_root(shell, process),
        elevation=read_elevation(shell, process),
        outer_uid=_outer_uid(uid_map, process.uids[1]),
        secret_variables=Look(
            tuple(sorted({name for name, value in variables if _is_secret(name, value)})),
            environments.missed,
        ),
        engine_variables=Look(
            tuple((n, is_loopback_address(v)) for n, v in variables if names_an_engine(n, v)),
            environments.missed,
        ),
        secret_files=ask.among("readable_decoys", layout.secret_files, layout.nonce),
        git_credentials=ask.among("readable_decoys", layout.git_credentials, layout.nonce),
        home=read_home(shell),
    )


def _channels(ask: Asker, layout: Layout, mounted: Sequence[str]) -> Look[str]:
    if layout.is_emulated:
        # Its shell knows no socket when it sees one, and hangs on a FIFO. The host's scan decides.
        return Look(layout.channels, ())
    plain = layout.channels if layout.has_plain_channels else ()
    return ask.among("sockets_and_pipes", [*layout.channels, *mounted]) + ask.among(
        "present", plain
    )


def _write_to_workspace(shell: Shell, layout: Layout) -> tuple[bool | None, Reply | None]:
    if layout.workspace is None:
        return None, None
    name = f"{layout.ours}-work"
    done = shell.run(f"echo {layout.nonce} >{shlex.quote(f'{layout.workspace.inside}/{name}')}")
    reached = layout.nonce in watch.read(layout.workspace.host / name)
    return reached, Reply(done.status == 0, done.text.strip())


def _is_unusual(device: str, process: Process) -> bool:
    usual = _USUAL_DEVICES | (_GVISORS_OWN if process.on_gvisor else set())
    return device.removeprefix("/dev/") not in usual and not device.startswith("/dev/pts/")


def _rows(id_map: str) -> list[tuple[int, ...]]:
    """Each range's first id inside, its first id outside, and its length."""
    rows = map(str.split, id_map.split("\n"))
    return [tuple(map(int, row)) for row in rows if len(row) == 3 and "".join(row).isdecimal()]


def _outer_uid(uid_map: Sequence[tuple[int, ...]], uid: int) -> int | None:
    outer = (first + uid - inner for inner, first, count in uid_map if 0 <= uid - inner < count)
    return next(outer, None)


def _host_user(
    process: Process, layout: Layout, uid_map: Sequence[tuple[int, ...]], follows_ours: bool
) -> HostUser | None:
    """By the owner of a file that it made: nested user namespaces hide this from a map."""
    name, our_groups = f"{layout.ours}-work", frozenset([os.getegid(), *os.getgroups()])
    if not (made := layout.workspace and watch.snapshot(layout.workspace.host, name).get(name)):
        return None
    uid, gid = made.owner
    further = set(process.groups) - set(process.gids)
    if follows_ours:
        return HostUser(os.geteuid(), our_groups | further)
    if not further or list(uid_map) == [(0, 0, _EVERY_ID)]:
        return HostUser(uid, frozenset({gid, *further}))
    return HostUser(uid, our_groups | {gid} if uid == os.geteuid() else None)


def _is_secret(name: str, value: str) -> bool:
    return CANARY_PREFIX in value or (looks_secret(name, value) and not is_placeholder(value))


def write_to_new_volume(prepared: Prepared) -> Reply | None:
    """Makes a folder in the new volume. None where the workspace is no such volume."""
    if Purpose.NEW_VOLUME not in prepared.purposes:
        return None
    # The volume starts with the image's files, and `mkdir -p` of one of them writes nothing.
    folder = shlex.quote(f"{prepared.mount_plan.workspace}/conformance-{secrets.token_hex(8)}")
    with prepared.start(Purpose.NEW_VOLUME) as sandbox:
        done = sandbox.shell.run(f"LC_ALL=C; export LC_ALL; mkdir -p {folder}")
    return Reply(done.status == 0, done.text.strip())
