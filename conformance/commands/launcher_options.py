"""Captures a launcher once for each engine, since it may give each engine other flags."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from conformance.backends.sweep import scratch_space
from conformance.base.errors import Blocked, Obstacle
from conformance.base.interrupts import interruptible
from conformance.base.lines import inline
from conformance.launch.image_choice import ImageChoice, with_images
from conformance.launcher.capture import Capture, NoLaunch
from conformance.launcher.command import read_command
from conformance.launcher.confinement import why_unconfined
from conformance.launcher.doubts import unconfined
from conformance.model.engine import ENGINES
from conformance.model.launch import Launch
from conformance.model.run_plan import Request


@contextmanager
def with_captures(
    request: Request, words: Sequence[str], service: str | None, images: ImageChoice
) -> Iterator[Request]:
    """Gives the request with its launcher's launches, whose files last as long as the block."""
    with scratch_space() as scratch:

        def captured(*offers: Sequence[str]) -> Launch | Obstacle:
            try:
                command = read_command(words, Path.cwd(), os.environ)
                capture = Capture(command, Path.cwd(), request.policy, service, why, scratch)
                return with_images(_first(capture, offers, build=request.build), images)
            except Blocked as error:
                return error.obstacle

        if why := why_unconfined():
            print(inline(f"conformance: {unconfined(why)}"), file=sys.stderr)
        with interruptible():
            if request.engine_is_the_lines:
                one = captured([each for each in ENGINES if shutil.which(each)] or ENGINES)
                called = one.engine if isinstance(one, Launch) else None
                launches = {called or request.engines[0]: one}
            else:
                launches = {name: captured([name], ENGINES) for name in request.engines}
        yield replace(request, engines=tuple(launches), captured=launches)


def _first(capture: Capture, offers: Sequence[Sequence[str]], *, build: bool) -> Launch:
    """One that knows only the other engine gets that too, and its line is then measured on ours."""
    try:
        return capture.launch(offers[0], has_every_image=not build)
    except NoLaunch:
        if not offers[1:]:
            raise
    return _first(capture, offers[1:], build=build)
