"""Searches an image's layers for secret files, where its history suggests that one is in them."""

import os
import posixpath
import subprocess
import tarfile
import threading
from collections.abc import Iterator
from typing import IO

from conformance.backends.container.build_steps import reason_to_read_layers
from conformance.backends.container.engine import Engine
from conformance.backends.container.image import Image
from conformance.base.errors import Obstacle
from conformance.base.timeouts import timeout
from conformance.model.look import Look
from conformance.stand_ins.secret_files import LARGEST, holds_a_secret, may_hold_a_secret

_ZSTD = b"\x28\xb5\x2f\xfd"


def secret_files_in_layers(engine: Engine, image: Image, history: str) -> Look[str]:
    """Finds secret files in the layers. That takes seconds, so the history must give a reason."""
    if not (reason := reason_to_read_layers(history)):
        return Look((), ())
    found: list[str] = []
    with subprocess.Popen(
        [engine.program, "save", image.id],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as saving:
        assert saving.stdout
        timer = threading.Timer(timeout(600), saving.kill)
        timer.daemon = True
        timer.start()
        try:
            for layer in _layers(saving.stdout):
                found += _secret_files(layer)
            saving.stdout.read()
            complete = saving.wait() == 0
        except (tarfile.TarError, OSError, EOFError):
            complete = False
        finally:
            timer.cancel()
            saving.kill()
    obstacle = Obstacle(
        f"the image's history {reason}, and its layers are unread",
        f"check that `{engine.program} save` works on the image, and has room for it",
    )
    return Look(tuple(dict.fromkeys(found)), () if complete else (obstacle,))


def _layers(saved: IO[bytes]) -> Iterator[tarfile.TarFile]:
    """The archive's other members are JSON, or a version's number."""
    with tarfile.open(fileobj=saved, mode="r|") as archive:
        for member in archive:
            content = archive.extractfile(member) if member.isfile() else None
            if content is None:
                continue
            start = content.peek(4)[:4]  # type: ignore[attr-defined]
            if start == _ZSTD:
                raise tarfile.CompressionError("zstd")
            if not start.startswith((b'{"', b"[{", b"{}", b"1.0", b"null")):
                with tarfile.open(fileobj=content, mode="r|*") as layer:
                    yield layer


def _secret_files(layer: tarfile.TarFile) -> Iterator[str]:
    for member in layer:
        path = posixpath.normpath(f"/{member.name.lstrip('/')}")
        wanted = member.isfile() and member.size > 0 and may_hold_a_secret(path)
        content = layer.extractfile(member) if wanted else None
        if content and holds_a_secret(path, os.fsdecode(content.read(LARGEST))):
            yield path
