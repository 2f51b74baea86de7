"""A wrapper that calls an engine has an image and ports, and nothing that it asks for starts."""

import shlex

import pytest

from tests.wrappers.machine import tight

ENGINE = '#!/bin/sh\necho "$DOCKER_HOST" >&2; [ -n "$DOCKER_HOST" ] || touch /out/started; exit 1\n'


@pytest.mark.parametrize(
    "script",
    [
        'exec docker run --privileged image "$@"',
        'exec /out/bin/docker run --privileged image "$@"',
        f'docker info >/dev/null 2>&1 || exec {shlex.join(tight())} "$@"',
        None,
    ],
    ids=["by-name", "by-path", "as-a-first-choice", "on-the-line"],
)
def test_it_is_blocked_and_the_engine_starts_nothing(machine, script):
    machine.write("/out/bin/docker", ENGINE, 0o755)
    wrapper = (
        [machine.script("jail", script)] if script else ["env", "-i", "/out/bin/docker", "run"]
    )
    result = machine.execute("env", "PATH=/out/bin:/usr/bin", *machine.words(*wrapper))
    assert (result.status, result.checks()) == (77, [])
    assert "an image and ports" in result.run["reason"]
    assert "conformance run -- docker run" in result.run["fix"]
    assert not (machine.folder / "out/started").exists()
