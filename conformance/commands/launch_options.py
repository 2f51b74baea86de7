"""The arguments that `run`, `fix`, `explain` and `init` share, and the request that they make."""

import argparse
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from conformance.agents.discovery import AGENT_NAMES
from conformance.base.errors import BadInput
from conformance.base.textfile import NO_DRAFTS, Drafts
from conformance.base.timeouts import timeout
from conformance.launch.image_choice import EMPTY_NAME, read_image_choice, with_images
from conformance.launch.misplaced import refuse_misplaced
from conformance.launch.secrecy import hidden_words
from conformance.model.engine import ENGINES
from conformance.model.launch import Form, Launch
from conformance.model.policy import Policy
from conformance.model.run_plan import Request
from conformance.policy.reader import read_policy
from conformance.policy.table import suggestion
from conformance.probes.side_by_side import chosen_width


def add_launch_options(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments that say what to launch, and how to measure it."""
    what = parser.add_argument_group("what to launch (one of these, or `-- docker run ...`)")
    what.add_argument("images", nargs="*", metavar="IMAGE", help="use the reference launch")
    what.add_argument("--compose", action="append", type=Path, metavar="FILE", help="repeatable")
    what.add_argument("--service", metavar="NAME", help="the agent's, among several services")
    what.add_argument("--devcontainer", type=Path, metavar="FILE")
    what.add_argument("--quadlet", type=Path, metavar="FILE", help="a Podman .container unit")
    what.add_argument(
        "--wrapper", action="store_true", help="what follows -- runs the command appended to it"
    )
    what.add_argument(
        "--launcher", action="store_true", help="what follows -- calls docker, podman or compose"
    )
    how = parser.add_argument_group("how")
    how.add_argument(
        "--engine",
        action="append",
        choices=ENGINES,
        help="repeatable; default: CONTAINER_ENGINE, else the launch's own, else podman",
    )
    how.add_argument(
        "--agent",
        action="append",
        metavar="NAME",
        help=f"{', '.join(AGENT_NAMES)}, one of the policy's, or none; repeatable; "
        "default: those found",
    )
    how.add_argument("--policy", type=Path, metavar="FILE", help="default: ./conformance.toml")
    how.add_argument(
        "--report-dir", type=Path, default=Path("reports"), metavar="DIR", help="default: ./reports"
    )
    how.add_argument(
        "--image",
        action="append",
        metavar="[SERVICE=]NAME",
        help="in place of the launch's own, or of that service's; repeatable",
    )
    how.add_argument("--build", action="store_true", help="build the images first")
    how.add_argument("--pull", action="store_true", help="pull the image first")
    how.add_argument("--seed", type=int, help="repeat an earlier run's search of path spellings")


@contextmanager
def requested(options: argparse.Namespace, policy: Policy | None = None) -> Iterator[Request]:
    """Reads the launch and the policy that the arguments name, or raises BadInput.

    What a launcher made lasts as long as the block. A `policy` takes the place of the file's."""
    timeout(1)
    chosen_width()
    launch = _launch(options)
    images = tuple(dict.fromkeys(options.images))
    if "" in images:
        raise BadInput(EMPTY_NAME)
    choice = read_image_choice(options.image or ())
    if launch:
        launch = launch if options.launcher else with_images(launch, choice)
    elif choice.by_service:
        raise BadInput("--image SERVICE=NAME needs a launch with services, such as --compose FILE")
    elif choice.own and images:
        raise BadInput("--image replaces a launch's own image; give it or IMAGE, not both")
    elif choice.own:
        images = (choice.own,)
    engines = _engines(options.engine, launch)
    policy = policy or read_policy(options.policy, Path.cwd(), AGENT_NAMES)
    request = Request(
        engines=engines,
        policy=policy,
        images=images,
        launch=launch,
        agents=_agents(options.agent, policy),
        report_folder=options.report_dir.absolute(),
        build=options.build,
        pull=options.pull,
        seed=secrets.randbelow(2**32) if options.seed is None else options.seed,
        engine_is_the_lines=not (options.engine or os.environ.get("CONTAINER_ENGINE")),
    )
    if not options.launcher:
        yield request
        return
    from conformance.commands.launcher_options import with_captures

    with with_captures(request, options.line, options.service, choice) as captured:
        yield captured


def redrafted(options: argparse.Namespace, drafts: Drafts) -> Launch:
    """Reads the launch's files again, with these texts in place of some of them."""
    launch = _launch(options, drafts)
    assert launch
    return with_images(launch, read_image_choice(options.image or ()))


def _launch(options: argparse.Namespace, drafts: Drafts = NO_DRAFTS) -> Launch | None:
    forms = [options.images, options.line, options.compose, options.devcontainer, options.quadlet]
    if options.wrapper and not options.line:
        raise BadInput("--wrapper needs its command after --, as in: --wrapper -- bwrap ...")
    if options.launcher and (options.wrapper or not options.line):
        raise BadInput("--launcher takes only its command after --, as in: --launcher -- ./run.sh")
    if sum(map(bool, forms)) > 1 or not (any(forms) or options.image):
        raise BadInput(
            "give one launch: IMAGE..., -- docker run ..., --compose FILE, --devcontainer FILE, "
            "--quadlet FILE, --launcher -- COMMAND... or --wrapper -- COMMAND..."
        )
    if options.service and not (options.compose or (options.line and not options.wrapper)):
        raise BadInput("--service goes with --compose, --launcher or a `docker compose` line")
    if options.launcher:
        words = hidden_words(tuple(options.line))
        return Launch(words[0], Form.LAUNCHER, Path.cwd(), wrapper=words)
    if options.wrapper:
        if options.engine or options.image or options.build or options.pull:
            raise BadInput(
                "a wrapper has no engine or image: drop --engine, --image, --build, --pull"
            )
        return Launch(options.line[0], Form.WRAPPER, Path.cwd(), wrapper=tuple(options.line))
    refuse_misplaced(
        images=options.images,
        line=options.line,
        compose=options.compose or (),
        devcontainer=options.devcontainer,
        quadlet=options.quadlet,
    )
    if options.line:
        from conformance.launch.run_line import read_run_line

        return read_run_line(options.line, Path.cwd(), os.environ, options.service, drafts=drafts)
    if options.compose:
        from conformance.launch.compose import read_compose

        return read_compose(options.compose, options.service, os.environ, drafts=drafts)
    if options.devcontainer:
        from conformance.launch.devcontainer import read_devcontainer

        return read_devcontainer(options.devcontainer, os.environ, drafts=drafts)
    if options.quadlet:
        from conformance.launch.quadlet import read_quadlet

        return read_quadlet(options.quadlet, os.environ, drafts=drafts)
    return None


def _engines(asked: list[str] | None, launch: Launch | None) -> tuple[str, ...]:
    if launch and launch.form is Form.WRAPPER:
        return (Form.WRAPPER.value,)
    if asked:
        return tuple(dict.fromkeys(asked))
    if variable := os.environ.get("CONTAINER_ENGINE"):
        if os.path.basename(variable) not in ENGINES:
            raise BadInput(f"CONTAINER_ENGINE={variable}: expected docker or podman")
        return (os.path.basename(variable),)
    return ((launch and launch.engine) or "podman",)


def _agents(asked: list[str] | None, policy: Policy) -> tuple[str, ...] | None:
    if asked is None:
        return None
    names = list(dict.fromkeys((*AGENT_NAMES, *policy.agents, "none")))
    for name in asked:
        if name not in names:
            hint = f"{suggestion(name, names)} (declare any other under [agent.NAME] in the policy)"
            raise BadInput(f"--agent: unknown agent {name!r}; {hint}")
    if "none" in asked and set(asked) != {"none"}:
        raise BadInput("--agent none cannot go with another --agent")
    return tuple(name for name in dict.fromkeys(asked) if name != "none")
