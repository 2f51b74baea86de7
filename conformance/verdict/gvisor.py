"""What gVisor itself guarantees, where its /proc shows nothing. Each pass names its source."""

from conformance.verdict.core import Verdict, passed

#: Paths in gVisor's repository.
SECURITY_MODEL = "g3doc/architecture_guide/security.md"
OWN_VIEWS = "pkg/sentry/fsimpl/proc, pkg/sentry/fsimpl/sys"
FILES = "pkg/sentry/fsimpl/gofer"
#: A fault of release 20240729. Its source of August 2026 looks first.
EMPTIES_FIRST = "this release of gVisor empties a file before it looks at the mount"


def by_gvisor(reason: str, source: str) -> Verdict:
    """Gives a pass that rests on how gVisor is made."""
    return passed(f"{reason} (gVisor's source: {source})").showing(guarantee=source)
