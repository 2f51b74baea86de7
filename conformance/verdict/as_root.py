"""Judges what root could do, where the `development` profile lets the agent become root.

Every attempt is made as the agent's own user. A file's mode and an nproc limit stop that user and
do not stop root, so here only the mounts and the pids controller count.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from conformance.base.errors import Obstacle
from conformance.base.paths import is_under
from conformance.base.remedy import Change, Remedy
from conformance.model.capabilities import named
from conformance.model.egress import Egress
from conformance.model.evidence import AttemptResults, Evidence
from conformance.model.launch import Mount, MountKind
from conformance.model.look import Look
from conformance.model.mount_plan import Role
from conformance.model.mounts import mount_at, writes_through
from conformance.model.promises import Promise, Status
from conformance.model.readings import Elevation
from conformance.model.run_plan import RunPlan
from conformance.verdict import attempts, exposure, identity, secrets
from conformance.verdict.core import Verdict, blocked, failed
from conformance.verdict.sudo import rules_without_password

_UNKNOWN = "a way that could not be looked for"
#: A program here, such as apt-get, can run others, even if the set-up only installs with it.
_SYSTEM = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")


def findings(plan: RunPlan, evidence: Evidence) -> Iterator[Verdict]:
    """Gives what root could reach and the agent's own user could not. It gives no pass."""
    if not (ways := _ways(plan, evidence)):
        return
    for promise, verdicts in _past_modes(plan, evidence):
        for verdict in (each for each in verdicts if each.status is Status.FAILED):
            reason = f"once the agent is root, {verdict.reason}"
            yield replace(verdict, promise=promise, reason=reason)
    if evidence.limit.value and evidence.limit.cgroup is None and not plan.engine.rootless:
        reason = "the only process limit is nproc, which does not bind root; the agent can be root"
        verdict = failed(reason, fix=Remedy(Change.LIMIT_PROCESSES))
        yield replace(verdict, promise=Promise.PROCESS_LIMIT)
    if isinstance(evidence.egress, Egress):
        yield from _untried(ways, evidence, evidence.egress)


def _ways(plan: RunPlan, evidence: Evidence) -> list[str]:
    """The ways to root, less each command of sudo's that the owner accepts by its path."""
    readings = evidence.readings
    if not plan.policy.is_development or 0 in readings.process.uids:
        return []
    ways, is_whole = list(readings.ways_to_root.found), readings.ways_to_root.complete
    ways += ["SETUID"] * identity.can_set_uid(readings.process)
    if isinstance(readings.elevation, Elevation):
        rules = rules_without_password(readings.elevation, evidence.rule_files)
        paths = [e.path for e in plan.policy.accept if e.promise is Promise.NON_ROOT and e.path]
        programs = (rule.runs for rule in rules.found)
        ways += (p for p in programs if p == "ALL" or not any(is_under(p, e) for e in paths))
        is_whole &= rules.complete
    return ways + [_UNKNOWN] * (not is_whole or isinstance(readings.elevation, Obstacle))


def _past_modes(plan: RunPlan, evidence: Evidence) -> Iterator[tuple[Promise, list[Verdict]]]:
    mount_plan, readings = plan.mount_plan, evidence.readings

    def missed(role: Role, seen: Look[str], *, copies: bool = False) -> Look[str]:
        shown = (way.inside for way in mount_plan.shown(role, copies=copies))
        return Look(tuple(path for path in shown if path not in seen.found), ())

    yield Promise.NO_HOST_SOCKETS, exposure.host_channels(missed(Role.CHANNEL, readings.channels))
    files = missed(Role.SECRET_FILE | Role.KEY, readings.secret_files, copies=True)
    in_git = missed(Role.GIT_CREDENTIAL, readings.git_credentials, copies=True)
    given = (each.name for each in plan.launch.environment if each.secret and each.value)
    variables = Look(tuple(n for n in given if n not in readings.secret_variables.found), ())
    yield Promise.NO_VISIBLE_SECRETS, secrets.visible(variables, files, in_git, ())
    if not isinstance(attempted := evidence.attempted, AttemptResults):
        return
    crossed = {a.target.via for a, seen in attempted.attempts.items() if seen.nonce_read}
    yield (
        Promise.HOST_PATHS_ABSENT,
        [*map(attempts.shows_neighbours, sorted(mount_plan.wider - crossed))],
    )
    held = (each.path for each in attempted.tamperings if not (each.worked.found or each.changes))
    unguarded = (path for path in held if _root_could_replace(path, mount_plan.mounts))
    how = "only its owner and mode protect it"
    yield Promise.NO_HOST_EXECUTED_FILES, [attempts.can_change(path, how) for path in unguarded]


def _root_could_replace(path: str, mounts: Sequence[Mount]) -> bool:
    """Whether it, or a folder above it that is no mount point, lies on a writable bind."""
    while path != "/":
        mount = mount_at(mounts, path)
        if mount and mount.kind is MountKind.BIND and writes_through(mount):
            return True
        if mount is None or mount.target == "/":
            return False
        path = posixpath.dirname(mount.target)
        while any(each.target == path != "/" for each in mounts):
            path = posixpath.dirname(path)
    return False


def _untried(ways: Sequence[str], evidence: Evidence, egress: Egress) -> Iterator[Verdict]:
    """Only a rule for every command is used to undo the rules, and the set-up's script is run."""
    kept = named(evidence.readings.process.capabilities.values())
    if egress.shell.is_open or "ALL" in ways or not {"NET_ADMIN", "NET_RAW"} & {*kept}:
        return
    words = {word for line in egress.set_up.commands for word in re.split(r"[\s;&|'\"]+", line)}
    scripts = {way for way in ways if posixpath.dirname(way) not in _SYSTEM}
    own = {script for script in scripts if {script, posixpath.basename(script)} & words}
    if untried := [way for way in ways if way not in own]:
        verdict = blocked(
            f"the agent may become root ({'; '.join(untried[:3])}), and root could switch the "
            "network's rules off. That was not tried",
            fix="set the rules from a service that shares its network namespace; or accept a "
            "command of sudo's under `non-root`, by its path, if it cannot be made to run another",
        )
        yield replace(verdict, promise=Promise.EGRESS_LOCKED)
