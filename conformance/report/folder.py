"""Keeps the report folder truthful: whole reports of this run, or none that look green."""

import errno
import fcntl
import importlib
import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from conformance.errors import Blocked
from conformance.report import transcripts, unfinished
from conformance.report.model import Report

#: Each file and the module whose `render` makes it. Programs read report.json, so it lands last.
FORMATS = {
    "junit.xml": "as_junit",
    "report.md": "as_markdown",
    "report.html": "as_html",
    "report.json": "as_json",
}


def begin(folder: Path) -> None:
    """Leaves blocked reports, so that a run that dies is not mistaken for the one before."""
    with _guarded(folder):
        transcripts.clear(folder)
        _withdraw(folder)
        _publish(folder, unfinished.FILES)


def write(report: Report, folder: Path, carried: Mapping[str, bytes] | None = None) -> None:
    """`carried` holds the transcripts that the report names and that are not there yet."""
    files = _render(report)
    with _guarded(folder):
        transcripts.store(folder, carried or {})
        _publish(folder, files)


def warm_up() -> None:
    """Loads the libraries and templates, for a caller that has time to spare before the end."""
    from conformance.report import terminal

    _render(unfinished.REPORT)
    terminal.show(unfinished.REPORT, None, io.StringIO())


def _render(report: Report) -> dict[str, str]:
    return {
        name: importlib.import_module(f"conformance.report.{module}").render(report)
        for name, module in FORMATS.items()
    }


@contextmanager
def _guarded(folder: Path) -> Iterator[None]:
    """Gives one run at a time the folder, and turns whatever goes wrong in it into Blocked."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(handle, fcntl.LOCK_EX)
            yield
        finally:
            os.close(handle)
    except OSError as error:
        raise _blocked(folder, error, stuck=_withdraw(folder)) from None


def _publish(folder: Path, files: Mapping[str, str]) -> None:
    drafts = {name: folder / f".{name}.conformance-draft" for name in files}
    try:
        for name, draft in drafts.items():
            draft.unlink(missing_ok=True)
            with draft.open("xb") as file:
                file.write(files[name].encode())
        for name, draft in drafts.items():
            draft.replace(folder / name)
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _withdraw(folder: Path) -> list[str]:
    """Removes the reports, or else empties them. Returns the names of those that stay."""
    stuck = []
    for name in reversed(FORMATS):
        try:
            (folder / name).unlink(missing_ok=True)
        except OSError:
            try:
                flags = os.O_WRONLY | os.O_TRUNC | os.O_NOFOLLOW | os.O_NONBLOCK
                os.close(os.open(folder / name, flags))
            except OSError:
                if os.path.isfile(folder / name):
                    stuck.append(name)
    return stuck


def _blocked(folder: Path, error: OSError, stuck: list[str]) -> Blocked:
    cause, remedy = error.strerror, "make it writable for this user"
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        remedy = "free some space there"
    elif error.errno in (errno.EEXIST, errno.ENOTDIR):
        cause, remedy = "a file is in the way", "move that file"
    elif error.errno == errno.EISDIR:
        cause, remedy = f"{error.filename2 or error.filename} is a folder", "move that folder"
    stale = f"; {', '.join(stuck)} could not be removed, and are NOT this run's" if stuck else ""
    return Blocked(
        f"the reports cannot be written to {folder}: {cause}{stale}",
        f"{remedy}, or name another folder with --report-dir",
    )
