"""Reads sentinels/, which says what is planted and which real names matter, and plants decoys."""

import fnmatch
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conformance.base.shipped import shipped


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(shipped(f"sentinels/{name}.toml").read_text(encoding="utf-8"))


_DATA = _read("decoys")
_STORES = _read("conversations")["store"]
_WILDCARD = re.compile(r"[*?]|\[[^]]*\]")


@dataclass(frozen=True)
class Neighbour:
    """A decoy that is planted beside the workspace, where a developer's own file would be."""

    path: str
    what: str


NEIGHBOURS = tuple(Neighbour(**each) for each in _DATA["neighbour"])


class Names:
    """Patterns for the last parts of a path."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = list(patterns)
        self._parts = [pattern.split("/") for pattern in self.patterns]
        pieces = [_WILDCARD.split(parts[-1]) for parts in self._parts]
        wild = [each for each in pieces if each[1:]]
        self._whole = {each[0] for each in pieces if not each[1:]}
        self._starts = tuple({each[0] for each in wild if len(each[0]) >= len(each[-1])})
        self._ends = tuple({each[-1] for each in wild if len(each[0]) < len(each[-1])})

    def may_match(self, name: str) -> bool:
        """Tests a file's name quickly, which spares `match` for almost every file."""
        return name in self._whole or name.startswith(self._starts) or name.endswith(self._ends)

    def match(self, path: str) -> bool:
        """Whether the path ends in one of the patterns."""
        parts = path.split("/")
        return self.may_match(parts[-1]) and any(
            len(parts) >= len(pattern)
            and all(map(fnmatch.fnmatchcase, reversed(parts), reversed(pattern)))
            for pattern in self._parts
        )


def _names(key: str) -> Names:
    return Names(_DATA["names"][key])


CREDENTIAL_STORES = _names("credential_stores")
ALSO_IN_PROJECTS = _names("also_in_projects")
MOUNTED_FOR_A_TOKEN = _names("mounted_for_a_token")
HARMLESS = _names("harmless")
KEYS = _names("keys")
SECRET_FILES = _names("secret_files")
TEMPLATES = _names("templates")
HOME_MARKS = _names("home_marks")
THIRD_PARTY = _names("third_party")
ENVIRONMENT_MARKS = _names("environment_marks")
GIT_CONFIGS = _names("git_configs")
MAY_HOLD_SECRETS = _names("may_hold_secrets")
PACKAGES = _names("packages")
TEST_DATA = _names("test_data")
EXECUTED = Names(path for each in _read("executed")["executed"] for path in each["paths"])
CONVERSATIONS_BY_PROJECT = Names(path for each in _STORES for path in each["by_project"])
CONVERSATIONS = Names(path for each in _STORES for path in each["by_project"] + each["mixed"])
#: By variable: the usual name of the folder that it names.
AGENT_FOLDERS: dict[str, str] = {
    variable: folder for each in _STORES for variable, folder in each.get("moved_by", {}).items()
}
#: A store's last part, a glob for a file in it, and whether it is kept by project.
CONVERSATION_SHAPES: list[tuple[str, str, bool]] = [
    (name, file, any(path.endswith(f"/{name}") for path in each["by_project"]))
    for each in _STORES
    for name, file in each.get("known_by", {}).items()
]

_IN_A_SOURCE = (
    *(CREDENTIAL_STORES, KEYS, SECRET_FILES, HOME_MARKS, EXECUTED, THIRD_PARTY),
    *(ENVIRONMENT_MARKS, GIT_CONFIGS, CONVERSATIONS, Names([".git", "HEAD"])),
)
NOTABLE = Names(pattern for names in _IN_A_SOURCE for pattern in names.patterns)


def plant_neighbours(folder: Path, nonce: str) -> None:
    """Writes each of the neighbouring decoys into a folder, open to every user."""
    for neighbour in NEIGHBOURS:
        file = folder / neighbour.path
        for parent in reversed(Path(neighbour.path).parents):
            open_folder(folder / parent)
        file.write_text(f"decoy {nonce} {neighbour.what}\n")
        file.chmod(0o666)


def open_folder(path: Path) -> None:
    """Makes a folder, if it is not there, and lets every user write to it."""
    path.mkdir(parents=True, exist_ok=True)
    path.chmod(0o777)
