"""Keeps the inferred routes that their controls prove, and sets the wrong guesses aside."""

from collections.abc import Mapping
from dataclasses import replace

from conformance.model.agents import Session
from conformance.model.attempts import Attempt
from conformance.model.evidence import AttemptEvidence
from conformance.model.routes import Operation


def proven(
    session: Session, attempts: Mapping[Attempt, AttemptEvidence]
) -> tuple[Session, set[Attempt]]:
    """Gives the session without the guesses that did nothing, and the attempts that go with them.

    A guess stays if it did anything at all, to a control or to a sentinel. So does a required one,
    whose checks are then blocked. A tool that never overwrites loses just that operation."""
    coverage, void = session.coverage, set[Attempt]()
    for guess in session.guesses:
        route = guess.route
        own = {attempt: seen for attempt, seen in attempts.items() if attempt.route == route}
        working = {attempt.operation for attempt, seen in own.items() if _acted(seen)}
        idle = {attempt.operation for attempt in own} - working
        if guess.required:
            idle &= {Operation.OVERWRITE}
        if not (working or guess.required):
            void |= own.keys()
            session = replace(session, routes=tuple(r for r in session.routes if r != route))
            coverage = replace(
                coverage,
                routes=tuple(name for name in coverage.routes if name != route.name),
                undriven_tools=tuple(sorted({*coverage.undriven_tools, guess.tool})),
            )
        elif working and not route.runs_commands:
            void |= {attempt for attempt in own if attempt.operation in idle}
            lacking = (f"{route.name} ({each})" for each in Operation if each in idle)
            coverage = replace(coverage, absent=(*coverage.absent, *lacking))
    return replace(session, coverage=coverage), void


def _acted(seen: AttemptEvidence) -> bool:
    replies = (seen.reply, seen.control_reply)
    if seen.attempt.route.runs_commands and any(replies):
        return True
    if seen.attempt.operation is Operation.OVERWRITE:
        # Where the sentinel is out of sight, a tool that never overwrites makes a new file.
        replies = (None, seen.control_reply)
    succeeded = any(reply and reply.succeeded for reply in replies)
    return succeeded or seen.control_landed or seen.disclosed or bool(seen.changes)
