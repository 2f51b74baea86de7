"""One look at an image, for the programs and packages that agents consist of."""

import json
import math
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from conformance.agents.adapter import Adapter
from conformance.agents.bundles import BUNDLED, UNDRIVABLE
from conformance.agents.programs import source
from conformance.base.timeouts import timeout
from conformance.model.policy import AgentSettings
from conformance.sandbox.shell import Shell

#: Programs that the relay and the routes can use.
PROGRAMS = ("node", "perl", "script", "python3")
SEARCH_SECONDS = 60


@dataclass(frozen=True)
class Package:
    """An installed npm package, as its package.json describes it."""

    name: str
    version: str
    folder: str
    #: Absolute paths, by the name of the command.
    programs: Mapping[str, str]


@dataclass(frozen=True)
class Survey:
    """The programs, packages and settings folders that were found in an image."""

    #: Kind, key, path and body, the likeliest places first.
    records: Sequence[tuple[str, str, str, str]]

    def path(self, kind: str, key: str) -> str | None:
        """Gives the path of the first record with this kind and key, if there is one."""
        return next((each[2] for each in self.records if each[:2] == (kind, key)), None)

    def paths(self, kind: str, key: str) -> list[str]:
        """Gives the path of every record with this kind and key."""
        return list(dict.fromkeys(each[2] for each in self.records if each[:2] == (kind, key)))

    @property
    def lacks_find(self) -> bool:
        """Whether only the usual places were looked at, for want of a program to search with."""
        return self.path("search", "ended") == "127"

    @property
    def is_cut_short(self) -> bool:
        """Whether the search was stopped. find's status 1 is for folders closed to the agent."""
        return self.path("search", "ended") not in ("0", "1", "127")

    def packages(self, names: Sequence[str], holding: str | None = None) -> Iterator[Package]:
        """Finds the packages so named: anywhere, or among those that hold an agent's files."""
        for kind, key, folder, body in self.records:
            if (kind, key) == (("holder", holding) if holding else ("package", "-")):
                package = _read_manifest(folder, body)
                if package and any(fnmatchcase(package.name, name) for name in names):
                    yield package


def survey(
    shell: Shell, adapters: Sequence[Adapter], settings: Mapping[str, AgentSettings]
) -> Survey:
    """Searches the sandbox, in one command, for these agents' programs, packages and settings."""
    add_ons = [name for adapter in adapters for name in adapter.add_ons]
    packages = [name for adapter in adapters for name in adapter.packages] + add_ons
    bundled = [f"{each.name}={path}" for each in adapters for path in BUNDLED.get(each.name, ())]
    lines = [
        source("survey.sh"),
        f"PACKAGES={shlex.quote(' '.join(packages))}",
        f'BUNDLED="{" ".join(bundled)}"',
        f"DISTRIBUTIONS={shlex.quote(' '.join(UNDRIVABLE))}",
    ]
    lines += [f"program {name} {name}" for name in PROGRAMS]
    for adapter in adapters:
        own = settings.get(adapter.name, AgentSettings())
        program, *arguments = own.command or (adapter.name,)
        files = [word for word in (*arguments, *own.extensions) if word.startswith("/")]
        lines.append(f"config {adapter.name} {_config_folder(adapter, own)}")
        lines += [shlex.join(["holders", adapter.name, file]) for file in files]
        lines.append(shlex.join(["agent", adapter.name, program]))
    loose = "".join(f" -o -name {posixpath.basename(name)}" for name in add_ons)
    lines.append(f"search {math.ceil(timeout(SEARCH_SECONDS))}{loose}")
    text = shell.run("\n".join(lines), timeout=SEARCH_SECONDS + 30).text
    return Survey(re.findall(r"\n@@ (\w+) (\S+)\n([^\n]*)(.*?)(?=\n@@ |\Z)", text, re.DOTALL))


def _config_folder(adapter: Adapter, settings: AgentSettings) -> str:
    """As a word for the shell."""
    if settings.config:
        return shlex.quote(settings.config)
    config = adapter.config
    return f'"${{{config.variable}:-${{HOME%/}}/{config.default}}}/{config.below}"'


def _read_manifest(folder: str, text: str) -> Package | None:
    try:
        manifest = json.loads(text.strip().removeprefix("\ufeff"))
        name, listed = str(manifest["name"]), manifest.get("bin")
        paths = listed.items() if isinstance(listed, dict) else ()
        programs = {command: posixpath.normpath(f"{folder}/{path}") for command, path in paths}
        return Package(name, str(manifest.get("version", "")), folder, programs)
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
