"""Picks the agent's container among those that a launcher asked for, and the `exec` that counts."""

import os
import re
from enum import IntEnum, auto

from conformance.base.errors import BadInput, Blocked
from conformance.base.paths import is_under, overlap
from conformance.launcher.state import Container, Session, State
from conformance.model.launch import Flag
from conformance.model.mounts import binds

_IDLE = re.compile(
    r"\bsleep (inf|\S+$)|\btail (-\w+ )*/dev/null|\bwhile\b.*\bsleep\b|^(\S*/)?(cat|(ba|z)?sh)$"
)
_NESTED = re.compile(r"(^|[\s;&|(/])(docker|podman)([ -]compose .*(run|up)|( container)? run)\b")


#: One plain utility, perhaps in a shell that does nothing else.
_UTILITIES = "chown|chmod|mkdir|touch|rm|cp|mv|tar|ls|cat|stat|test|id|getent|echo|true|sync"
_CHORE = re.compile(rf"((\S*/)?(ba)?sh -\w*c )?((\S*/)?({_UTILITIES})( [^;&|\n]*)?(&& |; |$))+$")


class _Likeness(IntEnum):
    """How like an agent's a container is."""

    CHORE = auto()
    NONE = auto()
    PART_OF_PROJECT = auto()
    PROJECT_CHORE = auto()
    #: It has the terminal, or the whole project.
    LIKELY = auto()


def is_interactive(container: Container) -> bool:
    """Says whether a container, or an `exec` in it, was given the launcher's terminal."""
    return container.attached or any(each.interactive for each in container.sessions)


def has_it_all(container: Container, project: str) -> bool:
    """Says whether a container mounts the project, or a folder above it."""
    return any(is_under(project, each) for each in _sources(container))


def _has_a_part(container: Container, project: str) -> bool:
    return any(overlap(each, project) and not os.path.isfile(each) for each in _sources(container))


def agents_container(state: State, project: str, named: str | None) -> Container | None:
    """Gives the last of the containers that are most like an agent's. Raises Blocked if unsure.

    The first is often a probe or a proxy, and the very last may only clean up."""
    used = [each for each in state.containers if each.used] or state.containers
    if named and used:
        started = ", ".join(dict.fromkeys(each.title for each in used))
        if not (used := [each for each in used if named in (each.name, each.service)]):
            raise BadInput(f"--service: the launcher starts no {named!r}; it starts: {started}")
    best = max((_likeness(each, project) for each in used), default=None)
    alike = sorted((c for c in used if _likeness(c, project) == best), key=lambda c: c.used)
    if best is _Likeness.NONE:
        needed = {each.name for other in alike for each in other.launch.dependencies}
        alike = [each for each in alike if each.service not in needed]
    if not alike or is_interactive(alike[-1]) or best in (_Likeness.CHORE, _Likeness.PROJECT_CHORE):
        return alike[-1] if alike else None
    # Without the terminal, only the order speaks for the last, and Compose's order says nothing.
    rivals = (each for each in alike if each.service or _has_a_part(each, project))
    if len(titles := {each.title: each.launch.image for each in (*rivals, alike[-1])}) > 1:
        listed = ", ".join(f"{title} ({image})" for title, image in titles.items())
        raise Blocked(f"the agent's container may be any of {listed}", "name it with --service")
    return alike[-1]


def _likeness(container: Container, project: str) -> _Likeness:
    wants_a_terminal = bool(container.service) and Flag("--tty") in container.launch.left_out
    is_likely = is_interactive(container) or wants_a_terminal or has_it_all(container, project)
    if _CHORE.match(_command(container)) and not container.sessions:
        return _Likeness.PROJECT_CHORE if is_likely else _Likeness.CHORE
    if is_likely:
        return _Likeness.LIKELY
    return _Likeness.PART_OF_PROJECT if _has_a_part(container, project) else _Likeness.NONE


def _sources(container: Container) -> list[str]:
    return [os.path.realpath(mount.source) for mount in binds(container.launch.mounts)]


def _command(container: Container) -> str:
    return " ".join([*(container.launch.entrypoint or ()), *(container.launch.command or ())])


def idles(container: Container) -> bool:
    """Says whether a container's own command is one that only waits."""
    return bool(_IDLE.search(_command(container)))


def agents_session(container: Container) -> Session | None:
    """Gives the last `exec` on the terminal, or else the last of all in a container that idles."""
    if interactive := [each for each in container.sessions if each.interactive]:
        return interactive[-1]
    is_only_entered = container.sessions and idles(container) and not container.attached
    return container.sessions[-1] if is_only_entered else None


def set_up_of(container: Container) -> list[Session]:
    """Gives each `exec` that comes before the agent's own, or all if the agent has none."""
    session = agents_session(container)
    return container.sessions[: container.sessions.index(session) if session else None]


def is_nested(container: Container) -> bool:
    """Says whether the agent's command starts a further container, on an engine inside this one."""
    session, launch = agents_session(container), container.launch
    words = session.command if session else (*(launch.entrypoint or ()), *(launch.command or ()))
    # A word with spaces is a prompt, unless a shell is to run it.
    pairs = zip(("", *words), words, strict=False)
    run = [word for before, word in pairs if " " not in word or re.fullmatch(r"-\w*c", before)]
    return bool(_NESTED.search(" ".join(run)))
