"""Keeps the report folder truthful: whole reports of this run, or none that look green."""

import errno
import fcntl
import importlib
import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from conformance.base.errors import BadInput, Blocked
from conformance.model.results import Report
from conformance.report import transcripts, unfinished
from conformance.report.ownership import is_foreign, is_our_report

#: Each file and the module whose `render` makes it. Programs read report.json, so it lands last.
FORMATS = {
    "junit.xml": "as_junit",
    "report.md": "as_markdown",
    "report.html": "as_html",
    "report.sarif": "as_sarif",
    "report.json": "as_json",
}


def begin(folder: Path) -> None:
    """Writes blocked reports, so that a run that dies is not mistaken for the one before.

    Raises BadInput if a file that is not ours has a report's name."""
    with _guarded(folder):
        _require_room(folder, ())
        transcripts.clear(folder)
        _remove(folder)
        _publish(folder, unfinished.FILES)


def write(report: Report, folder: Path, carried: Mapping[str, bytes] | None = None) -> None:
    """Writes the five reports. Raises BadInput if a file that is not ours is in the way.

    `carried` holds the transcripts that the report names and that are not there yet."""
    files = _render(report)
    named = [agent.transcript for run in report.runs for agent in run.agents if agent.transcript]
    with _guarded(folder):
        _require_room(folder, [*named, *(carried or ())])
        transcripts.store(folder, carried or {})
        _publish(folder, files)


def withdraw(folder: Path) -> None:
    """Turns the reports of ours that are there to blocked ones. Makes none, and raises nothing."""
    if any(is_our_report(folder / name) for name in FORMATS):
        with suppress(Blocked), _guarded(folder):
            _unfinish(folder)


def refuse_foreign(folder: Path, transcript_names: Iterable[str]) -> None:
    """Raises BadInput if the reports or these transcripts would replace a file that is not ours."""
    foreign = [name for name in FORMATS if is_foreign(folder / name)]
    foreign += transcripts.foreign(folder, dict.fromkeys(transcript_names))
    if foreign:
        paths = ", ".join(str(folder / name) for name in foreign)
        raise BadInput(
            f"{paths}: not written by conformance, and so not replaced; "
            "move what is in the way, or name another folder with --report-dir"
        )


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
        raise _blocked(folder, error, stuck=_remove(folder)) from None


def _require_room(folder: Path, transcript_names: Iterable[str]) -> None:
    try:
        refuse_foreign(folder, transcript_names)
    except BadInput:
        _unfinish(folder)
        raise


def _unfinish(folder: Path) -> None:
    ours = {name: text for name, text in unfinished.FILES.items() if is_our_report(folder / name)}
    if ours:
        transcripts.clear(folder)
        _publish(folder, ours)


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


def _remove(folder: Path) -> list[str]:
    """Removes our reports, or else empties them. Returns the names of those that stay."""
    stuck = []
    for name in reversed(FORMATS):
        if is_foreign(folder / name):
            continue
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
