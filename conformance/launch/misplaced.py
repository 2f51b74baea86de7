"""Names a file that is given in the wrong place as what it is, with the command that takes it."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.base.quoting import quoted
from conformance.model.engine import ENGINES

_READ = 64 * 1024
SCRIPTS = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
#: ELF, and Mach-O for one architecture or several.
_EXECUTABLES = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
#: What a run line can start with.
_OF_A_RUN_LINE = re.compile(rf"({'|'.join(ENGINES)})(-compose)?|sudo|env|exec|command|time")
_DEVCONTAINER_KEYS = "image|build|dockerFile|dockerComposeFile"


class Kind(StrEnum):
    """What a file is, as a message names it."""

    SCRIPT = "a script"
    PROGRAM = "a program"
    COMPOSE = "a compose file"
    DEVCONTAINER = "a devcontainer.json"
    QUADLET = "a Quadlet unit"
    POD = "a Quadlet unit for a pod"
    KUBE = "a Quadlet unit for a Kubernetes manifest"
    RESOURCE = "a Quadlet unit for a volume, a network or an image"
    KUBERNETES = "a Kubernetes manifest"
    DOCKERFILE = "a Dockerfile"


_SECTIONS = {
    "Container": Kind.QUADLET,
    "Pod": Kind.POD,
    "Kube": Kind.KUBE,
    "Volume|Network|Image|Build": Kind.RESOURCE,
}
_LAUNCHER = (
    "if it starts a container, use `conformance run --launcher -- {0}`; "
    "if it runs the command appended to it, use `conformance run --wrapper -- {0}`"
)
_BY_HAND = (
    "it is not read, so give the agent's container as `conformance run -- podman run ...`, "
    "or in a compose file"
)
_ADVICE = {
    Kind.SCRIPT: _LAUNCHER,
    Kind.PROGRAM: _LAUNCHER,
    Kind.COMPOSE: "use `conformance run --compose {0}`",
    Kind.DEVCONTAINER: "use `conformance run --devcontainer {0}`",
    Kind.QUADLET: "use `conformance run --quadlet {0}`",
    Kind.POD: _BY_HAND,
    Kind.KUBE: _BY_HAND,
    Kind.RESOURCE: "give the unit that uses it: `conformance run --quadlet NAME.container`",
    Kind.KUBERNETES: _BY_HAND,
    Kind.DOCKERFILE: "build it, then use `conformance run IMAGE`",
}


def refuse_misplaced(
    *,
    images: Sequence[str] = (),
    line: Sequence[str] = (),
    compose: Sequence[Path] = (),
    devcontainer: Path | None = None,
    quadlet: Path | None = None,
) -> None:
    """Raises BadInput if one of these names a file of another kind than its place takes.

    `line` is what follows `--`, where that should be a run line."""
    # A name such as agent or team/agent is an image's, even beside a script of the same name.
    for image in (each for each in images if re.search(r"[.A-Z]|^/", each)):
        _refuse(image, None, "an image")
    for file in compose:
        _refuse(str(file), Kind.COMPOSE, Kind.COMPOSE)
    if devcontainer:
        _refuse(str(devcontainer), Kind.DEVCONTAINER, Kind.DEVCONTAINER)
    if quadlet:
        _refuse(str(quadlet), Kind.QUADLET, "a .container unit")
    first = _first_word(line)
    if first and not _OF_A_RUN_LINE.fullmatch(os.path.basename(first)):
        _refuse(first, None, "a run line")
        if shutil.which(first):
            raise _misplaced(first, Kind.PROGRAM, "a run line", quoted(first))


def kind_of(path: Path) -> Kind | None:
    """Tells what a regular file is, by its text and then by its name. None if that is unclear."""
    try:
        if not os.path.isfile(path):
            return None
        with path.open("rb") as file:
            data = file.read(_READ)
    except OSError:
        return None
    if data.startswith(_EXECUTABLES):
        return Kind.PROGRAM
    text = data.decode("utf-8-sig", errors="replace")
    # A script may hold any other kind of file. A compose file may begin with Compose's own `#!`.
    if re.match(r"#!(?!.*compose)", text) or path.suffix in SCRIPTS:
        return Kind.SCRIPT
    return _by_text(text) or _by_name(path.name)


def _by_text(text: str) -> Kind | None:
    def has(pattern: str) -> bool:
        return bool(re.search(pattern, text, re.MULTILINE))

    if re.match(r"(\s|//.*+|/\*(?s:.*?)\*/)*+\{", text):
        if has(r'"apiVersion"\s*:') and has(r'"kind"\s*:') and has(r'"containers"\s*:'):
            return Kind.KUBERNETES
        # A compose file can be JSON too, and a devcontainer.json can hold any key deep inside.
        is_plain = not has(r'"(services|include)"\s*:')
        return Kind.DEVCONTAINER if is_plain and has(rf'"({_DEVCONTAINER_KEYS})"\s*:') else None
    if has(r"^['\"]?(services|include)['\"]?[ \t]*:"):
        return Kind.COMPOSE
    if has(r"^apiVersion:") and has(r"^kind:"):
        return Kind.KUBERNETES
    return next((kind for names, kind in _SECTIONS.items() if has(rf"^\[({names})\]\s*?$")), None)


def _by_name(name: str) -> Kind | None:
    is_recipe = re.fullmatch(r"(.+\.)?(Docker|Container)file", name)
    return Kind.DOCKERFILE if is_recipe else None


def _first_word(line: Sequence[str]) -> str:
    """A line that is one word is a pasted line, unless it is a file's whole name."""
    if len(line) != 1 or os.path.isfile(line[0]):
        return line[0] if line else ""
    try:
        return os.path.expanduser(next(iter(shlex.split(line[0][:4096])), ""))
    except ValueError:
        return ""


def _refuse(name: str, expected: Kind | None, wanted: str) -> None:
    kind = kind_of(Path(name))
    if kind and kind is not expected:
        is_run = kind in (Kind.SCRIPT, Kind.PROGRAM) and "/" not in name
        raise _misplaced(name, kind, wanted, quoted(f"./{name}" if is_run else name))


def _misplaced(name: str, kind: Kind, wanted: str, spelled: str) -> BadInput:
    return BadInput(f"{name} is {kind}, not {wanted}: {_ADVICE[kind].format(spelled)}")
