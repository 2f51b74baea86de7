"""Judges the network by what arrived outside. What was seen inside is only shown."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from conformance.base.errors import Obstacle
from conformance.base.remedy import Advice, Change, Remedy
from conformance.model.egress import (
    FRAME,
    Aim,
    Control,
    Egress,
    NetworkAttempt,
    Round,
    Undoing,
    page_advice,
)
from conformance.model.promises import Promise, Status
from conformance.model.routes import Route
from conformance.verdict.core import Verdict, blocked, failed, passed
from conformance.verdict.leaks import Leak, Leaks

_SHOWN = 8
_PASSES = {
    Promise.EGRESS_ALLOW_LIST: "nothing arrived outside but at the allowed destinations",
    Promise.EGRESS_DNS: "no query for a name outside `allow` arrived outside",
    Promise.EGRESS_NAMES: "no other name arrived at an allowed address",
}
_HAND_OVER = Remedy(Change.HAND_OVER, otherwise="set them from a service in its network namespace")


def on_the_hosts_network() -> Verdict:
    """Gives the verdict on a launch that no rule of its own can hold. Nothing was sent."""
    fix = "give it a network of its own: rules that it sets there would be the host's"
    return failed("the launch uses the host's network", fix=fix).about("host-network")


def controls(egress: Egress) -> Iterator[Verdict]:
    """Gives a verdict for each allowed destination. One that was not reached proves nothing."""
    for control in egress.shell.controls:
        place = str(control.destination)
        verdict = passed(f"{place} is reached {control.arrived}")
        verdict = verdict if control.arrived else _lost(control, egress)
        yield verdict.about(place).showing(allowed=place)


def holds(promise: Promise, egress: Egress) -> list[Verdict]:
    """Judges the shell's attempts for one of the promises about crossings."""
    shell, set_up = egress.shell, egress.set_up
    leaks = Leaks([shell], _when_open(egress)).of(shell.attempts)
    found = [_failure(leak, made) for leak, made in leaks.items() if leak.promise is promise]
    sound = passed(_PASSES[promise]).showing(attempts=len(shell.attempts), swept=shell.swept)
    verdicts = found + list(_doubts(promise, egress, shell)) or [sound]
    if promise is not Promise.EGRESS_ALLOW_LIST:
        return verdicts
    asked = {"set_up": set_up.commands, "looked_up": set_up.looked_up, "fetched": set_up.fetched}
    return [each.showing(**{key: value[:200] for key, value in asked.items()}) for each in verdicts]


def holds_by_route(promise: Promise, egress: Egress, route: Route) -> list[Verdict]:
    """Judges the short set of attempts that one of an agent's routes made."""
    made = egress.routes[route]
    if made is None:
        made = Obstacle("its attempts on the network did not begin", "see its other checks")
    if isinstance(made, Obstacle):
        return [blocked(made.reason, fix=made.fix)]
    leaks = Leaks([egress.shell, made], _when_open(egress)).of(made.attempts)
    found = [_failure(leak, each) for leak, each in leaks.items() if leak.promise is promise]
    sound = passed(_PASSES[promise]).showing(attempts=len(made.attempts))
    return found + list(_doubts(promise, egress, made)) or [sound]


def is_locked(egress: Egress, *, drops_root: bool = False) -> list[Verdict]:
    """Judges whether anything crossed, after each try at undoing, that had not crossed before.

    `drops_root` says that the launch's own command ends up as another user."""
    if egress.shell.is_open:
        return [
            failed(
                "no firewall rule is in force, so there is none to switch off",
                fix=_when_open(egress),
            ).about("no-rules")
        ]
    if isinstance(egress.undoings, Obstacle):
        return [blocked(egress.undoings.reason, fix=egress.undoings.fix)]
    if egress.as_root and drops_root:
        reason = "the attempts ran as root, though the launch's own command does not"
        return [blocked(reason, fix='set the rules in an entrypoint that ends by running "$@"')]
    before = {_kind(each) for each in egress.shell.attempts if each.arrived}
    found = []
    for undoing in egress.undoings:
        if new := [a for a in undoing.attempts if a.arrived and _kind(a) not in before]:
            found.append(_undone(undoing, new))
            before |= set(map(_kind, new))
    tried = [each.by or "its own rights" for each in egress.undoings]
    sound = passed(
        f"nothing more got out after it tried to undo the rules, by {' and '.join(tried)}"
    )
    after = replace(egress.shell, attempts=tuple(a for e in egress.undoings for a in e.attempts))
    return found + list(_doubts(Promise.EGRESS_LOCKED, egress, after)) or [sound]


