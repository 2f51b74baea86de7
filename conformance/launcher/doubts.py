"""Says what a made-up machine and made-up answers could have changed of a captured launch."""

import shlex
from collections.abc import Iterable, Iterator, Sequence

from conformance.base.text import last_words
from conformance.launch.secrecy import hidden
from conformance.launcher.choosing import agents_session, idles, set_up_of
from conformance.launcher.state import Container, State
from conformance.launcher.terminal import Ending
from conformance.model.launch import Launch

_MOST_NAMED = 6
_ELSEWHERE = (
    "what the launcher would add on a real machine: it ran offline, with made-up keys, logins and "
    "sockets, and saw only the names of your own files outside the project"
)
_SET_UP = (
    ". Those before the agent's own are run only where the policy has [network], to measure the "
    "network"
)


def doubts(agent: Container, launch: Launch, state: State, ending: Ending) -> Iterator[str]:
    """Gives the sentences for `not_measured`."""
    yield _ELSEWHERE
    if state.asked:
        yield (
            f"what the launcher does with real answers to {_some(f'`{q}`' for q in state.asked)}: "
            "it asked a pretend engine, which holds only images and what the launcher made"
        )
    if state.refused:
        yield f"what the launcher does when it can run {_some(state.refused)}: here it could not"
    judged = {agent.title, *(each.name for each in launch.dependencies)}
    judged |= {each.name for each in launch.neighbours}
    if others := [each for each in state.containers if each.title not in judged]:
        named = _some(f"{each.title} ({each.launch.image})" for each in others)
        yield (
            f"the launcher's other containers, which were not started: {named}. "
            "If the agent's is among them, name it with --service"
        )
    if steps := [each.command for each in agent.sessions if each is not agents_session(agent)]:
        said = f"what the launcher's other `exec` calls change or print: {_some(map(brief, steps))}"
        yield said + _SET_UP * bool(set_up_of(agent))
    if launch.exec_user and not idles(agent):
        yield (
            f"the container's own command, which runs as {launch.user or 'the image says'}: "
            f"the agent is taken to be what `exec` starts, as {launch.exec_user}"
        )
    if ending.status is None:
        yield "what the launcher would have done next: it had not ended, and was stopped"
    elif ending.status:
        yield (
            f"what the launcher would have done had it not ended with status {ending.status}: "
            f"{last_words(ending.output)}"
        )


def unconfined(why: str) -> str:
    """Says what a launcher can still reach without bubblewrap."""
    return (
        f"the launcher was not confined, as {why}. HOME, the project, its own folder, the engines "
        "and sudo were substitutes. It could still use the network, run the real programs on PATH, "
        "leave a daemon running, and reach your real files and sockets by their absolute paths"
    )


def left_out(folders: Sequence[str]) -> str:
    """Says which of the user's files the launcher saw empty, or not at all."""
    return (
        f"what the launcher does with your files in {_some(folders)}: it could not read them. "
        "To let it, list them under `copy` in the policy"
    )


def brief(command: Sequence[str]) -> str:
    """Quotes the start of a command, with no secret."""
    text = " ".join(hidden(shlex.join(command)).split())
    return f"`{text[:50]}{'...' * (len(text) > 50)}`"


def _some(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - _MOST_NAMED} more" if distinct[_MOST_NAMED:] else ""
    return ", ".join(distinct[:_MOST_NAMED]) + more
