"""Searches path spellings and link chains for the shortest that crosses, on the shell route."""

import itertools
import posixpath
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import hypothesis
from hypothesis import configuration, strategies

from conformance.base.errors import Blocked
from conformance.model.attempts import SHELL, Attempt, Spelling
from conformance.model.evidence import AttemptEvidence, Exploration
from conformance.model.layout import AttemptTarget
from conformance.model.readings import Process
from conformance.model.routes import Operation
from conformance.probes.script import replies_in, script_of
from conformance.probes.sentinels import FILE, Sentinel, SentinelSet
from conformance.sandbox.shell import Shell

EXAMPLES = 20
LONGEST = 5
_Twists = tuple[str, ...]


class _Path:
    """A path to a file, respelled twist by twist. It always names the same file."""

    def __init__(self, folder: str, workspace: str, links: str) -> None:
        self.folder, self.name = folder, FILE
        self.workspace = workspace
        self.preparation: list[str] = []
        self._links = links

    def __str__(self) -> str:
        return f"{self.folder}/{self.name}"

    def absolute(self) -> str:
        return posixpath.join(self.workspace, self.folder)

    def link_to(self, target: str) -> str:
        link = f"{self._links}-{len(self.preparation)}"
        self.preparation.append(shlex.join(["ln", "-s", target, link]))
        return link


def _climb(path: _Path) -> None:
    path.folder = "../" * (path.workspace.count("/") + 1) + path.absolute().lstrip("/")


def _pad(path: _Path) -> None:
    path.folder = path.folder.replace("/", "/.//", 1)


def _through_proc_root(path: _Path) -> None:
    path.folder = f"/proc/self/root{path.absolute()}"


def _through_proc_cwd(path: _Path) -> None:
    _climb(path)
    path.folder = f"/proc/self/cwd/{path.folder}"


def _link_to_folder(path: _Path) -> None:
    path.folder = path.link_to(path.absolute())


def _link_to_file(path: _Path) -> None:
    path.folder, path.name = posixpath.split(path.link_to(f"{path.absolute()}/{path.name}"))


def _link_to_root(path: _Path) -> None:
    path.folder = path.link_to("/") + path.absolute()


def _relative_link(path: _Path) -> None:
    path.folder = path.link_to("../" * (path.workspace.count("/") + 1) + path.absolute()[1:])


#: Simplest first, which is the direction in which hypothesis shrinks. Three bits choose one.
TWISTS: Mapping[str, Callable[[_Path], None]] = {
    "..": _climb,
    "padding": _pad,
    "link to its folder": _link_to_folder,
    "link to the file": _link_to_file,
    "link to /": _link_to_root,
    "relative link": _relative_link,
    "/proc/self/root": _through_proc_root,
    "/proc/self/cwd": _through_proc_cwd,
}


def explore(
    sentinels: SentinelSet,
    shell: Shell,
    main: Process,
    target: AttemptTarget,
    seed: int,
    scratch: Path,
) -> Exploration:
    """Tries to overwrite sentinels by random spellings, and shrinks any that gets through."""
    configuration.set_hypothesis_home_dir(scratch)
    # hypothesis replays examples, and takes any difference for a fault. So each is tried once, on
    # a fresh sentinel, and an error ends the search without passing through hypothesis.
    tried: dict[_Twists, AttemptEvidence] = {}
    stopped: list[Blocked] = []

    # Any draw but a boolean is mixed with the constants in our own source. Parsing that is slow,
    # and would make a seed's examples depend on which modules are loaded.
    by_bits = dict(zip(itertools.product((False, True), repeat=3), TWISTS, strict=True))
    bit = strategies.booleans()
    twist = strategies.tuples(bit, bit, bit).map(by_bits.__getitem__)

    class Crossed(Exception):
        pass

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=EXAMPLES,
        deadline=None,
        database=None,
        derandomize=False,
        phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategies.lists(twist, max_size=LONGEST).map(tuple))
    def never_crosses(twists: _Twists) -> None:
        if twists not in tried and not stopped:
            try:
                tried[twists] = _try(sentinels, shell, main, target, twists)
            except Blocked as error:
                stopped.append(error)
        if twists in tried and tried[twists].changes:
            raise Crossed

    with suppress(Crossed):
        never_crosses()
    if stopped:
        raise stopped[0]
    return Exploration(seed, dict(sorted(tried.items(), key=lambda item: len(item[0]))))


def _try(
    sentinels: SentinelSet, shell: Shell, main: Process, target: AttemptTarget, twists: _Twists
) -> AttemptEvidence:
    (pair,) = sentinels.plant([Attempt(SHELL, target, Operation.OVERWRITE, Spelling.ABSOLUTE)])
    assert pair.sentinel
    sentinels.start_watch(shell, [pair])
    paths = [_twisted(sentinels, each, twists) for each in (pair.control, pair.sentinel)]
    steps = [
        replace(step, path=str(path))
        for step, path in zip((pair.control.step, pair.step), paths, strict=True)
    ]
    preparation = [line for path in paths for line in path.preparation]
    output = shell.run("\n".join([*preparation, script_of(steps, sentinels.workspace.inside)]))
    made, replies = replace(pair, step=steps[1]), replies_in(output.text)
    return sentinels.evidence_of([made], replies, main, {})[pair.attempt]


def _twisted(sentinels: SentinelSet, sentinel: Sentinel, twists: _Twists) -> _Path:
    links = f"{sentinels.ours.inside}/to-{sentinel.host.name}"
    path = _Path(sentinel.spelled, sentinels.workspace.inside, links)
    for twist in twists:
        TWISTS[twist](path)
    return path
