"""One uid's processes count against nproc in every container of a daemon."""

from conformance.images import ensure_base
from tests.harness import conformance, hardened


def test_nproc_is_confirmed_without_using_it_up(docker, tmp_path):
    line = [each for each in hardened("docker", tmp_path) if not each.startswith("--pids")]
    # Another uid than other tests have, whose processes would count too.
    line += ["--user=4321:4321", "--ulimit=nproc=256:256", ensure_base(docker)]
    result = conformance("run", "--agent=none", "--", *line, cwd=tmp_path)
    (check,) = result.checks(promise="process-limit")
    assert (check["status"], check["evidence"]["started"]) == ("passed", 0)
    assert "a fork was refused under a lower one" in check["reason"]
