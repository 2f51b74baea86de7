"""Turns whatever stops the work on a wrapper into a blocked run that names its cause."""

from collections.abc import Iterator
from contextlib import contextmanager

from conformance.backends.wrapper.advice import Adviser
from conformance.backends.wrapper.engines import EngineCalled, refuse_engine_calls
from conformance.backends.wrapper.tree import StandIns
from conformance.base.errors import Blocked
from conformance.sandbox.scratch import is_out_of_room, unusable


@contextmanager
def explained(stand_ins: StandIns, adviser: Adviser) -> Iterator[None]:
    """Raises Blocked for an error of the block. A call to an engine comes before other causes."""
    try:
        yield
    except EngineCalled:
        raise
    except Blocked as error:
        refuse_engine_calls(stand_ins, error.reason)
        raise Blocked(stand_ins.name_in(error.reason), adviser.advise(error.advice)) from None
    except OSError as error:
        if is_out_of_room(error):
            raise unusable(error) from None
        refuse_engine_calls(stand_ins)
        what = f"{error.strerror} ({error.filename})" if error.filename else str(error)
        raise Blocked(
            stand_ins.name_in(f"the stand-ins cannot be used once the wrapper has run: {what}"),
            "let it leave its working folder and HOME in place, and open to you. If it starts a "
            "container, which can give them to another user, use --launcher in place of --wrapper",
        ) from None
