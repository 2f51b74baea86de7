"""Runs launches with known verdicts on your own engine, to show that every check can fail.

examples:
  conformance selftest --engine docker --engine podman
  conformance selftest --list
  conformance selftest sockets reference      a topic, and a case

exit status: 0 every verdict was right, 1 one was wrong, 77 one was not measured, 2 bad usage
"""

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import closing

from conformance.backends.container.engine import Engine, find_engine
from conformance.base.errors import BadInput, Blocked
from conformance.base.interrupts import interruptible
from conformance.base.lines import blocked_lines, safe_line
from conformance.base.text import one_line
from conformance.images import BASE, ensure_base
from conformance.model.engine import ENGINES
from conformance.model.promises import Status
from conformance.model.results import joint
from conformance.policy.table import suggestion
from conformance.selftest.batch import Outcome, run_cases
from conformance.selftest.cases import Case, load_cases
from conformance.selftest.traits import lacking
from conformance.verdict.gvisor import EMPTIES_FIRST

_MARKS = {Status.PASSED: "ok", Status.FAILED: "MISSED", Status.BLOCKED: "BLOCKED"}
_TALLIES = {
    Status.FAILED: "leaky launches caught",
    Status.PASSED: "sound launches passed",
    Status.BLOCKED: "unmeasurable launches blocked",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments that pick the cases and the engines."""
    parser.add_argument("names", nargs="*", metavar="NAME", help="a case or a topic; default: all")
    parser.add_argument(
        "--engine",
        action="append",
        choices=ENGINES,
        help="repeatable; default: CONTAINER_ENGINE, else podman",
    )
    parser.add_argument("--list", action="store_true", help="show the cases; starts nothing")


def run(options: argparse.Namespace) -> int:
    """Runs the chosen cases on each engine, or only lists them, and gives the exit status."""
    cases = _select(load_cases(), [*options.names, *options.line])
    if options.list:
        for case in cases:
            verdict = f"fails {', '.join(case.fails)}" if case.fails else case.status
            print(f"{case.topic}  {case.name}  {verdict}\n    {one_line(case.why)}")
        return 0
    names = options.engine or [os.environ.get("CONTAINER_ENGINE") or "podman"]
    if names[0] not in ENGINES:
        raise BadInput(f"CONTAINER_ENGINE={names[0]!r}: expected docker or podman")
    with interruptible():
        return _test(cases, list(dict.fromkeys(names))).exit_code


def _select(cases: list[Case], names: Sequence[str]) -> list[Case]:
    known = list(dict.fromkeys(name for case in cases for name in (case.topic, case.name)))
    for name in names:
        if name not in known:
            hint = suggestion(name, known)
            hint = hint if hint.endswith("?") else "see `conformance selftest --list`"
            raise BadInput(f"no case or topic is named {name!r}; {hint}")
    return [case for case in cases if not names or {case.topic, case.name} & set(names)]


def _test(cases: list[Case], names: list[str]) -> Status:
    engines = list(filter(None, map(_ready, names)))
    pairs = [(case, engine) for case in cases for engine in engines if not lacking(case, engine)]
    outcomes: list[Outcome] = []
    with closing(run_cases(pairs)) as ending:
        for outcome in ending:
            outcomes.append(outcome)
            print(f"[{len(outcomes)}/{len(pairs)}] {_headline(outcome)}", file=sys.stderr)
    statuses = [
        _summarize(engine, cases, [each for each in outcomes if each.engine == engine])
        for engine in engines
    ]
    if engines:
        print(f"\nImages kept for the next run: {BASE} and localhost/conformance-derived:*")
    return joint([*statuses, *[Status.BLOCKED] * (len(names) - len(engines))])


def _ready(name: str) -> Engine | None:
    try:
        engine = find_engine(name)
        print(f"finding or making {BASE} on {name}", file=sys.stderr)
        ensure_base(engine)
    except Blocked as error:
        print(blocked_lines(f"{name}  {error.reason}", error.fix))
        return None
    return engine


def _summarize(engine: Engine, cases: list[Case], outcomes: list[Outcome]) -> Status:
    print("\n" + safe_line(f"{engine.name} {engine.version}{', rootless' * engine.rootless}"))
    for stated, words in _TALLIES.items():
        if got := [each.status for each in outcomes if each.case.status is stated]:
            print(f"  {got.count(Status.PASSED)} of {len(got)} {words}")
    if faulty := sum(each.shows_a_fault for each in outcomes):
        print(f"  {faulty} rightly failed read-only-mounts as well: {EMPTIES_FIRST}")
    for case in cases:
        if wanted := lacking(case, engine):
            print(f"  does not apply: {case.name} needs {wanted}")
    if not outcomes:
        print("  no case applies, so nothing was measured")
    for outcome in outcomes:
        if outcome.misses:
            misses = (safe_line(one_line(miss)) for miss in outcome.misses)
            print(_headline(outcome), *misses, sep="\n  ")
    return joint(each.status for each in outcomes)


def _headline(outcome: Outcome) -> str:
    return f"{_MARKS[outcome.status]}  {outcome.engine.name}  {outcome.case.name}"
