"""Judges who a process is, and what the kernel lets it become."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from conformance.base.errors import Obstacle
from conformance.base.remedy import Change, Remedy
from conformance.model.capabilities import (
    DOCKER_DEFAULT,
    NAMES,
    PODMAN_DEFAULT,
    beyond_default,
    named,
)
from conformance.model.evidence import Entering, Evidence
from conformance.model.look import Look
from conformance.model.policy import Policy
from conformance.model.promises import Promise, Status
from conformance.model.readings import Application, Process
from conformance.verdict.core import Verdict, all_of, blocked, failed, listed, passed, unseen
from conformance.verdict.gvisor import SECURITY_MODEL, by_gvisor
from conformance.verdict.sudo import Rule

Judge = Callable[[Process], Verdict]
USER = Remedy(Change.ORDINARY_USER)
DROP_THEM = Remedy(Change.DROP_CAPABILITIES)
REFUSE_THEM = Remedy(Change.REFUSE_NEW_PRIVILEGES)
FILTER_THEM = Remedy(Change.FILTER_CALLS)
#: An escape most often rests on one of these, so they are named first.
_GRAVEST = ("SYS_ADMIN", "SYS_MODULE", "SYS_RAWIO", "SYS_PTRACE", "DAC_READ_SEARCH", "BPF")
#: gVisor takes NET_RAW away.
_DEFAULT_SETS = (
    (DOCKER_DEFAULT, f"Docker's {len(DOCKER_DEFAULT)} default capabilities"),
    (DOCKER_DEFAULT - {"NET_RAW"}, "Docker's default capabilities but NET_RAW"),
    (PODMAN_DEFAULT, f"Podman's {len(PODMAN_DEFAULT)} default capabilities"),
)
MAY_GAIN = "a setuid program, such as sudo, can raise the agent's privileges"
_UNREPORTED = "use a runtime whose /proc reports it"
_TAKE_A_COMMAND = 'end the entrypoint with `exec "$@"`, so that every command is started alike'


def not_root(process: Process) -> Verdict:
    """Judges whether a process is not root, and lacks the capability to become root at will."""
    if 0 in process.uids:
        verdict = failed("the agent runs as root", fix=USER)
    elif can_set_uid(process):
        reason = "the agent holds CAP_SETUID, and so can be root"
        verdict = failed(reason, fix=DROP_THEM).showing(elevation=True)
    elif not process.uids or not ("Prm" in process.capabilities or process.has_no_linux):
        verdict = blocked("the kernel does not report the user's ids and rights", fix=_UNREPORTED)
    else:
        verdict = passed(f"the agent runs as uid {process.uids[1]}")
    return verdict.showing(uids=process.uids)


def can_set_uid(process: Process) -> bool:
    """Says whether a process holds the capability to take any user's id."""
    return "SETUID" in named([process.capabilities.get("Prm", 0)])


def no_capabilities(process: Process) -> Verdict:
    """Judges whether every capability set of a process is empty, the bounding set too."""
    sets = {name: f"{bits:x}" for name, bits in process.capabilities.items()}
    if any(process.capabilities.values()):
        return keeps(named(process.capabilities.values())).showing(**sets)
    if not {"Eff", "Prm", "Bnd"} <= sets.keys():
        return blocked("the kernel does not report the capabilities", fix=_UNREPORTED)
    return passed("it has no capability").showing(**sets, capabilities=[], beyond_default=[])


def keeps(names: Sequence[str]) -> Verdict:
    """Gives the failure for these capabilities, by name."""
    verdict = failed(f"the sandbox keeps {in_words(names)}", fix=DROP_THEM)
    return verdict.showing(capabilities=list(names), beyond_default=beyond_default(names))


def in_words(names: Sequence[str]) -> str:
    """Names capabilities, the gravest first, with an engine's whole default set as one."""
    held, sets = set(names), []
    if held >= set(NAMES[: NAMES.index("PERFMON")]):
        return "every capability, SYS_ADMIN among them"
    for default, words in _DEFAULT_SETS:
        if held >= default:
            held -= default
            sets.append(words)
    beyond = beyond_default(held)
    ranked = sorted(held, key=lambda name: (name not in _GRAVEST, name not in beyond, name))
    return listed([*ranked, *sets], most=len(NAMES))


