"""A container that is entered directly, for what the whole command would make slow to reach."""

import secrets
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from conformance.sandbox.interface import Stream
from conformance.sandbox.shell import Shell


class BareSandbox:
    def __init__(self, engine, image, flags):
        self.engine, self.name = engine, f"agent-test-{secrets.token_hex(6)}"
        run = [engine.name, "run", "-i", "--rm", "--name", self.name, "--network=none", *flags]
        self.shell = Shell([*run, "--entrypoint=sh", image])

    @contextmanager
    def stream(self, command):
        line = [self.engine.name, "exec", "-i", self.name, *command]
        pipe = subprocess.PIPE
        with subprocess.Popen(line, stdin=pipe, stdout=pipe, bufsize=0) as process:
            try:
                yield Stream(process.stdin, process.stdout)
            finally:
                process.stdin.close()
                process.kill()

    def close(self):
        try:
            self.engine.remove_containers(self.name, timeout=120)
        finally:
            self.shell.close()


@pytest.fixture
def enter(docker):
    with ExitStack() as stack:

        def start(image, *flags):
            sandbox = BareSandbox(docker, image, flags)
            stack.callback(sandbox.close)
            sandbox.shell.greet(timeout=120)
            return sandbox

        yield start
