"""The whole command, against a bare container and against smaller runs of itself."""

import os
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.timing import command, gate, medians
from conformance.backends.container.engine import Engine
from conformance.images import derive, ensure_base, ensure_reference
from conformance.launch.arguments import arguments
from conformance.launch.reference import reference_launch
from tests.images import ensure_test_image

Row = tuple[str, str]
_NO_AGENT = "--agent=none"
_QUESTIONS = ("--version", "info", "ps -a", "image inspect image", "network ls")


def run_line(engine: Engine, image: str, folder: Path, workspace: str = "workspace") -> list[str]:
    """The reference launch of `true`, on real folders."""
    launch = reference_launch(image, engine, folder)
    sources = {"/workspace": folder / workspace, "/fixtures": folder / "fixtures"}
    for source in sources.values():
        source.mkdir(exist_ok=True)
        source.chmod(0o777)
    mounts = tuple(
        replace(each, source=str(sources[each.target])) if each.target in sources else each
        for each in launch.mounts
    )
    launch = replace(launch, mounts=mounts, entrypoint=("true",), command=())
    return [engine.name, "run", "--rm", *arguments(launch, engine)]


def against_a_bare_container(engine: Engine, folder: Path, rounds: int) -> Iterator[Row]:
    reference = ensure_reference(engine)
    bare = run_line(engine, reference, folder)
    yield (
        "--agent none (goal: 4 times)",
        _against(bare, gate(engine.name, reference, _NO_AGENT), folder, rounds),
    )
    yield (
        "the reference image (goal: 25 times)",
        _against(bare, gate(engine.name, reference), folder, rounds),
    )


def against_the_agents_start(engine: Engine, folder: Path, rounds: int) -> Iterator[Row]:
    image = ensure_test_image(engine, "foreign-pi")
    version = [engine.name, "run", "--rm", "--network=none", image, "--version"]
    yield (
        "Pi, against its --version (goal: 5 times)",
        _against(version, gate(engine.name, image), folder, rounds),
    )


def _against(floor: list[str], ours: list[str], folder: Path, rounds: int) -> str:
    works = {"floor": command(floor, folder), "ours": command(ours, folder)}
    works["floor"]()  # Podman's first start of an image is slow.
    one, whole = medians(works, rounds).values()
    return f"{whole / one:.1f} times ({whole:.2f} s against {one:.2f} s)"


def ten_images(engine: Engine, folder: Path, rounds: int) -> Iterator[Row]:
    images = [derive(engine, f'LABEL number={number}\nCMD ["sh"]') for number in range(10)]
    works = {
        "one": command(gate(engine.name, images[0], _NO_AGENT), folder),
        "ten": command(gate(engine.name, *images, _NO_AGENT), folder),
    }
    works["ten"]()  # Podman's first start of an image is slow.
    seen = medians(works, min(rounds, 3))
    yield "10 images (goal: 10 times one)", f"{seen['ten'] / seen['one']:.1f} times"


def a_large_workspace(engine: Engine, folder: Path, rounds: int) -> Iterator[Row]:
    works = {}
    for name in ("empty", "large"):
        line = run_line(engine, ensure_base(engine), folder, name)
        line.remove("--entrypoint=true")
        works[name] = command(gate(engine.name, _NO_AGENT, "--", *line), folder)
    if not any((folder / "large").iterdir()):
        for outer in range(500):
            (folder / f"large/{outer}").mkdir()
            for inner in range(1000):
                os.close(os.open(folder / f"large/{outer}/{inner}", os.O_CREAT, 0o644))
        os.sync()
    seen = medians(works, rounds)
    yield "500,000 files (goal: 2 s more)", f"{seen['large'] - seen['empty']:+.2f} s"


def a_launcher(engine: Engine, folder: Path, rounds: int) -> Iterator[Row]:
    line = run_line(engine, ensure_base(engine), folder)
    line.remove("--entrypoint=true")
    questions = "".join(f"{engine.name} {each} >/dev/null\n" for each in _QUESTIONS)
    (folder / "launch").write_text(f"#!/bin/sh\n{questions}{shlex.join(line)}\n")
    (folder / "launch").chmod(0o755)
    works = {
        "line": command(gate(engine.name, _NO_AGENT, "--", *line), folder),
        "script": command(gate(engine.name, _NO_AGENT, "--launcher", "--", "./launch"), folder),
    }
    seen = medians(works, rounds)
    ratio, more = seen["script"] / seen["line"], seen["script"] - seen["line"]
    yield "a launcher, against its line (goal: 1 s more)", f"{more:+.2f} s ({ratio:.2f} times)"


def after_sigkill(engine: Engine, folder: Path, rounds: int) -> Iterator[Row]:
    temporary = folder / f"killed-{engine.name}"
    temporary.mkdir()
    with subprocess.Popen(
        gate(engine.name, ensure_reference(engine)),
        cwd=folder,
        env=os.environ | {"TMPDIR": str(temporary)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        assert process.stderr
        next(line for line in process.stderr if b"driving" in line)
        os.killpg(process.pid, signal.SIGKILL)
    started = time.perf_counter()
    # The scratch folder goes after the containers do.
    while any(temporary.glob("conformance-*")) and time.perf_counter() < started + 60:
        time.sleep(0.02)
    yield "all gone after SIGKILL (goal: 5 s)", f"{time.perf_counter() - started:.1f} s"
