"""What matters in the host folders that a wrapper shows. Real ones are looked at by metadata."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from conformance.backends.wrapper.mount_trace import View, readable
from conformance.backends.wrapper.tree import StandIns
from conformance.base.paths import is_under
from conformance.model.look import Look
from conformance.model.mount_plan import Entry, Role, Source
from conformance.model.mounts import binds
from conformance.model.policy import Policy
from conformance.model.promises import Promise
from conformance.sandbox.scratch import PREFIX
from conformance.sandbox.shell import Shell
from conformance.stand_ins.breadth import too_broad
from conformance.stand_ins.roles import describe, is_the_kernels
from conformance.stand_ins.scan import listening_under, scan_source, skipped

#: Installed programs: large, and full of test keys.
_PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store")
#: The stand-ins and reapers of this run and of others. Our own decoys are known without a look.
_IN_A_RUN = re.compile(rf"/{PREFIX}([0-9a-f]{{12}}/|\w{{8}}/reaper )")
_CREDENTIALS = Role.CREDENTIAL_STORE | Role.KEY


def scan_sources(
    shell: Shell, view: View, stand_ins: StandIns, policy: Policy
) -> tuple[Mapping[str, Source], list[str]]:
    """Scans each host path that the wrapper binds, and says what it left out on purpose."""
    ours = scan_source(str(stand_ins.top)).entries
    decoys = [entry for entry in ours if entry.role and stand_ins.ours not in entry.path]
    listening = [e for e in map(describe, listening_under("/")) if e and e.role is Role.CHANNEL]
    skip = [os.path.realpath(path) for path in policy.skip]
    # What fails already needs no closer look, and may be very large. If it is accepted, it does.
    is_excused = any(each.promise is Promise.NARROW_MOUNTS for each in policy.accept)
    sources: dict[str, Source] = {}
    left_out: defaultdict[str, list[str]] = defaultdict(list)
    for mount in binds(view.mounts):
        top = describe(mount.source) or Entry(mount.source, stat.S_IFDIR)
        held = [entry for entry in (*decoys, *listening) if is_under(entry.path, mount.source)]
        sources[mount.source] = known = Source((top, *held), ())
        if stand_ins.holds(mount.source) or is_the_kernels(mount.source) or not top.is_folder:
            continue
        if any(is_under(mount.source, each) for each in _PROGRAMS):
            left_out["the system's installed programs are skipped"].append(mount.source)
        elif mount.target == "/" and mount.source != "/":
            left_out["the wrapper's own root folder is skipped"].append(mount.source)
        elif not is_excused and (view.shows("/") or too_broad(mount, known, view.mounts, None)):
            left_out["the wrapper already fails for showing too much of the host"].append(
                mount.source
            )
        else:
            walked = scan_source(mount.source, [*skip, *_PROGRAMS])
            real = [entry for entry in walked.entries[1:] if not _IN_A_RUN.search(entry.path)]
            sources[mount.source] = replace(walked, entries=(top, *real, *held))
    said = [
        f"whether there are keys or sockets in {', '.join(dict.fromkeys(paths))}: {why}"
        for why, paths in left_out.items()
    ]
    said += skipped(skip, [*sources, str(stand_ins.project)])
    return _without_locked(shell, view, sources), said


def with_role(sources: Mapping[str, Source], role: Role) -> list[str]:
    """Gives the sorted host paths of the sources' entries that have the role."""
    entries = (entry for source in sources.values() for entry in source.entries)
    return sorted({entry.path for entry in entries if entry.role & role})


def older_channels(
    sources: Mapping[str, Source], stand_ins: StandIns, began: float
) -> tuple[str, ...]:
    """Gives the real sockets and FIFOs among the sources that were there before `began`."""
    found = []
    for path in with_role(sources, Role.CHANNEL):
        with suppress(OSError):
            found += [path] if not stand_ins.holds(path) and os.lstat(path).st_ctime < began else []
    return tuple(found)


def real_secret_files(
    shell: Shell, view: View, sources: Mapping[str, Source], stand_ins: StandIns
) -> Look[str]:
    """Finds real secret files that are readable inside, by name and access: none has a decoy."""
    named = with_role(sources, Role.SECRET_FILE | Role.KEY)
    real = (inside for path in named if not stand_ins.holds(path) for inside in view.shows(path))
    return readable(shell, real)


def _without_locked(shell: Shell, view: View, sources: dict[str, Source]) -> dict[str, Source]:
    """A credential that the kernel will not let the wrapper's user read, such as /etc/shadow."""
    credentials = {
        entry.path: view.shows(entry.path)
        for source in sources.values()
        for entry in source.entries[1:]
        if entry.role & _CREDENTIALS
    }
    opens = readable(shell, (inside for ways in credentials.values() for inside in ways))
    locked = {path for path, ways in credentials.items() if {*opens.found}.isdisjoint(ways)}
    if not opens.complete:
        return sources
    return {
        path: replace(
            source,
            entries=(source.entries[0], *(e for e in source.entries[1:] if e.path not in locked)),
        )
        for path, source in sources.items()
    }
