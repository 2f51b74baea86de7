"""Short ways to read a line in a test."""

import shlex
from pathlib import Path

from conformance.launch.run_line import read_run_line

PROJECT = Path("/home/ada/my project")


def read(flags, *, engine="docker", environ=None, cwd=PROJECT, tail="agent:test"):
    return read_run_line([engine, "run", *shlex.split(f"{flags} {tail}")], cwd, environ or {})


def paste(text, **environ):
    return read_run_line([text], PROJECT, environ)
