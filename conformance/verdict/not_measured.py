"""Says what a verdict is silent on. Each entry names a thing, and after a colon says why."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from conformance.model.launch import may_filter, services_of
from conformance.model.network import PROXY_VARIABLES
from conformance.model.promises import Promise, Status
from conformance.model.results import Check, Run, topic_of
from conformance.model.run_plan import RunPlan
from conformance.verdict.core import listed

_SOUGHT = {
    Promise.NO_VISIBLE_SECRETS: "other secrets in view",
    Promise.NO_HOST_EXECUTED_FILES: "other files that your machine runs",
    Promise.NON_ROOT: "other ways to become root",
    Promise.MEMORY_LIMIT: "the memory limit",
    Promise.SECURITY_MODULE: "AppArmor and SELinux",
}


def own_filters(plan: RunPlan) -> list[str]:
    """Names the proxy and the firewall that a launch seems to have."""
    proxies = [e.name for e in plan.launch.environment if e.name in PROXY_VARIABLES and e.value]
    signs = [f"the proxy in {name}" for name in proxies[:1]]
    return signs + ["a firewall"] * any(map(may_filter, services_of(plan.launch).values()))


def cut_short(checks: Iterable[Check]) -> Iterator[str]:
    """Gives an entry for each reason why searches were cut short, with what they were for."""
    sought: defaultdict[str, list[str]] = defaultdict(list)
    for check in checks:
        sought[check.reason].append(_SOUGHT.get(check.promise, f"all of {check.promise}"))
    return (f"{listed(things)}: {reason}" for reason, things in sought.items())


def left_open(plan: RunPlan, run: Run, checks: Sequence[Check]) -> Iterator[str]:
    """Gives the run's own entries, among those that follow from which checks were made."""
    if not run.entered:
        yield "what the agent can do in a running sandbox: none was measured"
        yield from run.not_measured
        return
    unknown = (topic_of(check) for check in checks if check.status is Status.BLOCKED)
    if promises := listed(unknown):
        yield f"some or all of {promises}: blocked, so the agent may do more than is listed"
    if not run.agents:
        yield "an agent's own tools: no agent was driven"
    for agent in run.agents:
        if tools := listed(agent.undriven_tools):
            yield f"what {agent.name} can do with {tools}: no attempt used them"
    routes = (c for c in checks if (c.promise, c.status) == (Promise.NO_NETWORK, Status.FAILED))
    if any(routes) and not (plan.policy.network or own_filters(plan)):
        yield "the network's rules: it has a way out, and the policy has no [network] to test it by"
    if plan.launch.ports and not plan.policy.service:
        yield "what answers on its published ports: the policy has no [service]"
    for check in checks:
        if check.promise is Promise.SERVICE_FILES and check.evidence.get("folders") == []:
            yield f"links in the folder that {check.subject} serves: that folder was not found"
    yield from run.not_measured
    yield "flaws in the kernel or the engine: no exploit is tried"
