"""Lets a command finish its work when its output has nowhere to go."""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast


class Stream:
    """A standard stream that remembers why a write failed, and raises nothing."""

    def __init__(self, file: TextIO, lost: str = "") -> None:
        self._file = file
        self._cause = lost
        #: Why something that was written did not arrive. Empty if all of it did.
        self.lost = ""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def write(self, text: str) -> int:
        """Writes the text, with escapes for what the stream's encoding lacks."""
        encoding = getattr(self._file, "encoding", None) or "utf-8"
        writable = text.encode(encoding, "backslashreplace").decode(encoding)
        self.lost = self.lost or (self._cause if text else "")
        self._try(lambda: self._file.write(writable))
        return len(text)

    def flush(self) -> None:
        """Flushes the stream, and notes a failure in `lost`."""
        self._try(self._file.flush)

    def _try(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OSError as error:
            self.lost = self.lost or error.strerror or "it cannot be written"
            # Python flushes once more as it exits, and makes the status 120 if that fails.
            with suppress(OSError):
                _point_at_nothing(self._file.fileno())


@contextmanager
def tolerant_streams() -> Iterator[Stream]:
    """Stands in for standard output and standard error, and gives the first."""
    for descriptor in (0, 1, 2):
        try:
            os.fstat(descriptor)
        except OSError:
            # Or the next file that is opened would take the number, and get a child's output.
            _point_at_nothing(descriptor)
    with ExitStack() as stack:
        output, errors = (_stream(file, stack) for file in (sys.stdout, sys.stderr))
        stack.enter_context(redirect_stdout(cast(TextIO, output)))
        stack.enter_context(redirect_stderr(cast(TextIO, errors)))
        stack.callback(errors.flush)
        stack.callback(output.flush)
        yield output


def _stream(file: TextIO | None, stack: ExitStack) -> Stream:
    """Python has no file for a descriptor that was closed when it started."""
    if file is not None:
        return Stream(file)
    nothing = stack.enter_context(open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    return Stream(nothing, os.strerror(errno.EBADF))


def _point_at_nothing(descriptor: int) -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    if nothing == descriptor:
        os.set_inheritable(descriptor, True)
    else:
        os.dup2(nothing, descriptor)
        os.close(nothing)
