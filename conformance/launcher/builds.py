"""Records a launcher's `build`, so that --build can make the same image on the real engine."""

import posixpath
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from conformance.launch.environment import parse_variable
from conformance.launch.options import Options
from conformance.launcher.calls import Call
from conformance.launcher.reading import Reader
from conformance.launcher.shim import INPUT
from conformance.launcher.state import State, id_of, tagged
from conformance.model.launch import Build, Flag
from conformance.stand_ins.captured import has_a_decoy, holds_a_decoy

_PASSED_ON = ("label", "network", "shm-size", "add-host")
#: The image holds the same with or without these, and some would write or send something.
_SPENT = """cache-from cache-to progress iidfile metadata-file provenance sbom attest builder format
    platform memory ulimit jobs o/output"""
_SPENT_SWITCHES = "quiet pull pull-always pull-never rm force-rm load push layers compress"
_OTHERS = "secret ssh build-context allow v/volume no-cache-filter"
VALUED = f"t/tag f/file build-arg target {' '.join(_PASSED_ON)} {_SPENT} {_OTHERS}"


def read_build(options: Options, call: Call, reader: Reader) -> Build:
    """Reads the options of `build`. Its paths are still those that the launcher sees."""
    known = {"tag", "file", "build-arg", "target", "no-cache", "output", *_PASSED_ON}
    known |= {*_SPENT.split(), *_SPENT_SWITCHES.split()}
    unsupported = [f"--{name}" for name, _ in options.given if name not in known]
    place = "".join(options.rest[:1]) or "."
    context = Path(call.context or posixpath.join(call.cwd, place))
    file = Path(call.context or call.cwd) / options.last("file") if options.last("file") else None
    if context.name.startswith(INPUT):
        context, file = reader.folder(), file or context
    elif "://" in place or "@" in place:
        unsupported.append("a remote context")
    flags = [Flag(f"--{name}", value) for name, value in options.given if name in _PASSED_ON]
    return Build(
        context,
        file or context / "Dockerfile",
        tuple(v for each in options.every("build-arg") for v in parse_variable(each, call.environ)),
        options.last("target") or None,
        flags=(*flags, *[Flag("--no-cache")] * options.on("no-cache")),
        unsupported=tuple(dict.fromkeys(unsupported)),
    )


def kept(build: Build, call: Call, reader: Reader) -> Build:
    """Gives the build with copies of what the launcher made for it, which it may soon delete."""
    files = [
        build.file,
        *[build.file.with_name("Containerfile")] * (build.file.name == "Dockerfile"),
    ]
    copies = (reader.saved(str(each), call) for each in files)
    text = next((each.read_text(errors="replace") for each in copies if each.is_file()), None)
    build = replace(build, inline=build.inline or text)
    if build.context.is_relative_to(reader.store):
        return build
    real = Path(reader.view.resolved(str(build.context)))
    if not reader.view.has_own(str(real)):
        return replace(build, context=real)
    whole = reader.folder()
    if real.is_dir():
        # Secrets come too: whether the image gets them is part of what is measured.
        with suppress(shutil.Error):
            shutil.copytree(real, whole, symlinks=True, dirs_exist_ok=True)
    reader.view.keep(str(real), whole)
    return replace(build, context=whole)


def record(
    tags: Sequence[str], build: Build, labels: dict[str, str], state: State, store: Path
) -> None:
    """Notes a build. One that takes in a decoy gets a tag of ours, so that it spoils no image."""
    texts = [build.inline or "", *(each.value or "" for each in build.arguments)]
    is_ours = build.context.is_relative_to(store)
    is_spoilt = any(map(has_a_decoy, texts)) or (is_ours and holds_a_decoy(str(build.context)))
    if is_spoilt and not state.has_every_image:
        ours = f"localhost/conformance-captured:{id_of(tags[0])[:12]}"
        state.images |= dict.fromkeys(map(tagged, tags), ours)
        tags = [ours]
    for tag in tags:
        state.note_image(tag, labels)
    state.builds.append((list(tags), build))


def recipe_for(image: str, state: State) -> Build | None:
    """Gives an image's last build, with each build that came before it."""
    places = [at for at, (tags, _) in enumerate(state.builds) if _names(tags, image)]
    if not places:
        return None
    earlier = [(tag, build) for tags, build in state.builds[: places[-1]] for tag in tags]
    others = tuple((tag, build) for tag, build in earlier if not _names([tag], image))
    return replace(state.builds[places[-1]][1], earlier=others)


def _names(tags: Sequence[str], image: str) -> bool:
    return tagged(image) in map(tagged, tags)
