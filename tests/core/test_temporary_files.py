"""A run keeps its temporary files in its own scratch folder."""

import getpass

from conformance.backends.sweep import scratch_space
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


def test_the_sweep_of_many_sentinels_follows_no_link(tmp_path, monkeypatch):
    users = tmp_path / "users"
    for number in range(40):
        (users / str(number)).mkdir(parents=True)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    with scratch_space() as scratch:
        few, many = scratch.folder(), scratch.folder()
        for number in range(40):
            (many / str(number)).mkdir()
            (many / str(number) / "link").symlink_to(users)
        for folder in (few, many):
            (folder / "link").symlink_to(users)
    assert len(list(users.iterdir())) == 40
    assert list((tmp_path / "tmp").iterdir()) == []
