"""Runs work side by side, on threads that an interrupted run does not wait for."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def background(work: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> Future[T]:
    """Calls `work` on a daemon thread, and gives the future of its result."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work(*arguments, **keywords))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def background_after(
    event: threading.Event, work: Callable[P, T], *arguments: P.args, **keywords: P.kwargs
) -> Future[T]:
    """Does the same, once the event is set."""

    def later() -> T:
        event.wait()
        return work(*arguments, **keywords)

    return background(later)
