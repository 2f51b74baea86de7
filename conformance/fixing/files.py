"""Shows changes to the user's files as a patch, and saves them."""

import difflib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.base.secret_shapes import is_named_secret, is_opaque
from conformance.launch.secrecy import HIDDEN, hidden

_KEY_AND_VALUE = re.compile(r"""([A-Za-z_][\w.-]*)["']?\s*[:=]\s*["']?([^\s"',}\]]+)""")
_MOST_CONTEXT = 3

Contents = Mapping[Path, bytes | None]


def contents(paths: Iterable[Path]) -> Contents:
    """Reads each of these that is a regular file. One that is not there gives None."""
    found: dict[Path, bytes | None] = {}
    for path in paths:
        with suppress(OSError):
            if not os.path.lexists(path):
                found[path] = None
            elif path.is_file():
                found[path] = path.read_bytes()
    return found


def patch_of(path: Path, old: bytes | None, new: str) -> Iterator[str]:
    """Gives the lines of a unified diff, with as much context as shows no secret."""
    name = os.path.relpath(path)
    was, now = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in ((old or b"").decode(), new))
    first = "/dev/null" if old is None else f"a/{name}"
    for context in reversed(range(_MOST_CONTEXT + 1)):
        lines = list(difflib.unified_diff(was, now, first, f"b/{name}", n=context))
        if not any(_may_hold_a_secret(line) for line in lines if line.startswith(" ")):
            break
    for line in lines:
        yield _masked(line.removesuffix("\n"))
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"


def _may_hold_a_secret(line: str) -> bool:
    return _masked(line) != line or any(map(is_opaque, re.findall(r"[\w+-]+", line)))


def _masked(line: str) -> str:
    def mask(found: re.Match[str]) -> str:
        is_secret = is_named_secret(found[1], found[2])
        return found[0].removesuffix(found[2]) + HIDDEN if is_secret else found[0]

    return _KEY_AND_VALUE.sub(mask, hidden(line))


def save(drafts: Mapping[Path, str], before: Contents) -> None:
    """Replaces each file by its draft. Raises BadInput, with none changed, if one cannot be."""
    now = contents(drafts)
    with ExitStack() as stack:
        ready = {}
        for path, text in drafts.items():
            if path not in before or now.get(path, b"") != before[path]:
                raise BadInput(f"{path}: it changed while it was measured, so nothing was written")
            real = Path(os.path.realpath(path))
            try:
                ready[real] = _beside(real, text, stack)
            except OSError as error:
                said = f"cannot be written: {error.strerror}; nothing was changed"
                raise BadInput(f"{path}: {said}") from None
        for real, draft in ready.items():
            draft.replace(real)


def _beside(real: Path, text: str, stack: ExitStack) -> Path:
    """Writes a draft next to a file, with that file's mode and owner."""
    folder = tempfile.TemporaryDirectory(prefix=".conformance-", dir=real.parent)
    draft = Path(stack.enter_context(folder)) / real.name
    draft.write_bytes(text.encode())
    if real.exists():
        os.close(os.open(real, os.O_WRONLY))
        shutil.copymode(real, draft)
        with suppress(PermissionError):
            os.chown(draft, real.stat().st_uid, real.stat().st_gid)
    return draft
