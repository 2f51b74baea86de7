"""Drives as many agents at a time as a sandbox has room for."""

import os
import queue
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass

from conformance.base.background import background
from conformance.base.errors import BadInput
from conformance.model.agents import FoundAgent, Session
from conformance.sandbox.limits import read_limits
from conformance.sandbox.shell import Shell

VARIABLE = "CONFORMANCE_AGENTS_AT_ONCE"
#: What an agent may take with its children. Its runtimes start threads for each processor.
_PIDS, _PIDS_A_PROCESSOR, _BYTES = 48, 4, 1024**3
#: For our shell, the routes with no agent, and the entrypoint's own processes.
_SPARE_PIDS = 32


@dataclass(frozen=True)
class Room:
    """What a sandbox's agents have to share. None stands for no limit."""

    processors: int
    pids: int | None
    memory: int | None

    @property
    def agents(self) -> int:
        """How many fit at a time. One that ran short of pids or memory would block its routes."""
        fitting = [2 * self.processors]
        if self.pids is not None:
            each = _PIDS + _PIDS_A_PROCESSOR * self.processors
            fitting.append((self.pids - _SPARE_PIDS) // each)
        if self.memory is not None:
            fitting.append(self.memory // _BYTES)
        return max(1, min(fitting))


def width_for(agents: Sequence[FoundAgent], shell: Shell, memory_limits: Iterable[int]) -> int:
    """Decides how many of these agents to drive at a time."""
    if len(agents) < 2:
        return 1
    return chosen_width() or read_room(shell, memory_limits).agents


def read_room(shell: Shell, memory_limits: Iterable[int]) -> Room:
    """Reads a sandbox's processors, limits and free memory from inside."""
    pids = [limit for limits in read_limits(shell).values() for limit in limits]
    processors = shell.run("nproc || grep -c ^processor /proc/cpuinfo").text.split()[-1:]
    free = shell.run("grep ^MemAvailable: /proc/meminfo").text.split()[1:2]
    memory = [*memory_limits, *(1024 * int(each) for each in free if each.isdecimal())]
    return Room(
        processors=next((int(each) for each in processors if each.isdecimal()), 1),
        pids=min(pids, default=None),
        memory=min(memory, default=None),
    )


def chosen_width() -> int | None:
    """Gives the user's own number of agents at a time. Raises BadInput unless it is positive."""
    if not (text := os.environ.get(VARIABLE)):
        return None
    if not text.isdecimal() or int(text) == 0:
        raise BadInput(f"{VARIABLE}={text}: expected a positive whole number, such as 1")
    return int(text)


def drive_all(
    agents: Sequence[FoundAgent], drive: Callable[[FoundAgent], Session], width: int
) -> dict[str, Session]:
    """Drives `width` agents at a time, and gives their sessions in the order of `agents`.

    Once one raises, no further one starts. An interrupt waits for none."""
    waiting: queue.SimpleQueue[FoundAgent] = queue.SimpleQueue()
    for agent in agents:
        waiting.put(agent)
    sessions: dict[str, Session] = {}

    def take() -> FoundAgent | None:
        with suppress(queue.Empty):
            return waiting.get_nowait()
        return None

    def lane() -> None:
        try:
            while agent := take():
                sessions[agent.name] = drive(agent)
        finally:
            while take():
                pass

    others = [background(lane) for _ in range(min(width, len(agents)) - 1)]
    try:
        lane()
    except Exception:
        wait(others)
        raise
    wait(others)
    for each in others:
        each.result()
    return {agent.name: sessions[agent.name] for agent in agents}
