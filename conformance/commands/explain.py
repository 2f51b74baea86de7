"""Shows how a launch is read, and what would be changed for the test. Nothing is started.

examples:
  conformance explain -- docker run --rm -v "$PWD:/workspace" my-agent:latest
  conformance explain --compose compose.yaml --service agent --json

A launcher is run, against an engine that starts nothing.

exit status: 0 read, 77 a launcher gave no launch, 2 bad usage or input
"""

import argparse
import json
import sys
from dataclasses import asdict

from conformance.base.lines import escaped_json
from conformance.commands.launch_options import add_launch_options, requested
from conformance.launch.ports import spell_port
from conformance.model.explanation import Explanation
from conformance.model.launch import Mount
from conformance.policy.reader import as_data
from conformance.report.screen import STYLES, Screen
from conformance.run.planning import explain

_COLUMN = 14


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the launch's arguments, and --json."""
    add_launch_options(parser)
    parser.add_argument("--json", action="store_true", help="print it as JSON")


def run(options: argparse.Namespace) -> int:
    """Prints how the launch is read for each engine, and gives the exit status."""
    with requested(options) as request:
        explanations = [each for name in request.engines for each in explain(request, name)]
    policy_file = request.policy.file and str(request.policy.file)
    if options.json:
        launches = [asdict(each) for each in explanations]
        data = {"launches": launches, "policy_file": policy_file, "policy": as_data(request.policy)}
        print(escaped_json(json.dumps(data, indent=2)))
        return 0
    screen = Screen(sys.stdout)
    for explanation in explanations:
        _show(screen, explanation)
    screen.line(f"Policy: {policy_file or 'the default'}. Nothing was started.")
    screen.flush()
    return 0


def _show(screen: Screen, launch: Explanation) -> None:
    screen.line((launch.engine, "bold"), (launch.image, "bold"), (launch.form, "dim"))
    rows = {
        "read as": [launch.launch],
        "workspace": [launch.workspace or "none found; name it in the policy"],
        "read-only": launch.read_only_paths,
        "mounts": [_mount(mount) for mount in launch.mounts],
        "ports": [spell_port(port) for port in launch.ports],
        "variables": [f"{v.name} ({v.origin}{', secret' * v.secret})" for v in launch.environment],
        "services": [f"{name}: {line}" for name, line in launch.services.items()],
        "for the test": launch.differences,
        "notes": launch.notes,
    }
    for label, texts in rows.items():
        for place, text in enumerate(texts):
            screen.field(" " if place else label, text, column=_COLUMN)
    for flag in launch.never_started:
        screen.line(("FAILS AT ONCE", STYLES["failed"]), f"a launch with {flag} is never started")
    for part in launch.gaps:
        screen.line(("BLOCKS", STYLES["blocked"]), ", ".join(part.promises) or "the whole run")
        screen.field(" ", f"{part.what}: {part.reason}", column=_COLUMN)
        screen.field("fix", part.fix, column=_COLUMN)
    screen.line()


def _mount(mount: Mount) -> str:
    details = [mount.kind, "ro" if mount.read_only else "rw", *mount.options]
    details += ["written as a volume"] * mount.disguised + ["no submounts"] * (not mount.recursive)
    source = "" if mount.planted or not mount.source else f" from {mount.source}"
    return f"{mount.target}{source} ({', '.join(details)})"
