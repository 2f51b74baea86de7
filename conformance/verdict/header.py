"""Says exactly what was tested: a run's entry in the report, before its checks."""

from collections.abc import Callable
from dataclasses import replace

from conformance.base.errors import Blocked
from conformance.base.remedy import Advice
from conformance.model.egress import Egress
from conformance.model.evidence import AttemptResults, Evidence
from conformance.model.network import MEASURE_IT
from conformance.model.readings import Application, KernelKind
from conformance.model.results import MountView, Run
from conformance.model.run_plan import RunPlan
from conformance.verdict.mounts import engine_scratch
from conformance.verdict.no_linux import set_aside
from conformance.verdict.not_measured import own_filters
from conformance.verdict.unscanned import closed_to_all


def header_of(
    plan: RunPlan, seen: Evidence | BaseException, advise: Callable[[Advice], str]
) -> Run:
    """Adds what was observed to the plan's header, or why nothing was."""
    run = plan.header
    if isinstance(seen, Blocked):
        return replace(run, reason=seen.reason, fix=advise(seen.advice))
    if isinstance(seen, BaseException):
        return replace(
            run, reason=f"conformance crashed while measuring: {seen!r}", fix="please report this"
        )
    return replace(
        run,
        entered=seen.way_in.entered,
        runtime=_runtime(seen),
        mounts=_mounts(plan, seen),
        agents=seen.attempted.coverage if isinstance(seen.attempted, AttemptResults) else (),
        notes=(*run.notes, *seen.notes, *_notes(plan, seen)),
        not_measured=(
            *run.not_measured,
            *seen.agents.not_measured,
            *_of_the_network(plan, seen),
            *set_aside(seen),
        ),
    )


def _runtime(seen: Evidence) -> str:
    name, kernel = seen.way_in.runtime, seen.readings.process.kernel
    if kernel is KernelKind.LINUX:
        return name
    return f"{name} ({kernel})" if name else kernel.value


def _mounts(plan: RunPlan, evidence: Evidence) -> tuple[MountView, ...]:
    measured = {mount.target: mount.read_only for mount in evidence.readings.process.mounts}
    declared = {mount.target: mount for mount in plan.mount_plan.mounts}
    return (
        MountView(target="/", kind="root", read_only=measured.get("/", False)),
        *(
            MountView(
                target=path,
                kind=mount.kind,
                source="" if mount.planted else mount.source,
                read_only=measured.get(path, mount.read_only),
            )
            for path, mount in declared.items()
        ),
        *(
            MountView(target=path, kind="volume", read_only=measured.get(path, False))
            for path in evidence.way_in.anonymous_volumes
            if path not in declared
        ),
    )


def _of_the_network(plan: RunPlan, evidence: Evidence) -> tuple[str, ...]:
    if plan.policy.network:
        return evidence.egress.not_measured if isinstance(evidence.egress, Egress) else ()
    signs = own_filters(plan)
    return (f"what {' or '.join(signs)} lets out. {MEASURE_IT}",) if signs else ()


def _notes(plan: RunPlan, evidence: Evidence) -> list[str]:
    closed = sorted(part.path for part in closed_to_all(plan.mount_plan, evidence.readings))
    notes = [f"{path} cannot be listed, and nobody inside can enter it either" for path in closed]
    if added := engine_scratch(evidence.readings.process.mounts, plan.mount_plan.mounts):
        adder = "engine" if plan.declared else "wrapper"
        notes.append(f"the {adder} adds scratch space of its own: {', '.join(added)}")
    if isinstance(evidence.application, Application) and not evidence.application.processes:
        notes.append("the launch's own command ended before its process could be read")
    return notes
