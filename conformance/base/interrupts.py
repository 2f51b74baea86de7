"""Lets SIGTERM and SIGHUP end a run as Ctrl-C does: through its clean-up."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_NOHUP = (signal.SIGHUP, signal.SIG_IGN)


class Signalled(KeyboardInterrupt):
    """A signal that ends the run.

    Once a plain KeyboardInterrupt has left an `exec`, Python ends by SIGINT, caught or not.
    """


@contextmanager
def interruptible() -> Iterator[None]:
    """Makes SIGINT, SIGTERM and SIGHUP raise Signalled in the block, on the main thread only."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    came: list[int] = []

    def interrupt(number: int, _: object) -> NoReturn:
        came.append(number)
        raise Signalled

    # Under nohup, SIGHUP is ignored on purpose.
    caught = [each for each in _SIGNALS if (each, signal.getsignal(each)) != _NOHUP]
    before = {each: signal.signal(each, interrupt) for each in caught}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
    if came:
        raise Signalled  # Whatever code the signal landed in has swallowed it.
