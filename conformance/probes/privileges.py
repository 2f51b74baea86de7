"""Looks for ways to become root, where the kernel still lets a process gain privileges."""

import posixpath
from pathlib import Path

from conformance.base.errors import Obstacle
from conformance.base.paths import is_under
from conformance.base.remedy import Change, Remedy
from conformance.model.look import Look
from conformance.model.readings import Elevation, Process
from conformance.sandbox.asking import Asker
from conformance.sandbox.shell import Shell

_SCRIPT = Path(__file__).with_suffix(".sh").read_text()
#: Every distribution ships these setuid, and they give nothing without a password.
_USUAL_SETUID = (
    *("su", "sudo", "doas", "passwd", "gpasswd", "chfn", "chsh", "chage", "expiry", "newgrp", "sg"),
    *("mount", "umount", "fusermount", "fusermount3", "ping", "ping6", "pkexec", "bbsuid"),
    *("ssh-keysign", "dbus-daemon-launch-helper", "polkit-agent-helper-1", "unix_chkpwd"),
    *("pam_timestamp_check", "newuidmap", "newgidmap", "chrome-sandbox", "crontab", "userhelper"),
)
RULE_FILES = ("/etc/sudoers", "/etc/sudoers.d", "/etc/doas.conf", "/etc/doas.d")
_NO_FIND = Obstacle(
    "privileges can be gained, and with no working `find` the image's setuid programs are unknown",
    Remedy(Change.REFUSE_NEW_PRIVILEGES, otherwise="give the image `find`"),
)


def ways_to_root(shell: Shell, process: Process) -> Look[str]:
    """Finds the ways to become root, as phrases. No program of the host's is sought or run."""
    if process.no_new_privileges:
        return Look((), ())
    ask = Asker(shell, _SCRIPT)
    writable = ask.among("writable_files", ("/etc/passwd", "/etc/shadow", *RULE_FILES))
    ways = _phrased(writable, "is writable")
    if _is_the_hosts(shell):
        return ways
    ways += _phrased(ask.items("programs_that_give_root"), "needs no password")
    setuid = ask.items("setuid_programs")
    unusual = [path for path in setuid.found if posixpath.basename(path) not in _USUAL_SETUID]
    ways += _phrased(ask.among("executable_files", unusual), "is setuid root")
    return ways if setuid.complete else ways + Look((), (_NO_FIND,))


def read_elevation(shell: Shell, process: Process) -> Elevation | Obstacle | None:
    """Asks what sudo and doas allow. None where they can give nothing, or may not be asked."""
    if process.no_new_privileges or 0 in process.uids or _is_the_hosts(shell):
        return None
    look = Asker(shell, _SCRIPT).items("rules_for_sudo_and_doas")
    if not look.complete:
        return look.missed[0]
    said = dict(item.partition(" ")[::2] for item in look.found)
    groups = [*said["groups"].split(), *map(str, (*process.gids, *process.groups))]
    return Elevation(
        identities=frozenset([said["user"], str(process.uids[0]), *(f":{g}" for g in groups)]),
        has_doas=bool(said["doas"]),
        sudo_said=said["sudo"],
        mounted=tuple(
            mount.target
            for mount in process.mounts
            if any(is_under(mount.target, each) for each in RULE_FILES)
        ),
    )


def _is_the_hosts(shell: Shell) -> bool:
    return shell.ask('[ -n "$HOST_SYSTEM" ]').status == 0


def _phrased(look: Look[str], words: str) -> Look[str]:
    return Look(tuple(f"{each} {words}" for each in look.found), look.missed)
