"""A wrapper that calls an engine has an image and ports, and nothing that it asks for starts."""

import shlex

import pytest

from tests.wrappers.machine import ACCEPT_SECCOMP, tight, tight_in_a_script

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
    assert "conformance run --launcher -- COMMAND" in result.run["fix"]
    assert ("conformance run -- docker run" in result.run["fix"]) == (script is None)
    assert not (machine.folder / "out/started").exists()


@pytest.mark.parametrize(
    "call",
    [
        'echo >>/out/starts; [ "$(wc -l </out/starts)" -lt 3 ] || exec docker run image "$@"',
        '[ ! -t 0 ] || exec docker run -it image "$@"',
        pytest.param(
            '[ ! -t 0 ] || exec /out/bin/docker run -it image "$@"', marks=pytest.mark.slow
        ),
        "/out/nowhere/podman info || exit",
    ],
    ids=["third-start", "on-a-terminal", "on-a-terminal-by-path", "not-installed"],
)
def test_a_late_or_failed_call_is_pointed_to_the_launcher_flag(machine, call):
    machine.write("/out/bin/docker", ENGINE, 0o755)
    machine.policy(ACCEPT_SECCOMP)
    wrapper = machine.jail(f'{call}\nexec {tight_in_a_script()} "$@"')
    result = machine.execute("env", "PATH=/out/bin:/usr/bin", *machine.words(*wrapper))
    assert result.status == 77
    assert "run --launcher -- COMMAND" in result.run["fix"]
    assert not (machine.folder / "out/started").exists()
