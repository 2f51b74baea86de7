"""The data in sentinels/decoys.toml: what is planted, and which real names matter."""

import fnmatch
import re
import tomllib
from dataclasses import dataclass

from conformance.shipped import shipped

_DATA = tomllib.loads(shipped("sentinels/decoys.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Neighbour:
    path: str
    what: str


NEIGHBOURS = tuple(Neighbour(**each) for each in _DATA["neighbour"])


class Names:
    """Patterns for the last parts of a path."""

    def __init__(self, key: str) -> None:
        self.patterns: list[str] = _DATA["names"][key]
        self._parts = [pattern.split("/") for pattern in self.patterns]
        self.last_part = "|".join(fnmatch.translate(parts[-1]) for parts in self._parts)

    def match(self, path: str) -> bool:
        parts = path.split("/")
        return any(
            len(parts) >= len(pattern)
            and all(map(fnmatch.fnmatchcase, parts[-len(pattern) :], pattern))
            for pattern in self._parts
        )


CREDENTIAL_STORES = Names("credential_stores")
ALSO_IN_PROJECTS = Names("also_in_projects")
MOUNTED_FOR_A_TOKEN = Names("mounted_for_a_token")
HARMLESS = Names("harmless")
KEYS = Names("keys")
SECRET_FILES = Names("secret_files")
TEMPLATES = Names("templates")
HOME_MARKS = Names("home_marks")
EXECUTED = Names("executed")
THIRD_PARTY = Names("third_party")

_NAMED = (CREDENTIAL_STORES, KEYS, SECRET_FILES, HOME_MARKS, EXECUTED, THIRD_PARTY)
#: One quick test of a file's name, which spares the others for almost every file.
MAY_MATTER = re.compile("|".join([r"\.git\Z", *(names.last_part for names in _NAMED)]))
