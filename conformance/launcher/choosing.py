"""Picks the agent's container among those that a launcher asked for, and the `exec` that counts."""

import os
import re

from conformance.base.errors import BadInput, Blocked
from conformance.base.paths import overlap
from conformance.launcher.state import Container, Session, State
from conformance.model.launch import Flag
from conformance.model.mounts import binds

_IDLE = re.compile(
    r"\bsleep (inf|\d{3,})|\btail (-\w+ )*/dev/null|\bwhile\b.*\bsleep\b|^(\S*/)?(cat|(ba|z)?sh)$"
)
_NESTED = re.compile(r"(^|[\s;&|(/])(docker|podman)([ -]compose .*(run|up)|( container)? run)\b")


def is_interactive(container: Container) -> bool:
    """Says whether a container, or an `exec` in it, was given the launcher's terminal."""
    return container.attached or any(each.interactive for each in container.sessions)


def has_the_project(container: Container, project: str) -> bool:
    """Says whether a container mounts the project, a part of it or a folder above it."""
    sources = (os.path.realpath(mount.source) for mount in binds(container.launch.mounts))
    return any(overlap(each, project) and not os.path.isfile(each) for each in sources)


def agents_container(state: State, project: str, named: str | None) -> Container | None:
    """Gives the last that had the terminal and the project; else either of them; else the last.

    The first is often a probe or a proxy, and the very last may only clean up."""
    used = [each for each in state.containers if each.used] or state.containers
    if named and used:
        titles = ", ".join(dict.fromkeys(each.title for each in used))
        if not (used := [each for each in used if named in (each.name, each.service)]):
            raise BadInput(f"--service: the launcher starts no {named!r}; it starts: {titles}")

    needed = {each.name for other in used for each in other.launch.dependencies}

    def likeness(each: Container) -> tuple[int, bool, bool]:
        signs = is_interactive(each) + has_the_project(each, project)
        wants_a_terminal = Flag("--tty") in each.launch.left_out and bool(each.service)
        return signs, is_interactive(each) or each.service not in needed, wants_a_terminal

    best = max(map(likeness, used), default=None)
    alike = sorted((each for each in used if likeness(each) == best), key=lambda each: each.used)
    # Compose starts its services in an order that says nothing.
    services = dict.fromkeys(each.service for each in alike if not is_interactive(each))
    if len(services) > 1 and all(services):
        raise Blocked(
            f"the agent's service may be any of {', '.join(services)}", "name it with --service"
        )
    return alike[-1] if alike else None


def agents_session(container: Container) -> Session | None:
    """Gives the last `exec` on the terminal, or else the last of all in a container that idles."""
    if interactive := [each for each in container.sessions if each.interactive]:
        return interactive[-1]
    launch = container.launch
    idles = _IDLE.search(" ".join([*(launch.entrypoint or ()), *(launch.command or ())]))
    return (
        container.sessions[-1] if container.sessions and idles and not container.attached else None
    )


def is_nested(container: Container) -> bool:
    """Says whether the agent's command starts a further container, on an engine inside this one."""
    session, launch = agents_session(container), container.launch
    words = session.command if session else (*(launch.entrypoint or ()), *(launch.command or ()))
    # A word with spaces is a prompt, unless a shell is to run it.
    pairs = zip(("", *words), words, strict=False)
    run = [word for before, word in pairs if " " not in word or re.fullmatch(r"-\w*c", before)]
    return bool(_NESTED.search(" ".join(run)))
