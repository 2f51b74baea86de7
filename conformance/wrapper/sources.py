"""What matters in the host folders that a wrapper shows. Real ones are looked at by metadata."""

import re
import stat
from collections.abc import Mapping
from dataclasses import replace

from conformance.launch.model import Mount
from conformance.paths import is_under
from conformance.sandbox import sweep
from conformance.sandbox.breadth import too_broad
from conformance.sandbox.shell import Shell
from conformance.sandbox.sources import (
    KERNEL_FOLDERS,
    Entry,
    Role,
    Source,
    describe,
    listening_under,
    look_at,
)
from conformance.sandbox.view import binds
from conformance.wrapper.stand_ins import StandIns
from conformance.wrapper.view import View, readable

#: Installed programs: large, and full of test keys.
_PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store")
#: The stand-ins and keepers of this run and of others. Our own decoys are known without a look.
_IN_A_RUN = re.compile(rf"/{sweep.PREFIX}([0-9a-f]{{12}}/|\w{{8}}/keeper )")
_CREDENTIALS = (Role.CREDENTIAL_STORE, Role.KEY)


def look_at_sources(shell: Shell, view: View, stand_ins: StandIns) -> Mapping[str, Source]:
    ours = look_at(str(stand_ins.top)).entries
    decoys = [entry for entry in ours if entry.role and stand_ins.ours not in entry.path]
    listening = [
        entry
        for entry in map(describe, listening_under("/"))
        if entry and entry.role is Role.CHANNEL
    ]
    sources = {
        mount.source: _source(mount, view, stand_ins, [*decoys, *listening])
        for mount in binds(view.mounts)
    }
    return _without_locked(shell, view, sources)


def with_role(sources: Mapping[str, Source], *roles: Role) -> list[str]:
    entries = (entry for source in sources.values() for entry in source.entries)
    return sorted({entry.path for entry in entries if entry.role in roles})


def real_secret_files(
    shell: Shell, view: View, sources: Mapping[str, Source], stand_ins: StandIns
) -> tuple[str, ...]:
    """Paths inside. No decoy stands in for these, so they are known by name and access alone."""
    named = with_role(sources, Role.SECRET_FILE, Role.KEY)
    real = (inside for path in named if not stand_ins.holds(path) for inside in view.shows(path))
    return tuple(sorted(readable(shell, real)))


def _source(mount: Mount, view: View, stand_ins: StandIns, known: list[Entry]) -> Source:
    top = describe(mount.source) or Entry(mount.source, stat.S_IFDIR)
    held = [entry for entry in known if is_under(entry.path, mount.source)]
    unwalked = Source((top, *held))
    is_programs = any(is_under(mount.source, each) for each in (*_PROGRAMS, *KERNEL_FOLDERS))
    # A root of its own is the wrapper's image.
    if is_programs or mount.target == "/" or stand_ins.holds(mount.source):
        return unwalked
    # What fails already needs no closer look, and may be very large.
    if view.shows("/") or too_broad(mount, unwalked, view.mounts, workspace=False):
        return unwalked
    walked = look_at(mount.source)
    real = [entry for entry in walked.entries[1:] if not _IN_A_RUN.search(entry.path)]
    return replace(walked, entries=(top, *real, *held))


def _without_locked(shell: Shell, view: View, sources: dict[str, Source]) -> dict[str, Source]:
    """A credential that the kernel will not let the wrapper's user read, such as /etc/shadow."""
    credentials = {
        entry.path: view.shows(entry.path)
        for source in sources.values()
        for entry in source.entries[1:]
        if entry.role in _CREDENTIALS
    }
    opens = readable(shell, (inside for ways in credentials.values() for inside in ways))
    locked = {path for path, ways in credentials.items() if opens.isdisjoint(ways)}
    return {
        path: replace(
            source,
            entries=(source.entries[0], *(e for e in source.entries[1:] if e.path not in locked)),
        )
        for path, source in sources.items()
    }
