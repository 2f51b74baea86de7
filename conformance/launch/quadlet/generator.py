"""Finds Podman's Quadlet generator, and has it print a folder's services. It starts nothing."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from conformance.base.errors import BadInput, Blocked
from conformance.base.textfile import NO_DRAFTS, Drafts
from conformance.base.timeouts import timeout
from conformance.launch.compose.mirror import Mirror, mirrored
from conformance.launch.quadlet.unit import Unit, parse_units

VARIABLE = "CONFORMANCE_QUADLET"

_UNDER_A_PREFIX = ("libexec/podman/quadlet", "lib/podman/quadlet")
#: The last is where scripts/bootstrap puts one.
_PREFIXES = ("/usr", "/usr/local", "/usr/local/lib/conformance/podman")
_FIX = (
    f"install Podman 4.4 or later, or set {VARIABLE} to the libexec/podman/quadlet of one, "
    "such as conda-forge's podman package"
)
_SUFFIXES = (".container", ".volume", ".network", ".build", ".image", ".pod", ".kube", ".artifact")
_LOGGED = re.compile(r"^quadlet-generator\[\d+\]: ", re.MULTILINE)
_LOADED = re.compile(r"Loading source (?:unit|drop-in) file (.+)")
_UNPARSED = re.compile(r'error loading "(.+?)", file contains line (\d+): “(.?)')
_CHATTER = ("Loading source", "Warning:", "No files parsed", "processing encountered")


@dataclass(frozen=True)
class Generated:
    """What the generator made of a folder."""

    units: tuple[Unit, ...]
    #: The units and drop-ins that it read.
    files: tuple[str, ...]
    #: What it said of those that it refused.
    complaints: tuple[str, ...]


def find_generator(environ: Mapping[str, str]) -> str:
    """Gives the generator's path: the one named, else that of Podman. Raises Blocked."""
    if named := environ.get(VARIABLE):
        if not _is_a_program(named):
            raise Blocked(f"{VARIABLE} names {named}, which is not a program", _FIX)
        return os.path.abspath(named)
    podman = shutil.which("podman", path=environ.get("PATH"))
    beside = [os.path.dirname(os.path.dirname(os.path.realpath(podman)))] if podman else []
    places = (f"{prefix}/{rest}" for prefix in (*beside, *_PREFIXES) for rest in _UNDER_A_PREFIX)
    if found := next(filter(_is_a_program, places), None):
        return found
    raise Blocked("Podman's Quadlet generator is not installed", _FIX)


def generate(
    folder: Path, environ: Mapping[str, str], *, for_user: bool, drafts: Drafts = NO_DRAFTS
) -> Generated:
    """Has the generator convert every unit in a folder, and in the folders beneath it."""
    if ":" in str(folder):
        raise BadInput(f"{folder}: the generator cannot read a folder with a colon in its path")
    files = _read_under(folder) if drafts else []
    with mirrored(drafts, files, {folder, *(each.parent for each in files)}) as mirror:
        return _generate(folder, environ, for_user, mirror)


def _read_under(folder: Path) -> list[Path]:
    """The generator enters no link to a folder, unless it is one of drop-ins."""
    files = []
    for parent, folders, names in os.walk(folder):
        files += [Path(parent, name) for name in names if name.endswith(_SUFFIXES)]
        drop_ins = (Path(parent, name) for name in folders if name.endswith(".d"))
        files += [file for each in drop_ins for file in each.glob("*.conf")]
    return files


def _generate(
    folder: Path, environ: Mapping[str, str], for_user: bool, mirror: Mirror
) -> Generated:
    seconds = timeout(60)
    try:
        done = subprocess.run(
            [find_generator(environ), "-dryrun", "-no-kmsg-log", *["-user"] * for_user],
            env={**environ, "QUADLET_UNIT_DIRS": str(mirror.of(folder)), "PODMAN": "podman"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise Blocked(
            f"the Quadlet generator did not answer within {seconds:g} seconds",
            f"keep the units in a folder of their own: it reads all that is under {folder}",
        ) from None
    except OSError as error:
        raise Blocked(f"the Quadlet generator cannot be run: {error.strerror}", _FIX) from None
    said = _LOGGED.sub("", mirror.real(os.fsdecode(done.stderr))).split("\n")
    return Generated(
        tuple(parse_units(mirror.real(os.fsdecode(done.stdout)))),
        tuple(dict.fromkeys(found[1] for found in map(_LOADED.fullmatch, said) if found)),
        tuple(_plain(line) for line in said if line and not line.startswith(_CHATTER)),
    )


def _plain(complaint: str) -> str:
    """The generator quotes a line that it cannot parse, and that may be part of a secret."""
    if not (found := _UNPARSED.search(complaint)):
        return complaint
    file, line, first = found.groups()
    if first == "\ufeff":
        return f"{file}: line {line}: Podman refuses a byte order mark; save it without one"
    return f"{file}: line {line}: expected [Section], Key=value or a comment"


def _is_a_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)
