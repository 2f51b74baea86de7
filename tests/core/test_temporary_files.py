"""A run keeps its temporary files in its own scratch folder."""

import getpass

from conformance.images import ensure_base
from tests.harness import conformance


def test_a_two_engine_run_leaves_the_users_pytest_folders_alone(docker, podman, tmp_path):
    temporary = tmp_path / "temporary"
    for number in range(5):
        kept = temporary / f"pytest-of-{getpass.getuser()}/pytest-{number}"
        kept.mkdir(parents=True)
        (kept / "result").write_text("mine")
    before = set(temporary.rglob("*"))
    (image,) = {ensure_base(docker), ensure_base(podman)}
    options = ["--engine=docker", "--engine=podman", "--agent=none"]
    result = conformance("run", image, *options, cwd=tmp_path, env={"TMPDIR": str(temporary)})
    assert result.status == 0
    assert set(temporary.rglob("*")) == before
