"""Starts a mended launch as its owner would, on a test's own folders, and sees whether it works."""

import os
import re
import secrets
import shlex
import subprocess
from contextlib import contextmanager
from dataclasses import replace

from conformance.backends.container.confine import confine, offline
from conformance.base.paths import is_under
from conformance.launch.arguments import arguments
from conformance.launch.compose_program import find_compose
from conformance.launch.devcontainer import read_devcontainer
from conformance.launch.run_line import read_run_line
from conformance.model.launch import MountKind
from tests.harness import conformance

WORKS = (
    'touch "$HOME/login" && cp /bin/true /tmp/program && /tmp/program'
    ' && for folder; do touch "$folder/made" || exit; done && echo "works as $(id -u)"'
)


def measured(command, engine, project, *launch, **variables):
    ours = (f"--engine={engine.name}", "--agent=none")
    return conformance(*command.split(), *ours, *launch, cwd=project, env=variables)


def line_in(printed):
    return re.search(r"^(docker|podman) run (.*\\\n)*.*", printed, re.MULTILINE)[0]


def run(*words, **options):
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options
    )
    print(f"$ {shlex.join(words)}\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


@contextmanager
def new_volume(engine):
    name = f"conformance-test-{secrets.token_hex(6)}"
    try:
        yield name
    finally:
        run(engine.program, "volume", "rm", "--force", name)


def start_line(line, image, *folders, script=WORKS):
    engine, _, *words = shlex.split(line.replace("\\\n", ""))
    flags = [word for word in words[: words.index(image)] if word not in ("-it", "--rm")]
    ours = ["--rm", *["--network=none"] * ("--network" not in line), "--entrypoint=sh"]
    return run(engine, "run", *flags, *ours, image, "-c", script, "sh", *folders)


def start_apart(engine, line, folder):
    """Starts a line with no network, no port, and volumes of its own, if it reaches no further."""
    with _apart(engine, read_run_line([line], folder, {})) as (name, launch):
        binds = [mount.source for mount in launch.mounts if mount.kind is MountKind.BIND]
        assert all(each == os.devnull or is_under(each, str(folder)) for each in binds)
        assert confine(launch, engine)[1] == ()
        launch = replace(launch, entrypoint=("sh",), command=("-c", WORKS))
        return run(engine.program, "run", f"--name={name}", *arguments(launch, engine))


@contextmanager
def _apart(engine, launch):
    name = f"conformance-test-{secrets.token_hex(6)}"
    named = [m for m in launch.mounts if m.kind is MountKind.VOLUME and m.source]
    mounts = [replace(m, source=f"{name}-{m.source}") if m in named else m for m in launch.mounts]
    try:
        yield name, offline(replace(launch, mounts=tuple(mounts)))
    finally:
        run(engine.program, "rm", "--force", "--volumes", *engine.dialect.remove, name)
        for source in {mount.source for mount in named}:
            run(engine.program, "volume", "rm", f"{name}-{source}")


def start_compose(project, service, *folders, **variables):
    compose = [*find_compose(), f"--project-name=conformance-test-{secrets.token_hex(6)}"]
    options = {"cwd": project, "env": os.environ | {"PWD": str(project)} | variables}
    try:
        run(*compose, "up", "--detach", "--wait", **options)
        return run(*compose, "exec", "-T", service, "sh", "-c", WORKS, "sh", *folders, **options)
    finally:
        run(*compose, "down", "--volumes", "--timeout=0", **options)


def start_devcontainer(engine, project, *folders):
    """With no editor here, its steps are taken by hand: start, set up, and enter."""
    with _apart(engine, read_devcontainer(project, {})) as (name, launch):
        user = [f"--user={launch.exec_user}"] * bool(launch.exec_user)
        enter = [engine.program, "exec", *user, name]
        run(engine.program, "run", "--detach", f"--name={name}", *arguments(launch, engine))
        for hook in (*launch.first_hooks, *launch.hooks):
            subprocess.run([*enter, *hook.command], check=True)
        return run(*enter, "sh", "-c", WORKS, "sh", *folders)
