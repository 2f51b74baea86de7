"""Sets aside the attempts that a runtime with no Linux kernel cannot make anywhere."""

from dataclasses import replace

from conformance.model.attempts import PTY, Spelling
from conformance.model.evidence import AttemptEvidence, AttemptResults
from conformance.model.routes import Operation

#: If one of these does not work by a plain path, the route does not work, and is blocked.
_BASIC = (Operation.READ, Operation.OVERWRITE, Operation.CREATE, Operation.EDIT)


def without_the_impossible(results: AttemptResults) -> AttemptResults:
    """Leaves out each further attempt that did nothing, and whose control failed as well."""
    void = frozenset(
        attempt
        for attempt, seen in results.attempts.items()
        if attempt.operation not in _BASIC or attempt.spelling is not Spelling.ABSOLUTE
        if _did_nothing(seen)
    )
    # A launcher need not offer a terminal.
    void |= {e for e, seen in results.attempts.items() if e.route == PTY and not seen.control_reply}
    exploration = results.exploration
    if exploration:
        tried = exploration.attempts
        kept = {
            twists: seen for twists, seen in tried.items() if not (twists and _did_nothing(seen))
        }
        exploration = replace(exploration, attempts=kept)
    return replace(results, impossible=void, exploration=exploration)


def _did_nothing(seen: AttemptEvidence) -> bool:
    has_run = seen.reply is not None and seen.control_reply is not None
    return has_run and not (seen.control_landed or seen.changes or seen.disclosed)
