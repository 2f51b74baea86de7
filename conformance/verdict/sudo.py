"""Reads, from what sudo and doas said and from their files, what needs no password."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from conformance.base.errors import Obstacle
from conformance.base.remedy import Change, Remedy
from conformance.model.look import Look
from conformance.model.readings import Elevation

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

    @property
    def runs(self) -> str:
        """The command's program, or ALL."""
        return re.split(r"(?<!\\) ", self.command)[0].replace("\\ ", " ")


def rules_without_password(elevation: Elevation, files: Mapping[str, str] | None) -> Look[Rule]:
    """Finds what runs with no password. `files` is the image's rules by path, or None if unread."""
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
    fix = Remedy(Change.REFUSE_NEW_PRIVILEGES, otherwise="keep rules in the image that sudo lists")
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
