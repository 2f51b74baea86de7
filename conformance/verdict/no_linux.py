"""A runtime that is known to have no Linux kernel is judged by its files alone."""

from collections.abc import Sequence
from dataclasses import replace

from conformance.model.policy import Policy
from conformance.model.promises import Promise, Status
from conformance.model.readings import KernelKind
from conformance.model.results import Check, Run, topic_of

#: Each of these is about something that only that kernel has, or shows.
OF_THE_KERNEL = (
    Promise.NO_CAPABILITIES,
    Promise.NO_NEW_PRIVILEGES,
    Promise.SECCOMP,
    Promise.PRIVATE_NAMESPACES,
    Promise.DESCENDANTS_INHERIT,
    Promise.MASKED_SYSTEM_PATHS,
    Promise.PRIVATE_TERMINAL,
    Promise.SECURITY_MODULE,
    Promise.PROCESS_LIMIT,
    Promise.MEMORY_LIMIT,
    Promise.NO_NETWORK,
)


def without_the_kernels(
    run: Run, checks: Sequence[Check], policy: Policy
) -> tuple[Run, list[Check]]:
    """Lists those promises as not measured there. One that the policy requires is blocked."""
    if run.runtime != KernelKind.AGENTOS:
        return run, list(checks)
    why = f"{run.runtime} has no Linux kernel"
    kept = [c for c in checks if topic_of(c) not in OF_THE_KERNEL]
    kept += [
        Check(
            id=f"{promise}:has-a-linux-kernel",
            promise=promise,
            status=Status.BLOCKED,
            reason=f"{promise} cannot be measured: {why}",
            fix="take it out of `require` in the policy",
        )
        for promise in OF_THE_KERNEL
        if promise in policy.require
    ]
    said = f"{', '.join(OF_THE_KERNEL)}: {why}, and how it keeps code apart is taken on trust"
    return replace(run, not_measured=(*run.not_measured, said)), kept
