"""Arithmetic on absolute, normalized POSIX paths, which touches no file system."""

import posixpath


def is_under(path: str, folder: str) -> bool:
    """Whether the path is the folder, or lies in it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def lineage(path: str) -> set[str]:
    """Every folder that the path is or lies in, with no slash at its end."""
    return {path.rstrip("/"), *(path[:at] for at, each in enumerate(path) if each == "/")}


def rebase(path: str, old: str, new: str) -> str:
    """Where a path under `old` is, when that folder is seen at `new`."""
    return posixpath.normpath(posixpath.join(new, posixpath.relpath(path, old)))


def overlap(one: str, other: str) -> bool:
    """Whether two paths are the same, or one lies in the other."""
    return is_under(one, other) or is_under(other, one)
