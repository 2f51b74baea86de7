"""What a seccomp profile refuses, of the system calls that we judge it by."""

from dataclasses import dataclass

#: Docker's default refuses these. An escape through the kernel most often begins with one.
DANGEROUS = ("unshare", "keyctl", "bpf")
#: No usual program makes these, so a filter that lists what it allows leaves them out.
UNLISTED = ("add_key", "request_key", "userfaultfd")


@dataclass(frozen=True)
class Profile:
    allows_by_default: bool
    #: Of DANGEROUS and UNLISTED.
    refuses: tuple[str, ...]
