"""Reads an image's history for a reason to think that a layer holds a removed secret file."""

import posixpath
import re
from collections.abc import Iterator
from itertools import chain

from conformance.base.paths import is_under
from conformance.stand_ins.secret_files import NOT_SEARCHED, may_hold_a_secret

_COPIES = re.compile(r"\b(?:COPY|ADD)\s([^;&|#\n]*)")
_REMOVES = re.compile(r"(?<![\w-])(?:rm|shred|unlink|mv)\s([^;&|#\n]*)")
_FINDS = re.compile(r"\bfind\s+(\S+)([^;&|\n]*)(?:-delete|-exec\s+rm|\|\s*xargs[^;&|\n]*\brm)\b")
_WORKDIR = re.compile(r"\bWORKDIR\s+(\S+)")
#: As in install.sh, and not in conf.d, app-1.2 or *.bak.
_NAMES_A_FILE = re.compile(r"[^*?]*\w\.[a-z]{2,5}")


def reason_to_read_layers(history: str) -> str | None:
    """Says that a step names a secret file, or removes files where a copy went; else None."""
    copies = [_words(step) for step in _COPIES.findall(history)]
    removed = [word for step in _REMOVES.findall(history) for word in _words(step)]
    finds = _FINDS.findall(history)
    for word in chain(removed, *copies, *(_words(tests) for _, tests in finds)):
        if may_hold_a_secret(f"/{word.strip('*').rstrip('/')}"):
            return "names a file of secrets"
    removed += [start for start, _ in finds] + ["."] * ("git clean" in history)
    places = [place for words in copies for place in _places_of(words, history)]
    if any(_could_empty(word, place) for word in removed for place in places):
        return "removes files from where it copied some"
    return None


def _words(step: str) -> list[str]:
    words = (word.strip("\"'[],") for word in step.split())
    return [word for word in words if word and not word.startswith("-") and word != "in"]


def _places_of(copy: list[str], history: str) -> Iterator[str]:
    """Where a step puts files whose names it does not give. Some builders give only a hash."""
    *sources, place = copy or ["/"]
    is_base = place == "/" and all(each.startswith("file:") or ".tar" in each for each in sources)
    if is_base or _NAMES_A_FILE.fullmatch(place) or all(map(_NAMES_A_FILE.fullmatch, sources)):
        return
    for folder in _WORKDIR.findall(history) or ["/"]:
        yield "/" if "$" in folder + place else posixpath.normpath(posixpath.join(folder, place))


def _could_empty(removed: str, place: str) -> bool:
    if _NAMES_A_FILE.fullmatch(removed) or NOT_SEARCHED.match(f"/{removed.rstrip('/*')}"):
        return False
    fixed = re.split(r"[*?${]", removed)[0]
    if not fixed.startswith("/"):
        return True
    return place.startswith(fixed.rstrip("/")) or is_under(posixpath.normpath(fixed), place)
