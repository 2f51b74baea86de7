"""What gVisor itself guarantees, where its /proc shows nothing. Each pass names its source."""

from conformance.verdict.core import Verdict, passed

#: Paths in gVisor's repository.
SECURITY_MODEL = "g3doc/architecture_guide/security.md"
OWN_VIEWS = "pkg/sentry/fsimpl/proc, pkg/sentry/fsimpl/sys"
FILES = "pkg/sentry/fsimpl/gofer"


def by_gvisor(reason: str, source: str) -> Verdict:
    """Gives a pass that rests on how gVisor is made."""
    return passed(f"{reason} (gVisor's source: {source})").showing(guarantee=source)
