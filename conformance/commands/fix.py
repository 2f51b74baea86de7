"""Mends a launch, starts the result to see that it passes and still works, and prints the change.

A compose file, a devcontainer.json or a Quadlet unit gets a patch, which --write applies. A run
line gets a corrected line, and a launcher the flags to add and remove. A volume stays, and gets
an acceptance in the policy. What cannot be mended safely is listed with its reason.

examples:
  conformance fix --devcontainer . --engine docker
  conformance fix --compose compose.yaml --service agent --write
  conformance fix -- docker run --rm -v "$PWD:/workspace" my-agent:latest

exit status: 0 the mended launch passes and works, 1 something is not mended,
             77 it could not be measured, 2 bad usage or input
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from conformance.backends.container.correction import as_a_line
from conformance.backends.table import BACKENDS
from conformance.base.errors import BadInput, Blocked
from conformance.commands.launch_options import add_launch_options, redrafted, requested
from conformance.fixing import files, showing
from conformance.fixing.forms import FILES, FileEditor, edit_in_place, edit_line
from conformance.fixing.outcome import Outcome
from conformance.fixing.search import Editor, Search, Version
from conformance.fixing.trial import Bench
from conformance.model.launch import Form, Launch
from conformance.model.promises import Status
from conformance.model.results import joint
from conformance.model.run_plan import Request
from conformance.policy.accepting import with_acceptances
from conformance.policy.reader import DEFAULT_NAME
from conformance.report.screen import STYLES, Screen
from conformance.run.planning import launches_of


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the launch's arguments, and --write."""
    add_launch_options(parser)
    parser.add_argument("--write", action="store_true", help="apply the patch to your files")


def run(options: argparse.Namespace) -> int:
    """Mends and measures the launch, prints the change, and writes it if that is asked for."""
    with (
        requested(options) as request,
        tempfile.TemporaryDirectory(prefix="conformance-fix-") as folder,
    ):
        if request.images[1:]:
            raise BadInput("fix takes one image at a time")
        policy_file, launch = request.policy.file or Path.cwd() / DEFAULT_NAME, request.launch
        names = (launch.origin, *launch.files) if launch and launch.form in FILES else ()
        before = files.contents([policy_file, *map(Path, names)])
        outcomes = list(_outcomes(replace(request, report_folder=Path(folder)), options))
    drafts = _drafts(outcomes, policy_file, before)
    screen = Screen(sys.stdout)
    for outcome in outcomes:
        if not outcome.obstacle:
            showing.show_change(screen, outcome)
    for path, text in drafts.items():
        showing.show_patch(screen, files.patch_of(path, before.get(path), text))
    if drafts:
        screen.line()
    showing.show_rest(screen, outcomes)
    try:
        if options.write and drafts:
            files.save(drafts, before)
        status = joint(outcome.status for outcome in outcomes)
        screen.headline(*_verdict(status, outcomes, has_patch=bool(drafts)))
        showing.show_reach(screen, outcomes)
        if drafts:
            saved = f"Wrote {', '.join(path.name for path in drafts)}."
            screen.line(
                saved if options.write else "Nothing was written: --write applies the patch."
            )
    finally:
        screen.flush()
    return status.exit_code


def _outcomes(request: Request, options: argparse.Namespace) -> Iterator[Outcome]:
    """A file is one launch for every engine. Any other form is spelled for each."""
    if request.launch and request.launch.form in FILES:
        of_files = FileEditor(partial(redrafted, options), request.engines)
        yield _mended(request, of_files, request.launch)
        return
    for name in request.engines:
        alone = replace(request.on(name), engines=(name,))
        engine = BACKENDS[name].engine(alone)
        (launch,) = launches_of(alone, engine)
        if launch.form in (Form.WRAPPER, Form.REFERENCE):
            given = Version(launch, Bench(alone).trial(launch))
            if launch.form is Form.WRAPPER or given.seen[0].run.status is not Status.FAILED:
                yield Outcome(given, given)
                continue
            if (line := as_a_line(launch, engine)) is None:
                reason = (
                    f"{launch.project} is or holds a home folder, and must not be the workspace"
                )
                raise Blocked(reason, "run this from the project's own folder")
            launch = replace(line, form=Form.RUN_LINE)
        editor = edit_in_place if launch.form is Form.LAUNCHER else edit_line
        yield _mended(alone, editor, replace(launch, engine=engine.name))


def _mended(request: Request, editor: Editor, launch: Launch) -> Outcome:
    search = Search(Bench(request), editor, launch)
    return Outcome(search.given, search.best())


def _drafts(outcomes: Sequence[Outcome], policy: Path, before: files.Contents) -> dict[Path, str]:
    offered = [each for each in outcomes if not each.obstacle]
    drafts = {path: text for each in offered for path, text in each.best.launch.drafts.items()}
    if acceptances := list(dict.fromkeys(a for each in offered for a in each.acceptances)):
        drafts[policy] = with_acceptances((before.get(policy) or b"").decode(), acceptances)
    return drafts


def _verdict(status: Status, outcomes: Sequence[Outcome], has_patch: bool) -> tuple[str, str, str]:
    is_offered = has_patch or any(each.is_changed and not each.obstacle for each in outcomes)
    said = {
        (Status.PASSED, True): "With this change the launch passes, and still works.",
        (Status.PASSED, False): "The launch passes as it is: there is nothing to mend.",
        (Status.FAILED, True): "This change is safe, and the launch still fails with it.",
        (Status.FAILED, False): "Nothing could be mended safely.",
    }.get((status, is_offered), "A change that could not be measured is not offered.")
    return status.upper(), f"bold {STYLES[status]}", said
