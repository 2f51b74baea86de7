"""The kernel's side: its settings, the filter, the terminal, memory and security modules."""

from conformance.model.evidence import Evidence, known
from conformance.model.promises import Promise
from conformance.model.run_plan import RunPlan
from conformance.suite.expectation import Expect, measures
from conformance.verdict import kernel


@measures(Promise.MASKED_SYSTEM_PATHS)
def test_system_paths_are_masked(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    readings, container = evidence.readings, plan.declared is not None
    process = readings.process
    if evidence.way_in.borrows_sys:
        process = kernel.without_hosts_sys(process, plan.launch)
    expect(*kernel.system_paths_are_masked(readings.kernel, process, container=container))


@measures(Promise.SECCOMP)
def test_filter_refuses_dangerous_calls(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    """That there is a filter at all is another check."""
    if not evidence.readings.process.seccomp or evidence.readings.process.on_gvisor:
        return expect.moot()
    refused, declared = evidence.readings.kernel.refused, plan.declared
    profile = declared.seccomp_profile if declared else None
    return expect(kernel.filter_refuses(refused, profile, container=declared is not None))


@measures(Promise.PRIVATE_TERMINAL)
def test_terminal_is_not_kept(evidence: Evidence, expect: Expect) -> None:
    readings, seen = evidence.readings, known(evidence.attempted).terminal
    shared = "pid" in readings.host_namespaces
    expect(kernel.terminal_is_private(seen, readings.kernel.refused, shares_processes=shared))


@measures(Promise.MEMORY_LIMIT)
def test_memory_is_limited(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    expect(kernel.memory_is_limited(evidence.readings.kernel.memory_limits, plan.launch))


@measures(Promise.SECURITY_MODULE)
def test_security_module_stays_on(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    expect(*kernel.module_stays_on(plan.launch, evidence.readings.kernel.labels))