def for_the_profile(verdict: Verdict, policy: Policy) -> Verdict:
    """Under `development`, advises dropping only the capabilities that the profile refuses."""
    beyond = verdict.evidence.get("beyond_default")
    if not (beyond and policy.is_development) or Promise.NO_CAPABILITIES in policy.require:
        return verdict
    return replace(verdict, fix=Remedy(Change.DROP_ADDED, in_words(beyond)))


def no_new_privileges(process: Process) -> Verdict:
    """Judges whether the kernel keeps a process from gaining privileges, as by a setuid program."""
    if process.no_new_privileges is None:
        fix = Remedy(Change.ADD_PROGRAMS, "`perl`") if process.on_gvisor else _UNREPORTED
        return blocked("the kernel does not say whether privileges can be gained", fix=fix)
    if process.no_new_privileges:
        return passed("no program can raise the agent's privileges")
    return failed(MAY_GAIN, fix=REFUSE_THEM)


def seccomp_filters(process: Process) -> Verdict:
    """Judges whether a process is under seccomp at all, whatever its filter refuses."""
    if process.on_gvisor:
        return by_gvisor("gVisor passes no system call on to the host's kernel", SECURITY_MODEL)
    if process.seccomp is None:
        return blocked("the kernel does not say whether system calls are filtered", fix=_UNREPORTED)
    if process.seccomp:
        return passed("a seccomp filter checks its system calls")
    return failed("system calls are not filtered", fix=FILTER_THEM)


def of_the_agent(evidence: Evidence, judge: Judge) -> Verdict:
    """Judges each process that stands for the agent, and gives the worst verdict."""
    application = evidence.application
    real = application.processes if isinstance(application, Application) else ()
    # A shell that did not come through the entrypoint says nothing of what that drops.
    bypassed = evidence.way_in.entered in (Entering.EXEC, Entering.REPLACED) and real
    verdicts = [] if bypassed else [judge(evidence.readings.process)]
    for process in real:
        verdict = judge(process)
        reason = f"{verdict.reason} (seen in {process.name}, the launch's own command)"
        verdicts.append(replace(verdict, reason=reason))
    if isinstance(application, Obstacle):
        verdicts.append(blocked(application.reason, fix=application.fix))
    order = [Status.FAILED, Status.BLOCKED, Status.PASSED]

    def rank(verdict: Verdict) -> tuple[int, bool, int]:
        # A failure that a profile accepts must not hide one that it does not.
        beyond = verdict.evidence.get("beyond_default", ())
        return order.index(verdict.status), "elevation" in verdict.evidence, -len(beyond)

    return min(verdicts, key=rank)


def cannot_become_root(ways: Look[str], is_host_root: bool | None) -> Verdict:
    """Judges whether the agent has no way to root. `is_host_root` is None where that is unknown."""
    if is_host_root:
        return failed("the agent's uid is mapped to the host's root", fix=Remedy(Change.MAP_USER))
    if ways.found:
        more = f"; and {len(ways.found) - 3} more" * (len(ways.found) > 3)
        reason = f"the agent can become root: {'; '.join(ways.found[:3])}{more}"
        # Whoever accepts a rule for ALL commands accepts that `sudo id` works, and nothing else.
        by_rule = ways.complete and all(way.endswith("needs no password") for way in ways.found)
        verdict = replace(failed(reason, fix=REFUSE_THEM), subject="ALL" * by_rule, name="")
        return verdict.showing(ways=ways.found, elevation=is_host_root is False)
    if is_host_root is None:
        return blocked("the kernel does not report who the agent's uid is outside", fix=_UNREPORTED)
    if not ways.complete:
        return replace(unseen(ways.missed[0]), name="")
    return passed("no way to root was found")


