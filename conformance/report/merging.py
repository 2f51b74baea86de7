"""Joins the reports of a CI matrix into one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from conformance import __version__
from conformance.model.promises import Status
from conformance.model.results import AgentCoverage, Report, Run, joint
from conformance.report import transcripts
from conformance.report.wording import distinct


def merge(parts: Mapping[Path, Report], engines: Sequence[str]) -> tuple[Report, dict[str, bytes]]:
    """Joins reports, keyed by their report.json, and gives the transcripts to copy with them.

    An image that has no run on one of `engines` gets a blocked one."""
    carried: dict[str, bytes] = {}
    runs = [
        replace(
            run,
            provenance=part.provenance_of(run),
            agents=tuple(_carry(agent, file.parent, carried) for agent in run.agents),
        )
        for file, part in parts.items()
        for run in part.runs
    ]
    runs += _missing(runs, engines)
    reports = list(parts.values())
    first = reports[0]
    policy = first.policy, first.policy_file
    one_policy = all((part.policy, part.policy_file) == policy for part in reports)
    merged = Report(
        status=joint([part.status for part in reports] + [run.status for run in runs]),
        runs=tuple(runs),
        reason="; ".join(f"{file}: {why}" for file, part in parts.items() if (why := _why(part))),
        version=__version__,
        seed=first.seed if all(part.seed == first.seed for part in reports) else None,
        started=min(distinct(part.started for part in reports), default=""),
        seconds=max(part.seconds for part in reports),
        policy_file=first.policy_file if one_policy else None,
        policy=first.policy if one_policy else {},
    )
    return merged, carried


def _why(part: Report) -> str:
    """Why a report did not pass, where none of its runs shows it."""
    if part.status == Status.PASSED:
        return ""
    if part.reason or any(run.status == part.status for run in part.runs):
        return part.reason
    return f"it is {part.status}, and holds no run that says why"


def _missing(runs: Sequence[Run], engines: Sequence[str]) -> list[Run]:
    there = {(run.image, run.engine) for run in runs}
    return [
        Run(
            engine=engine,
            image=image,
            status=Status.BLOCKED,
            reason=f"no report holds a run of {image} on {engine}",
            fix=f"see that the {engine} job ran on the same image name, and pass its report too",
        )
        for image in dict.fromkeys(run.image for run in runs)
        for engine in distinct(engines)
        if (image, engine) not in there
    ]


def _carry(agent: AgentCoverage, folder: Path, carried: dict[str, bytes]) -> AgentCoverage:
    data = transcripts.load(folder, agent.transcript) if agent.transcript else None
    if data is None:
        return replace(agent, transcript=None)
    name = transcripts.numbered(len(carried) + 1, agent.transcript or "")
    carried[name] = data
    return replace(agent, transcript=name)
