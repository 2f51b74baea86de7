"""Keeps Python's garbage collector from breaking threads, in the versions where it can."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

#: Before this, `ast.parse` fails if a collection switches to another thread that is parsing too
#: (CPython's gh-106905). pytest and hypothesis both parse.
_FIXED_IN = (3, 11, 8)


@contextmanager
def safe_parsing() -> Iterator[None]:
    """Stops the collector where it breaks `ast.parse`. A run is short, and leaves few cycles."""
    if sys.version_info >= _FIXED_IN or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
