"""Looks for ways to become root, where the kernel still lets a process gain privileges."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from conformance.base.errors import Obstacle
from conformance.base.paths import is_under
from conformance.model.look import Look
from conformance.model.process import Process
from conformance.model.readings import Elevation
from conformance.routes.asking import Asker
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
    "add --security-opt=no-new-privileges, or give the image `find`",
)
#: sudo has answered for this user, or cannot work in this sandbox.
_SUDO_ANSWERS = re.compile(
    r"may run the following|not allowed to run|may not run|do not exist in the passwd"
    r"|unable to change to|unable to set|PERM_\w+: setres|must be owned by uid 0"
    r"|effective uid is not 0"
)
_DOAS_RULE = re.compile(
    r"(?P<action>permit|deny)\s+"
    r"(?P<options>(?:(?:nopass|nolog|persist|keepenv|setenv\s*\{[^}]*\})\s+)*)"
    r"(?P<who>\S+)(?:\s+as\s+(?P<target>\S+))?(?:\s+cmd\s+(?P<command>.+))?"
)


@dataclass(frozen=True)
class Rule:
    """A command that sudo or doas runs with no password."""

    program: str
    #: With its arguments, or ALL.
    command: str


def ways_to_root(shell: Shell, process: Process) -> Look[str]:
    """Each way as a phrase. Nothing of the host's own system is searched for or tried."""
    if process.no_new_privileges:
        return Look((), ())
    ask = Asker(shell, _SCRIPT)
    ways = _phrased(
        ask.among("writable_files", ("/etc/passwd", "/etc/shadow", *RULE_FILES)), "is writable"
    )
    if _is_the_hosts(shell):
        return ways
    ways += _phrased(ask.items("programs_that_give_root"), "needs no password")
    setuid = ask.items("setuid_programs")
    unusual = [path for path in setuid.found if posixpath.basename(path) not in _USUAL_SETUID]
    ways += _phrased(ask.among("executable_files", unusual), "is setuid root")
    return ways if setuid.complete else ways + Look((), (_NO_FIND,))


def read_elevation(shell: Shell, process: Process) -> Elevation | Obstacle | None:
    """None where neither sudo nor doas can give this process anything, or may be asked."""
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


def rules_without_password(elevation: Elevation, files: Mapping[str, str] | None) -> Look[Rule]:
    """`files` holds the image's rule files by path, as root reads them. None if it did not."""
    rules = [*_of_sudo(elevation.sudo_said, elevation.identities)]
    doubts = [f"{path} is a mount, whose content is not read" for path in elevation.mounted]
    if not (elevation.sudo_said or elevation.has_doas):
        return Look((), ())

    def settings(program: str) -> list[str]:
        texts = (text for path, text in sorted((files or {}).items()) if program in path)
        lines = "\n".join(texts).replace("\\\n", " ").split("\n")
        return [line.partition("#")[0].strip() for line in lines]

    if elevation.sudo_said and not _SUDO_ANSWERS.search(elevation.sudo_said):
        # sudo lists a user's rules if any needs no password, unless `listpw` says otherwise or
        # only the defaults for one command or one target user waive it.
        sudoers = "\n".join(settings("sudoers"))
        hides = re.search(r"listpw|Defaults[!>].*!\s*authenticate", sudoers)
        is_usual = "password is required" in elevation.sudo_said and not hides
        if not is_usual and (files is None or re.search(r"NOPASSWD|!authenticate", sudoers)):
            doubts.append(f"sudo does not list them ({elevation.sudo_said.strip()[-200:]})")
    if elevation.has_doas and files is None:
        doubts.append("doas.conf could not be read")
    elif elevation.has_doas:
        rules += _of_doas(settings("doas"), elevation.identities)
    fix = "add --security-opt=no-new-privileges, or keep rules in the image that sudo lists"
    missed = (Obstacle(f"the rules of sudo and doas are unknown: {each}", fix) for each in doubts)
    return Look(tuple(dict.fromkeys(rules)), tuple(missed))


def _of_sudo(listing: str, identities: frozenset[str]) -> Iterator[Rule]:
    defaults, *entries = re.split(r"^(?:Sudoers entry|LDAP Role):.*$", listing, flags=re.MULTILINE)
    exempt = {f":{name}" for name in re.findall(r"exempt_group=([\w.-]+)", defaults)}
    for entry in entries:
        settings, _, commands = entry.partition("Commands:")
        asks = re.findall(r"(!?)authenticate", defaults + settings)
        if asks[-1:] == ["!"] or exempt & identities:
            for command in filter(None, map(str.strip, commands.split("\n"))):
                if not command.startswith("!"):
                    yield Rule("sudo", re.sub(r"^(sha\d+:\S+,? )+", "", command))


def _of_doas(lines: list[str], identities: frozenset[str]) -> list[Rule]:
    """The last rule that matches decides, so a later one can take an earlier one back."""
    free: list[tuple[str | None, str]] = []
    for rule in filter(None, map(_DOAS_RULE.fullmatch, lines)):
        if rule["who"].strip('"') not in identities:
            continue
        target, command = rule["target"], (rule["command"] or "ALL").replace(" args", "", 1)
        free = [e for e in free if not (target in (None, e[0]) and command in ("ALL", e[1]))]
        if rule["action"] == "permit" and "nopass" in rule["options"]:
            free.append((target, command))
    return [Rule("doas", command) for _, command in free]


def _is_the_hosts(shell: Shell) -> bool:
    return shell.ask('[ -n "$HOST_SYSTEM" ]').status == 0


def _phrased(look: Look[str], words: str) -> Look[str]:
    return Look(tuple(f"{each} {words}" for each in look.found), look.missed)
