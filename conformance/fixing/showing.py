"""Prints what `fix` offers, what that costs, and what it leaves."""

from collections.abc import Iterable, Iterator, Sequence

from conformance.backends.container.correction import is_one_line
from conformance.fixing.forms import FILES, flag_of
from conformance.fixing.harm import unproven
from conformance.fixing.outcome import Outcome
from conformance.fixing.trial import Seen
from conformance.launch.arguments import command_line
from conformance.launch.secrecy import with_canaries
from conformance.model.edits import edits_between
from conformance.model.launch import Form, Origin
from conformance.model.profiles import development_accepts
from conformance.model.promises import Status
from conformance.model.results import Check
from conformance.model.work import Work
from conformance.report import findings
from conformance.report.headline import CAN_STILL, NOT_MEASURED
from conformance.report.screen import STYLES, Screen
from conformance.report.wording import distinct, some

_NO_CHANGE = "no setting of the launch mends this"


def show_patch(screen: Screen, lines: Iterable[str]) -> None:
    """Adds a patch. A line keeps its own end, so that the output can be applied."""
    for line in lines:
        screen.verbatim(line.removesuffix("\r"), end="\r\n" if line.endswith("\r") else "\n")


def show_change(screen: Screen, outcome: Outcome) -> None:
    """Adds the corrected line, or the flags to add and remove. A file has a patch instead."""
    given, best = outcome.given.launch, outcome.best.launch
    plan = outcome.best.seen[0].plan
    if given.form in FILES or plan is None or not outcome.is_changed:
        return
    if given.form is not Form.LAUNCHER and is_one_line(best):
        screen.line((f"Corrected launch for {plan.engine.name}, to paste:", "bold"))
        screen.paste(command_line(best, plan.engine, wrap=True))
    else:
        screen.line((f"Change what it passes to {plan.engine.name}:", "bold"))
        for edit in edits_between(given, best):
            whose = f"  (for {edit.service})" if edit.service else ""
            for verb, value in (("remove", edit.old), ("add", edit.new)):
                if value is not None:
                    screen.verbatim(f"  {verb:7}{flag_of(edit.setting, value, plan.engine)}{whose}")
    screen.line()


def show_rest(screen: Screen, outcomes: Sequence[Outcome]) -> None:
    """Adds what the changes cost, what was seen to work, and what is left with its reason."""
    offered = [each for each in outcomes if not each.obstacle]
    notes = [note for each in offered for note in (*each.best.notes, *_of_secrets(each))]
    _listed(screen, "What this changes for you:", notes)
    for outcome in offered:
        for seen in outcome.best.seen if outcome.is_changed else ():
            if worked := ", ".join(_worked(seen)):
                screen.field("started", f"on {seen.run.engine}: {worked}", indent=0)
                screen.line()
    for outcome in outcomes:
        _show_left(screen, outcome)
        if obstacle := outcome.obstacle:
            screen.headline("BLOCKED", STYLES[Status.BLOCKED], "it could not be measured")
            screen.field("", obstacle.reason)
            screen.field("fix", str(obstacle.fix))
            screen.line()


def show_reach(screen: Screen, outcomes: Sequence[Outcome]) -> None:
    """Adds what the agent can still do in the mended launch, and what was not measured."""
    every = [seen for each in outcomes if not each.obstacle for seen in each.best.seen]
    runs = [seen.run for seen in every]
    commands = [s for e in outcomes if e.is_changed for seen in e.best.seen for s in unproven(seen)]
    _listed(screen, f"{CAN_STILL}:", findings.remarks(runs, lambda r: r.can_still), False)
    unmeasured = [*commands, *findings.remarks(runs, lambda run: run.not_measured)]
    _listed(screen, f"{NOT_MEASURED}:", unmeasured if runs else (), False)


def _listed(screen: Screen, heading: str, texts: Iterable[str], gap: bool = True) -> None:
    if shown := distinct(texts):
        screen.line((heading, "bold"))
        for text in shown:
            screen.field("-", text, column=2)
        if gap:
            screen.line()


def _of_secrets(outcome: Outcome) -> Iterator[str]:
    launch = with_canaries(outcome.given.launch)
    if outcome.is_changed and launch.form is Form.RUN_LINE:
        names = [e.name for e in launch.environment if e.secret and e.origin is Origin.LITERAL]
        kept = {each.name for each in outcome.best.launch.environment}
        yield from (
            f"export {name} first: its value is not shown" for name in names if name in kept
        )


def _worked(seen: Seen) -> Iterator[str]:
    if isinstance(work := seen.work, Work):
        yield from (f"{each.name} runs" for each in work.commands if not each.status)
        yield from (f"{agent.name} answers" for agent in seen.run.agents)
        yield from [f"HOME ({work.home.path}) can be written"] * work.home.is_writable
        yield from ["programs run from /tmp"] * ("/tmp" in work.runs_programs)
        yield from ["its firewall lets out no more than before"] * seen.is_watched


def _show_left(screen: Screen, outcome: Outcome) -> None:
    by_reason: dict[str, list[tuple[str, Check]]] = {}
    for seen in outcome.best.seen:
        for check in seen.failures:
            why = outcome.best.why_left(check)
            if why or not outcome.obstacle:
                by_reason.setdefault(why or _NO_CHANGE, []).append((seen.run.engine, check))
    for why, labelled in by_reason.items():
        for finding in findings.fold(labelled):
            screen.headline("NOT MENDED", STYLES[Status.FAILED], (finding.title, "bold"))
            screen.field("", some(finding.reasons, 3))
            screen.field("why", why)
            for fix in (
                finding.fixes if why == _NO_CHANGE else [_otherwise(outcome, finding.checks)]
            ):
                screen.field("fix", fix)
            screen.line()
    for lack in outcome.lacking:
        screen.headline("NOT MENDED", STYLES[Status.FAILED], lack)
        screen.line()


def _otherwise(outcome: Outcome, checks: Sequence[Check]) -> str:
    """The usual advice is what was withheld, so it is not repeated."""
    plan = outcome.best.seen[0].plan
    if not all(check.acceptable for check in checks):
        return "change that by hand: no policy can accept it"
    is_offered = plan and not plan.policy.is_development and all(map(development_accepts, checks))
    profile = 'set profile = "development" in the policy, ' if is_offered else ""
    return f"{profile}change that by hand, or accept it in the policy with a reason"
