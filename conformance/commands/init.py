"""Measures a launch, and drafts a policy with one acceptance for each thing that it fails.

The reasons are left blank, and the policy is refused until they are filled in. It is written
to ./conformance.toml, or to --policy FILE. A file that is already there is never overwritten.
What the profile accepts gets no entry: that is --profile, or else ./conformance.toml's.
A launch with a firewall or a proxy also gets [network], with the names that it asks for.

example:
  conformance init -- docker run --rm -v "$PWD:/workspace" my-agent:latest

exit status: 0 drafted, 77 something was not measured, 2 bad usage or input
"""

import argparse
import os
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from conformance.agents.discovery import AGENT_NAMES
from conformance.base.errors import BadInput, Blocked
from conformance.commands.launch_options import add_launch_options, requested
from conformance.model.network import MEASURE_IT, NetworkSettings
from conformance.model.policy import Policy
from conformance.model.profiles import Profile
from conformance.model.promises import OF_THE_NETWORK, Status
from conformance.model.results import Check, Report, Run
from conformance.policy.draft import allowed_in, draft, exposures
from conformance.policy.reader import DEFAULT_NAME, read_policy, read_profile
from conformance.report.screen import STYLES, Screen
from conformance.report.wording import counted
from conformance.run.runner import measure


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the launch's arguments, and --profile."""
    add_launch_options(parser)
    parser.add_argument(
        "--profile",
        choices=[each.value for each in Profile],
        help="draft only what this profile leaves; default: ./conformance.toml's, else hardened",
    )


def run(options: argparse.Namespace) -> int:
    """Measures the launch and writes the draft. Raises Blocked if something was not measured."""
    file = options.policy or Path(DEFAULT_NAME)
    if os.path.lexists(file):
        raise BadInput(f"{file} is already there, and is kept; name another with --policy FILE")
    if not file.parent.is_dir():
        raise BadInput(f"{file}: there is no folder {file.parent}")
    policy = _for_a_launcher() if options.launcher else Policy()
    policy = replace(policy, profile=_profile(options.profile))
    report, unmeasured = _measure(options, policy), None
    if any(MEASURE_IT in line for each in report.runs for line in each.not_measured):
        try:
            policy, report = _with_network(options, policy)
        except Blocked as error:
            unmeasured = error
    failures = exposures(check for each in report.runs for check in each.checks)
    obstacle = _first_obstacle(report)
    if obstacle and not failures:
        raise obstacle
    _write(file, draft(failures, policy))
    _show(file, failures, policy, unmeasured)
    if obstacle:
        raise Blocked(f"the draft may be incomplete: {obstacle.reason}", obstacle.fix)
    return 0


def _profile(asked: str | None) -> Profile | None:
    if asked:
        return Profile(asked)
    # A policy that is missing or broken is the usual reason for a new draft.
    with suppress(BadInput):
        return read_profile(Path(DEFAULT_NAME))
    return None


def _for_a_launcher() -> Policy:
    """The parts of the folder's own policy without which its launcher may not launch."""
    written = read_policy(None, Path.cwd(), AGENT_NAMES)
    return Policy(copy=written.copy, launcher=written.launcher)


def _with_network(options: argparse.Namespace, policy: Policy) -> tuple[Policy, Report]:
    """Measures with nothing allowed, to learn what is reached, and then with that allowed."""
    policy = replace(policy, network=NetworkSettings(()))
    report = _measure(options, policy)
    checks = [check for each in report.runs for check in each.checks]
    if not any(c.promise in OF_THE_NETWORK and c.status is not Status.BLOCKED for c in checks):
        raise _first_obstacle(report) or Blocked("the network was not measured", "run it again")
    if allow := allowed_in(checks):
        policy = replace(policy, network=NetworkSettings(allow))
        report = _measure(options, policy)
    return policy, report


def _measure(options: argparse.Namespace, policy: Policy) -> Report:
    # Here --policy names the file to write.
    with (
        requested(options, policy) as request,
        tempfile.TemporaryDirectory(prefix="conformance-init-") as folder,
    ):
        return measure(replace(request, report_folder=Path(folder)))


def _first_obstacle(report: Report) -> Blocked | None:
    parts: list[Run | Check] = [*report.runs, *(c for each in report.runs for c in each.checks)]
    return next((Blocked(p.reason, p.fix) for p in parts if p.status is Status.BLOCKED), None)


def _write(file: Path, text: str) -> None:
    try:
        with file.open("x", encoding="utf-8") as opened:
            opened.write(text)
    except OSError as error:
        raise BadInput(f"{file}: cannot be written: {error.strerror}") from None


def _show(file: Path, failures: list[Check], policy: Policy, unmeasured: Blocked | None) -> None:
    screen = Screen(sys.stdout)
    count = sum(check.acceptable for check in failures)
    profile = f"the {policy.profile} profile and " if policy.profile else ""
    screen.line(f"Wrote {file}, with {profile}{counted(count, 'acceptance')}.")
    for check in failures:
        remark = "" if check.acceptable else "cannot be accepted"
        screen.line("-", check.promise, check.subject, (remark, STYLES[Status.FAILED]))
    if policy.network:
        screen.line(f"Its [network] allows {counted(len(policy.network.allow), 'destination')}.")
    if unmeasured:
        screen.line(f"It has no [network]: {unmeasured.reason}. To add one, {unmeasured.fix}")
    if count:
        screen.line("Give each a reason, or fix the launch and delete it; then `conformance run`.")
    screen.flush()
