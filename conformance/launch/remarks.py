"""Records, on a launch, what is left out of it and what cannot be reproduced."""

from dataclasses import replace

from conformance.launch.model import Flag, Gap, Launch


def with_difference(launch: Launch, sentence: str) -> Launch:
    if sentence in launch.differences:
        return launch
    return replace(launch, differences=(*launch.differences, sentence))


def with_gap(launch: Launch, gap: Gap) -> Launch:
    return launch if gap in launch.gaps else replace(launch, gaps=(*launch.gaps, gap))


def without(launch: Launch, flag: Flag, reason: str = "") -> Launch:
    """Leaves a flag out of what starts, and says so where there is a reason to give."""
    launch = replace(launch, left_out=(*launch.left_out, flag))
    return with_difference(launch, f"{flag.name} is left out: {reason}") if reason else launch
