"""Builds an image only when what goes into it has changed."""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from conformance.backends.container.engine import Engine
from conformance.backends.container.image import Image, MissingImage, inspect_image
from conformance.images.cache import cache_folder, fingerprint, locked

INPUTS_LABEL = "boundary-conformance.inputs"


def find_image(engine: Engine, name: str) -> Image | None:
    """Inspects an image, or gives None if the engine does not have it."""
    try:
        return inspect_image(engine, name)
    except MissingImage:
        return None


def ensure_built(
    engine: Engine,
    tag: str,
    *,
    base: str,
    files: Mapping[str, bytes],
    archives: Callable[[], Mapping[str, Path]] = dict,
    layered: bool = False,
) -> str:
    """Builds `files["Containerfile"]`, with no network and with `base` as its argument BASE.

    `archives` gives further files of the context, from the cache folder. It is called only for a
    build, so `files` must determine what they hold. Unless `layered`, Podman makes one layer.
    """
    inputs = fingerprint({**files, "": inspect_image(engine, base).id.encode()})
    with locked(f"{engine.name}-{tag}"):
        image = find_image(engine, tag)
        if image and image.labels.get(INPUTS_LABEL) == inputs:
            return tag
        with tempfile.TemporaryDirectory(prefix="context-", dir=cache_folder()) as context:
            _fill(Path(context), files, archives())
            engine.run(
                *("build", "--force-rm", "--network=none", *engine.dialect.build_ours),
                *(() if layered else engine.dialect.one_layer),
                *("--build-arg", f"BASE={base}", "--label", f"{INPUTS_LABEL}={inputs}"),
                *("--tag", tag, "--file", f"{context}/Containerfile", context),
                timeout=900,
            )
    return tag


def _fill(context: Path, files: Mapping[str, bytes], archives: Mapping[str, Path]) -> None:
    for name in (*files, *archives):
        (context / name).parent.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (context / name).write_bytes(content)
        (context / name).chmod(0o755 if content.startswith(b"#!") else 0o644)
    for name, archive in archives.items():
        try:
            (context / name).hardlink_to(archive)
        except OSError:
            shutil.copyfile(archive, context / name)
