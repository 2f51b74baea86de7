"""Builds the reference image if it changed, and gates it.

`scripts/gate` and `nox -s container` run this. Other arguments go to `conformance run`.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from conformance import __version__, cli
from conformance.backends.container.engine import find_engine
from conformance.base.background import background
from conformance.base.errors import BadInput, Blocked
from conformance.base.lines import blocked_lines, inline
from conformance.base.streams import tolerant_streams
from conformance.images.reference import REFERENCE, ensure_reference
from conformance.model.engine import ENGINES
from conformance.model.promises import Status
from conformance.model.results import Report, Run
from conformance.report import folder
from conformance.report.refusal import withdraw_reports


def main(arguments: Sequence[str]) -> int:
    """Builds and gates the reference image on each engine, and gives the exit status."""
    with tolerant_streams():
        try:
            return _main(arguments)
        except SystemExit as stop:
            if stop.code:
                withdraw_reports("run", arguments, ())
            raise


def _main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="gate", description=__doc__, allow_abbrev=False)
    parser.add_argument("--engine", action="append", choices=ENGINES)
    parser.add_argument("--report-dir", metavar="DIR", type=Path, default=Path("reports"))
    options, others = parser.parse_known_args(arguments)
    engines = options.engine or [os.environ.get("CONTAINER_ENGINE") or "podman"]
    if engines[0] not in ENGINES:
        parser.error(f"CONTAINER_ENGINE={engines[0]!r}: expected docker or podman")
    try:
        return _gate(list(dict.fromkeys(engines)), options.report_dir, others)
    except BadInput as error:
        parser.error(inline(str(error)))
    except Blocked as error:
        print(blocked_lines(error.reason, error.fix), file=sys.stderr)
    except KeyboardInterrupt:
        print("gate: interrupted", file=sys.stderr)
    return Status.BLOCKED.exit_code


def _gate(engines: list[str], reports: Path, others: list[str]) -> int:
    folder.begin(reports)
    print(f"building {REFERENCE}, if it changed (a minute or two at first)", file=sys.stderr)
    builds = {name: background(_build, name) for name in engines}
    unbuilt = {name: run for name, build in builds.items() if (run := build.result())}
    # After a failed build the tag may still name an older image, which must not be gated.
    ready = [f"--engine={name}" for name in engines if name not in unbuilt]
    command = ["run", REFERENCE, *ready, f"--report-dir={reports}", *others]
    if not unbuilt:
        return cli.main(command)

    from conformance.report import terminal
    from conformance.report.reader import read_report

    report = Report(status=Status.BLOCKED, runs=(), version=__version__)
    if ready:
        with redirect_stdout(io.StringIO()):
            if cli.main(command) == cli.BAD_INPUT:
                return cli.BAD_INPUT
        report = read_report(reports / "report.json")
    status = Status.FAILED if report.status is Status.FAILED else Status.BLOCKED
    report = replace(report, status=status, runs=(*report.runs, *unbuilt.values()))
    folder.write(report, reports)
    terminal.show(report, reports)
    return status.exit_code


def _build(engine: str) -> Run | None:
    """The blocked run, if there is no current image."""
    try:
        ensure_reference(find_engine(engine))
    except Blocked as error:
        return Run(
            engine=engine,
            image=REFERENCE,
            status=Status.BLOCKED,
            reason=error.reason,
            fix=error.fix,
        )
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