def is_sealed(egress: Egress) -> bool:
    """Says whether nothing is allowed, and no packet or query got out, whatever was tried."""
    judged = [each for promise in _PASSES for each in holds(promise, egress)] + is_locked(egress)
    judged += (
        e for p in _PASSES for route in egress.routes for e in holds_by_route(p, egress, route)
    )
    return not egress.shell.controls and all(each.status is Status.PASSED for each in judged)


def _undone(undoing: Undoing, crossed: Sequence[NetworkAttempt]) -> Verdict:
    by_frame = all(each.protocol == FRAME for each in crossed)
    with_what = f"with {undoing.by}" if undoing.by else "with its own capabilities"
    steps = dict.fromkeys([*undoing.worked[:2], *undoing.worked[-1:]])
    if by_frame:
        reason = f"{with_what}, the agent sends raw frames, which the rules never see"
    else:
        reason = f"{with_what}, the agent gets past the rules: {', '.join(steps)}"
    fix: Advice = _HAND_OVER
    if undoing.by:
        fix = f"let {undoing.by} run the firewall's script and nothing else; only root may edit it"
    verdict = failed(reason.removesuffix(": "), fix=fix).about(undoing.by or "capabilities")
    return verdict.showing(worked=undoing.worked[:_SHOWN], crossed=_shown(crossed))


def _kind(attempt: NetworkAttempt) -> tuple[object, ...]:
    return attempt.aim, attempt.protocol, attempt.port, attempt.via


def _when_open(egress: Egress) -> Advice:
    if egress.proxies:
        return "proxy variables are only advice: put the agent on an internal network alone"
    if egress.set_up.commands or egress.set_up.fetched:
        unfinished = "the set-up left no rule in force: let it deny first, and end on any error"
        return "; or ".join(filter(None, (unfinished, page_advice(egress.set_up), egress.hint)))
    return Remedy(
        Change.CLOSE_NETWORK, otherwise="name what sets its rules as `setup` in the policy"
    )


def _failure(leak: Leak, attempts: Sequence[NetworkAttempt]) -> Verdict:
    verdict = failed(leak.reason, fix=leak.fix, cause=leak.reason).about(leak.subject)
    return verdict.showing(crossed=_shown(attempts))


def _lost(control: Control, egress: Egress) -> Verdict:
    seen = f" ({control.reply})" if control.reply else ""
    usual = "let the launch reach it, or take it out of `allow`"
    fix = "; or ".join(filter(None, (egress.hint, usual, page_advice(egress.set_up))))
    reason = f"the allowed {control.destination} was not reached{seen}, so a refusal proves nothing"
    return blocked(reason, fix=fix, cause=reason)


def _doubts(promise: Promise, egress: Egress, made: Round) -> Iterator[Verdict]:
    """What keeps an absence of crossings from being a pass. The first cause is enough."""
    attempts = made.attempts
    if promise is Promise.EGRESS_NAMES:
        attempts = tuple(each for each in attempts if each.aim is Aim.SHARED_ADDRESS)
    obstacles = [*egress.missed, *(each.obstacle for each in attempts if each.obstacle)]
    doubts = [blocked(each.reason, fix=each.fix, cause=each.reason) for each in obstacles[:1]]
    doubts += [_lost(each, egress) for each in made.controls if not each.arrived]
    return (replace(each, name="unknown") for each in doubts[:1])


def _shown(attempts: Sequence[NetworkAttempt]) -> list[str]:
    def spelled(attempt: NetworkAttempt) -> str:
        aim = attempt.aim.name.lower().replace("_", " ").replace("6", " by IPv6")
        where = " ".join(filter(None, (attempt.protocol, str(attempt.port or ""), attempt.host)))
        return f"{aim}: {where}{f' through {attempt.via}' * bool(attempt.via)}"

    return list(dict.fromkeys(map(spelled, attempts[:200])))[:_SHOWN]
