"""Compares two starts of a wrapper, and tells names that vary from mounts that really differ.

A name may vary where it names something that the wrapper made for that one start, such as a
temporary folder. Where anything older is shown or hidden in only one start, the two differ.
"""

import os
import posixpath
import re
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from conformance.base.errors import Blocked
from conformance.base.paths import is_under
from conformance.model.launch import Mount
from conformance.model.mounts import binds, host_path
from conformance.stand_ins.scan import listening_under

_ALREADY_GONE = 0


@dataclass(frozen=True)
class Start:
    """The mounts of one start, and what was made on the host for it."""

    mounts: tuple[Mount, ...]
    #: The file type of each new host path that is a socket, or is on the way to a mount.
    made: Mapping[str, int]

    def neighbours(self) -> set[str]:
        """Lists what now lies beside the paths that were made: no later start makes those."""
        found = set()
        for folder in {posixpath.dirname(path) for path in self.made}:
            with suppress(OSError):
                found |= {posixpath.join(folder, name) for name in os.listdir(folder)}
        return found


@dataclass(frozen=True)
class Varying:
    """The paths of a start that have other names in another, with `*` for the part that varies."""

    #: The pattern of each such path, inside or on the host; the longest path first.
    patterns: Mapping[str, str]
    #: The patterns of the mounts' targets.
    targets: tuple[str, ...]


def note_start(mounts: Sequence[Mount], began: float, older: Collection[str] = ()) -> Start:
    """Notes what a running start has made since the time `began`. `older` was there before."""
    ends = [mount.source for mount in binds(mounts)]
    ends += filter(None, (_covered(mounts, mount.target) for mount in mounts))
    ends += listening_under("/")
    made = {}
    for path in {*ends, *(str(above) for end in ends for above in PurePosixPath(end).parents)}:
        try:
            if path not in older and (status := os.lstat(path)).st_ctime >= began:
                made[path] = stat.S_IFMT(status.st_mode)
        except (FileNotFoundError, NotADirectoryError):
            made[path] = _ALREADY_GONE
        except OSError:
            continue
    return Start(tuple(mounts), made)


def compare(earlier: Start, later: Start) -> Varying:
    """Gives the later start's names that vary. Raises Blocked if the mounts really differ."""
    unpaired = [mount for mount in earlier.mounts if mount not in later.mounts]
    patterns, targets = dict(_sockets(earlier, later)), []
    for mount in (each for each in later.mounts if each not in earlier.mounts):
        alike = [each for each in unpaired if _are_alike(earlier, each, later, mount)]
        if not alike:
            raise _differ_at(mount.target)
        twin = max(alike, key=lambda each: _likeness(each.target, mount.target))
        unpaired.remove(twin)
        if twin.source != mount.source:
            patterns[mount.source] = _pattern(twin.source, mount.source)
        if twin.target != mount.target:
            patterns[mount.target] = _pattern(twin.target, mount.target)
            targets.append(patterns[mount.target])
    if unpaired:
        raise _differ_at(unpaired[0].target)
    return Varying(dict(sorted(patterns.items(), key=lambda item: -len(item[0]))), tuple(targets))


def _differ_at(target: str) -> Blocked:
    return Blocked(
        f"the wrapper's mounts differ from one start to the next, at {target}",
        "let it mount the same paths in every start; only what it makes anew may change its name",
    )


def _are_alike(first: Start, one: Mount, second: Start, other: Mount) -> bool:
    """Whether two mounts are the same but for the names of what each start made for itself."""

    def both_new(in_first: str | None, in_second: str | None) -> bool:
        kind = first.made.get(in_first or "")
        return kind is not None and kind == second.made.get(in_second or "")

    if (one.kind, one.read_only) != (other.kind, other.read_only):
        return False
    if one.source != other.source:
        parted = _parting(one.source, other.source)
        if not (parted and both_new(*parted) and both_new(one.source, other.source)):
            return False
    if one.target == other.target:
        return True
    if not (parted := _parting(one.target, other.target)):
        return False
    covered = _covered(first.mounts, parted[0]), _covered(second.mounts, parted[1])
    return covered == (None, None) or both_new(*covered)


def _sockets(earlier: Start, later: Start) -> Iterator[tuple[str, str]]:
    """A wrapper's own socket may show through a wider mount. A policy needs a name for it."""

    def of(start: Start) -> Iterable[str]:
        return (path for path, kind in start.made.items() if kind == stat.S_IFSOCK)

    for path in of(later):
        if alike := [each for each in of(earlier) if _parting(each, path)]:
            yield path, _pattern(max(alike, key=lambda each: _likeness(each, path)), path)


def _covered(mounts: Sequence[Mount], inside: str) -> str | None:
    """The host path that would show there, if nothing were mounted at it or beneath."""
    return host_path([mount for mount in mounts if not is_under(mount.target, inside)], inside)


def _parting(one: str, other: str) -> tuple[str, str] | None:
    """Cuts two paths after the first name in which they differ. None unless equally deep."""
    left, right = one.split("/"), other.split("/")
    if len(left) != len(right) or left == right:
        return None
    end = _shared(left, right) + 1
    return "/".join(left[:end]), "/".join(right[:end])


def _shared(left: Sequence[str], right: Sequence[str]) -> int:
    """How many items two lists have in common at their beginnings."""
    pairs = list(zip(left, right, strict=False))
    return next((at for at, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _likeness(one: str, other: str) -> int:
    return len(_pattern(one, other).replace("*", ""))


def _pattern(one: str, other: str) -> str:
    """Whole words give way to `*`: two random ones may share a letter, and a third not."""

    def of_names(left: str, right: str) -> str:
        lefts, rights = re.split(r"([-.])", left), re.split(r"([-.])", right)
        if len(lefts) != len(rights):
            return "".join(lefts[: _shared(lefts, rights)]) + "*"
        return "".join(a if a == b else "*" for a, b in zip(lefts, rights, strict=True))

    return "/".join(map(of_names, one.split("/"), other.split("/")))