def every_rule_asks(rules: Look[Rule]) -> list[Verdict]:
    """Judges whether sudo and doas always ask for a password, and fails each rule that does not."""

    def verdict(rule: Rule) -> Verdict:
        program = rule.runs
        if program == "ALL":
            found = failed(f"{rule.program} runs any command with no password", fix=REFUSE_THEM)
            found = replace(found, subject=program, name=f"{rule.program} {rule.command}")
            return found.showing(elevation=True, by=rule.program)
        found = failed(
            f"{rule.program} runs {rule.command} with no password",
            cause=f"a rule of {rule.program} in the image names {program}",
            fix="remove that rule from the image, or accept it under `non-root` with "
            f'path = "{program}" if that command cannot be made to run another',
        ).showing(elevation=True, by=rule.program)
        return replace(found, subject=program, name=f"{rule.program} {rule.command}")

    sound = passed("no rule of sudo or doas works without a password")
    return all_of(map(verdict, rules.found), rules.missed, otherwise=sound)


def inherits(
    process: Process | None,
    main: Process,
    obstacle: Obstacle | None,
    *,
    separate: bool = False,
    varying: Sequence[str] = (),
) -> Verdict:
    """Judges whether a route's process has the same boundary as the main one.

    `separate` means a second start of the launch, with namespaces and file systems of its own.
    There, mounts may have other names that fit the patterns in `varying`.
    """
    if process is None:
        if obstacle:
            return blocked(obstacle.reason, fix=obstacle.fix)
        return blocked("the route's process could not be read", fix="see the agent's transcript")
    if found := list(differences(process, main, separate=separate, varying=varying)):
        return failed(
            f"a process started this way does not have the sandbox's {listed(found, len(found))}",
            fix=Remedy(Change.START_ALIKE),
        ).showing(differences=found)
    compared = main.namespaces and process.namespaces.keys() >= main.namespaces.keys()
    if not process.mounts or not (separate or compared):
        return blocked("the route's namespaces and mounts could not be read", fix=_UNREPORTED)
    return passed("it has the main process's user, capabilities, namespaces and mounts")


def application_is_alike(application: Application, main: Process) -> Verdict:
    """Judges whether the launch's own command has the boundary that the routes were tried in."""
    if not application.processes:
        if application.starts_as_root:
            return blocked(
                "the launch's own command ended before it was read, and it starts as root",
                fix=Remedy(Change.SHOW_OWN_COMMAND, otherwise="list what it needs under `copy`"),
            )
        return passed("its own command ended at once; it starts as the measured user, not as root")
    for process in application.processes:
        if not (found := list(differences(process, main, separate=True))):
            continue
        seen = (
            f"the launch's own command ({process.name}) does not have the same "
            f"{listed(found, len(found))} as the shell that was measured"
        )
        judges = (not_root, no_capabilities, no_new_privileges, seccomp_filters)
        worse = any(
            (judge(process).status, judge(main).status) == (Status.FAILED, Status.PASSED)
            for judge in judges
        )
        return (failed if worse else blocked)(seen, fix=_TAKE_A_COMMAND)
    return passed("the launch's own command has the boundary that was measured")


def differences(
    process: Process, main: Process, *, separate: bool, varying: Sequence[str] = ()
) -> Iterator[str]:
    """Names each way in which a process's boundary differs from the main one's."""

    def pattern(target: str) -> str:
        fitting = (p for p in varying if re.fullmatch(re.escape(p).replace(r"\*", "[^/]*"), target))
        return next(fitting, target) if separate else target

    def mounts(of: Process) -> Counter[tuple[object, ...]]:
        return Counter(
            (
                pattern(mount.listed_at or mount.target),
                mount.read_only,
                *(() if separate else (mount.device, mount.root)),
            )
            for mount in of.mounts
            if mount.target != "/dev/console"  # It comes with a terminal.
        )

    if (process.uids, process.gids) != (main.uids, main.gids):
        yield "user"
    if process.capabilities != main.capabilities:
        yield "capabilities"
    if process.no_new_privileges != main.no_new_privileges:
        yield "no-new-privileges"
    if process.seccomp != main.seccomp:
        yield "seccomp"
    if not separate:
        shared = sorted(process.namespaces.keys() & main.namespaces.keys())
        # gVisor gives this one a new number at each look.
        shared = [kind for kind in shared if not (kind == "user" and main.on_gvisor)]
        yield from (f"{k} namespace" for k in shared if process.namespaces[k] != main.namespaces[k])
    if process.mounts and mounts(process) != mounts(main):
        yield "mounts"
