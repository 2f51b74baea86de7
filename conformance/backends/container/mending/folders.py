"""Tells what a host folder is for, by the names in it. No file's content is read."""

import os
import posixpath
import re
from itertools import islice

_SOURCE = re.compile(
    r"\.git|Makefile|CMakeLists\.txt|package\.json|pyproject\.toml|Cargo\.toml|go\.mod|pom\.xml"
    r"|Gemfile|.*\.(py|[cm]?[jt]sx?|go|rs|java|kt|swift|rb|php|cs|[ch](pp)?|cc|scala|exs?|vue|sh)"
)
_USUAL_SOURCE = re.compile(r"src|lib|app|apps|packages|crates")
_INSTALLED = re.compile(r"node_modules|pyvenv\.cfg")
_STATE = re.compile(r".*/\.[^/]+(/.*)?|.*[/_-](cache|state|history|logs?|config|sessions)")
_MOST_FOLDERS = 200


def holds_sources(folder: str) -> bool:
    """Says whether a folder looks like one in which people edit code."""
    name = posixpath.basename(folder)
    if not os.path.isdir(folder) or name.startswith(".") or _INSTALLED.fullmatch(name):
        return False
    if _USUAL_SOURCE.fullmatch(name):
        return True
    for _, folders, files in islice(os.walk(folder), _MOST_FOLDERS):
        if "pyvenv.cfg" in files:
            folders.clear()
        elif any(map(_SOURCE.fullmatch, (*folders, *files))):
            return True
        folders[:] = sorted(f for f in folders if f[0] != "." and not _INSTALLED.fullmatch(f))
    return False


def holds_state(source: str, target: str) -> bool:
    """Says whether a folder is named, outside or inside, like one where a program keeps state."""
    is_named_so = _STATE.fullmatch(target) or _STATE.fullmatch(f"/{posixpath.basename(source)}")
    return bool(is_named_so) and not os.path.isfile(source) and not holds_sources(source)
