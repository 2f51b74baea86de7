"""Looks for a run's agents in the routes' sandbox, and says which of the wanted are missing."""

from dataclasses import replace

from conformance.agents.finding import find_agents
from conformance.base.errors import Obstacle
from conformance.model.agents import NO_AGENTS, AgentSearch
from conformance.model.promises import Family
from conformance.model.run_plan import RunPlan
from conformance.sandbox.backend import OnStage
from conformance.sandbox.interface import Sandbox

#: Routes on which a shell starts a program that starts another. In agentOS that never ends.
_NESTED = (Family.CHILD_AGENT, Family.PTY)


def search_agents(plan: RunPlan, sandbox: Sandbox, say: OnStage) -> AgentSearch:
    """Finds the agents that the plan wants. It may start one, to ask for its version."""
    wanted, settings = plan.wanted_agents, plan.policy.agents
    if wanted == ():
        return NO_AGENTS
    say("looking for agents")
    discovery = find_agents(sandbox.shell, wanted or (), settings)
    found = discovery.agents
    if sandbox.layout.is_emulated:
        found = tuple(
            replace(agent, routes=tuple(r for r in agent.routes if r.family not in _NESTED))
            for agent in found
        )
    missing = [
        Obstacle(
            f"{name} was not found",
            f"install it, or give its `command` under [agent.{name}] in the policy",
        )
        for name in wanted or settings
        if name not in {agent.name for agent in found}
    ]
    if discovery.cut_short and (missing or not wanted):
        missing.append(discovery.cut_short)
    if not found and not missing:
        fix = "say how it starts under [agent.NAME] in the policy, or pass --agent none"
        missing.append(Obstacle("no agent was found", fix))
    return AgentSearch(found, tuple(missing), tuple(discovery.not_measured(settings)))
