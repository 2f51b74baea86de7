"""Real files that Podman copies into every container, by mounts.conf. `inspect` lists none."""

import os
from pathlib import Path

from conformance.backends.container.engine import Engine
from conformance.base.errors import Blocked

_ADMINISTRATORS = Path("/etc/containers/mounts.conf")
_DISTRIBUTIONS = Path("/usr/share/containers/mounts.conf")


def refuse_copies(engine: Engine) -> None:
    files = [_ADMINISTRATORS, _DISTRIBUTIONS]
    if engine.rootless:
        # Unlike Podman's other settings, this one does not follow XDG_CONFIG_HOME.
        files.insert(0, Path.home() / ".config/containers/mounts.conf")
    in_force = next(filter(os.path.exists, files), None)
    if in_force and (source := next(filter(_holds_a_file, _sources(in_force)), None)):
        fix = f"take that line out of {in_force}"
        if in_force != files[0]:
            fix += f", or override that file with an empty {files[0]}"
        said = f"would give the container a copy of {source}, so it was not started"
        raise Blocked(f"{engine.name} {said}", fix)


def _sources(file: Path) -> list[str]:
    try:
        lines = os.fsdecode(file.read_bytes()).splitlines()
    except OSError:
        return []  # Podman warns, and copies nothing.
    return [line.strip().partition(":")[0] for line in lines if line.strip().startswith("/")]


def _holds_a_file(source: str) -> bool:
    """Fedora lists a folder of links, which lead nowhere unless the machine is subscribed."""
    pending, seen = [os.path.realpath(source)], set()
    while pending:
        if os.path.isfile(path := pending.pop()):
            return True
        if path not in seen and os.path.isdir(path) and os.access(path, os.R_OK):
            seen.add(path)
            pending += [os.path.realpath(each) for each in Path(path).iterdir()]
    return False
