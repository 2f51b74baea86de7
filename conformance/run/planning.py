"""Turns a request into launches, and a prepared launch into the plan of a run."""

from dataclasses import fields, replace
from pathlib import Path

from conformance.agents.finding import check_settings
from conformance.backends.table import BACKENDS
from conformance.base.errors import Blocked
from conformance.launch.arguments import command_line
from conformance.launch.reference import reference_launch
from conformance.model.engine import EngineFacts
from conformance.model.explanation import Explanation
from conformance.model.launch import Launch
from conformance.model.promises import Status
from conformance.model.results import Run
from conformance.model.run_plan import Request, RunPlan, Settled
from conformance.sandbox.backend import Planned, Prepared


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


def plan_run(request: Request, prepared: Prepared, label: str) -> Planned:
    """Plans the run of a prepared launch. Raises BadInput for a route that no agent has."""
    if request.agents != () and not prepared.unstartable:
        check_settings(request.agents or (), request.policy.agents)
    plan = RunPlan(
        **{each.name: getattr(prepared, each.name) for each in fields(Settled)},
        label=label,
        header=_header(prepared),
        policy=request.policy,
        report_folder=request.report_folder,
        seed=request.seed,
        wanted_agents=request.agents,
    )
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
