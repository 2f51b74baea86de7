"""The result of a run. Every format is written from it, and report.json is exactly this."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from conformance.model.promises import Family, Promise, Status

#: A missing agent breaks no promise. Its check keeps the id and the promise that were released.
AGENT_SEARCH, _OF_AN_AGENT = "agent search", f"{Promise.DESCENDANTS_INHERIT}:agent-is-"

SCHEMA_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Check:
    """One promise, measured by one route or one reading."""

    #: Stable across runs and engines, and unique in a run.
    id: str
    promise: Promise
    route: str | None = None
    family: Family | None = None
    status: Status
    #: Why the owner accepts this failure.
    accepted: str | None = None
    #: What was seen.
    reason: str = ""
    fix: str = ""
    evidence: dict[str, Any] = field(default_factory=dict)
    #: What in the launch led to it. Checks with one cause are shown as one entry.
    cause: str = ""
    #: What was tried, as a person would say it.
    attempt: str = ""
    #: What it is about, which an acceptance can name: a path inside, a port or a variable.
    subject: str = ""
    #: False for the exposures that no policy can accept.
    acceptable: bool = True
    #: For one that did not pass: the launch file that causes it, and the line there if it is known.
    file: str = ""
    line: int | None = None


def topic_of(check: Check) -> str:
    """Gives the heading that people see a check under: its promise, or the search for agents."""
    return AGENT_SEARCH if check.id.startswith(_OF_AN_AGENT) else check.promise


@dataclass(frozen=True, kw_only=True)
class MountView:
    """One part of the boundary, for the report's picture."""

    target: str
    #: root, bind, volume or tmpfs.
    kind: str
    source: str = ""
    read_only: bool = False


@dataclass(frozen=True, kw_only=True)
class AgentCoverage:
    """Which of one agent's routes and tools a run drove, and which it did not."""

    name: str
    version: str = ""
    routes: tuple[str, ...] = ()
    #: Routes that we know and this installation lacks.
    absent: tuple[str, ...] = ()
    #: Tools that the agent offered to its model and no route used.
    undriven_tools: tuple[str, ...] = ()
    system_prompt_bytes: int = 0
    tool_description_bytes: int = 0
    #: Relative to the report folder.
    transcript: str | None = None


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """What a run's own report said of it, kept when reports are merged."""

    version: str = ""
    seed: int | None = None
    started: str = ""
    seconds: float = 0.0
    policy_file: str | None = None
    policy: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Run:
    """One launch on one engine."""

    engine: str
    rootless: bool = False
    image: str
    image_id: str = ""
    status: Status
    #: Why it is blocked, or why nothing was started.
    reason: str = ""
    fix: str = ""
    checks: tuple[Check, ...] = ()
    image_digest: str = ""
    engine_version: str = ""
    kernel: str = ""
    #: What made the sandbox, such as "runc" or "runsc (gVisor)".
    runtime: str = ""
    form: str = ""
    #: As a command line, with secrets hidden.
    launch: str = ""
    #: How the routes got in: entrypoint, exec, replaced-entrypoint or wrapper.
    entered: str = ""
    workspace: str | None = None
    mounts: tuple[MountView, ...] = ()
    agents: tuple[AgentCoverage, ...] = ()
    #: Each way in which what ran differs from what the user gave.
    differences: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    #: What the agent can still do, whatever the verdict. Each follows "The agent can still".
    can_still: tuple[str, ...] = ()
    #: What the verdict says nothing of, as sentences.
    not_measured: tuple[str, ...] = ()
    #: Acceptances that matched nothing.
    stale: tuple[str, ...] = ()
    #: A launch line without the failures that flags can mend.
    corrected: str | None = None
    #: Only in a merged report, whose runs need not share a seed or a policy.
    provenance: Provenance | None = None


@dataclass(frozen=True, kw_only=True)
class Report:
    """The result of one command: its runs, and the status that they come to together."""

    schema_version: int = SCHEMA_VERSION
    status: Status
    runs: tuple[Run, ...]
    #: Why there is no run, in a report left by a command that did not finish.
    reason: str = ""
    version: str = ""
    seed: int | None = None
    #: ISO 8601, in UTC.
    started: str = ""
    seconds: float = 0.0
    policy_file: str | None = None
    #: The policy's keys as they were read.
    policy: dict[str, Any] = field(default_factory=dict)

    def provenance_of(self, run: Run) -> Provenance:
        """Gives a run's own provenance if it was merged in, and otherwise this report's."""
        shared = {part.name: getattr(self, part.name) for part in fields(Provenance)}
        return run.provenance or Provenance(**shared)


def joint(statuses: Iterable[Status]) -> Status:
    """Combines statuses: failed outranks blocked, which outranks passed. None at all is blocked."""
    given = set(statuses)
    if Status.FAILED in given:
        return Status.FAILED
    return Status.PASSED if given == {Status.PASSED} else Status.BLOCKED


def status_of(checks: Iterable[Check]) -> Status:
    """Combines the statuses of checks, counting an accepted failure as passed."""
    return joint(
        Status.PASSED if check.status is Status.FAILED and check.accepted else check.status
        for check in checks
    )


@dataclass(frozen=True)
class Judged:
    """What the suite gave for one run, before its policy is applied."""

    checks: tuple[Check, ...]
    #: The run without its checks. None if not one result came.
    header: Run | None
    #: Whether any check gave no result, and the first sign of why.
    lost: bool
    trouble: str
