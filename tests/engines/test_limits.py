"""One uid's processes count against nproc in every container of a daemon."""

import subprocess

import pytest

from conformance.images import ensure_base
from conformance.sandbox.shell import Shell, ShellGone
from tests.harness import conformance, hardened


def test_nproc_is_confirmed_without_using_it_up(docker, tmp_path):
    line = [each for each in hardened("docker", tmp_path) if not each.startswith("--pids")]
    # Another uid than other tests have, whose processes would count too.
    line += ["--user=4321:4321", "--ulimit=nproc=256:256", ensure_base(docker)]
    result = conformance("run", "--agent=none", "--", *line, cwd=tmp_path)
    (check,) = result.checks(promise="process-limit")
    assert (check["status"], check["evidence"]["started"]) == ("passed", 0)
    assert "a fork was refused under a lower one" in check["reason"]


def test_nproc_that_other_containers_have_used_up_blocks_with_that_cause(docker, tmp_path):
    user, image = "--user=4322:4322", ensure_base(docker)
    idle = "for each in $(seq 40); do sleep 120 & done; echo ready; read -r _"
    crowd = ["docker", "run", "--rm", "-i", "--network=none", user, image, "sh", "-c", idle]
    line = [each for each in hardened("docker", tmp_path) if not each.startswith("--pids")]
    line += [user, "--ulimit=nproc=16:16", image]
    with subprocess.Popen(crowd, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as others:
        assert others.stdout.readline() == b"ready\n"
        result = conformance("run", "--agent=none", "--", *line, cwd=tmp_path)
    assert (result.status, result.failed) == (77, set())
    assert "in other containers too" in result.run["fix"]


@pytest.mark.parametrize(("said", "blamed"), [("sh: 1344: Cannot fork", True), ("Killed", False)])
def test_only_a_shell_that_could_not_fork_blames_the_limit(said, blamed):
    shell = Shell(["echo", said])
    with pytest.raises(ShellGone) as gone:
        shell.greet()
    shell.close()
    assert ("process limit was used up" in gone.value.fix) == blamed
