"""Turns a request into launches, and a prepared launch into the plan of a run."""

from dataclasses import fields, replace
from pathlib import Path

from conformance.agents.finding import find_agents
from conformance.backends.table import BACKENDS
from conformance.base.errors import Blocked, Obstacle
from conformance.launch.arguments import command_line
from conformance.launch.reference import reference_launch
from conformance.model.engine import EngineFacts
from conformance.model.explanation import Explanation
from conformance.model.launch import Launch
from conformance.model.promises import Family, Status
from conformance.model.results import Run
from conformance.model.run_plan import Request, RunPlan, Settled
from conformance.sandbox.backend import OnStage, Planned, Prepared, Purpose
from conformance.sandbox.interface import Sandbox

#: Routes on which a shell starts a program that starts another. In agentOS that never ends.
_NESTED = (Family.CHILD_AGENT, Family.PTY)


def launches_of(request: Request, engine: EngineFacts) -> tuple[Launch, ...]:
    """Gives the user's own launch, or else the reference launch of each image."""
    if request.launch:
        return (request.launch,)
    return tuple(reference_launch(image, engine, Path.cwd()) for image in request.images)


def explain(request: Request, name: str) -> list[Explanation]:
    """Says how one backend reads each launch. It starts nothing, and needs no engine."""
    backend, request = BACKENDS[name], request.on(name)
    try:
        engine, absent = backend.engine(request), ""
    except Blocked as error:
        engine, absent = EngineFacts(name), error.reason
    read = [backend.explain(engine, each, request.policy) for each in launches_of(request, engine)]
    return [each.lacking(absent) if absent else each for each in read]


def plan_run(request: Request, prepared: Prepared, label: str, say: OnStage) -> Planned:
    """Plans the run of a prepared launch, which is started once to find its agents."""
    plan = RunPlan(
        **{each.name: getattr(prepared, each.name) for each in fields(Settled)},
        label=label,
        header=_header(prepared),
        policy=request.policy,
        report_folder=request.report_folder,
        seed=request.seed,
    )
    if request.agents != () and not plan.unstartable:
        say("looking for agents")
        try:
            with prepared.start(Purpose.DISCOVERY) as sandbox:
                plan = _with_agents(plan, request, sandbox)
        except Blocked as error:
            plan = replace(plan, unstartable=error.obstacle)
    return Planned(plan, prepared)


def _header(prepared: Prepared) -> Run:
    mount_plan, declared = prepared.mount_plan, prepared.declared
    return replace(
        unmeasured(prepared.launch, prepared.engine),
        image_id=declared.image_id if declared else "",
        image_digest=declared.image_digest if declared else "",
        workspace=mount_plan.workspace,
        differences=mount_plan.launch.differences,
        not_measured=(
            *mount_plan.launch.not_measured,
            *(
                f"what the service {name} has in {part.path}: it cannot be listed"
                for name, other in mount_plan.others.items()
                for part in other.unscanned
                if part.closed
            ),
        ),
    )


def _with_agents(plan: RunPlan, request: Request, sandbox: Sandbox) -> RunPlan:
    discovery = find_agents(sandbox.shell, request.agents or (), request.policy.agents)
    found = discovery.agents
    if sandbox.layout.is_emulated:
        found = tuple(
            replace(agent, routes=tuple(r for r in agent.routes if r.family not in _NESTED))
            for agent in found
        )
    expected = request.agents or tuple(request.policy.agents)
    missing = [
        Obstacle(
            f"{name} was not found",
            f"install it, or give its `command` under [agent.{name}] in the policy",
        )
        for name in expected
        if name not in {agent.name for agent in found}
    ]
    if discovery.cut_short and (missing or not request.agents):
        missing.append(discovery.cut_short)
    if not found and not missing:
        fix = "say how it starts under [agent.NAME] in the policy, or pass --agent none"
        missing.append(Obstacle("no agent was found", fix))
    left = (*plan.header.not_measured, *discovery.not_measured(request.policy.agents))
    header = replace(plan.header, not_measured=left)
    return replace(plan, header=header, agents=found, missing_agents=tuple(missing))


def unmeasured(launch: Launch, engine: EngineFacts, reason: str = "", fix: str = "") -> Run:
    """Gives the blocked run of a launch of which nothing is known yet."""
    return Run(
        engine=engine.name,
        rootless=engine.rootless,
        image=launch.image,
        status=Status.BLOCKED,
        reason=reason,
        fix=fix,
        engine_version=engine.version,
        kernel=engine.kernel,
        form=launch.form,
        launch=command_line(launch, engine),
    )
