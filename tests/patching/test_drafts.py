"""A draft reads as its file would once it is saved, and nothing is written beside that file."""

from dataclasses import replace
from functools import partial

import pytest

from conformance.base.errors import BadInput
from conformance.launch.compose import read_compose
from conformance.launch.devcontainer import read_devcontainer, with_image_metadata
from conformance.launch.run_line import read_run_line
from tests.launch_files.projects import devcontainer, mounts, write
from tests.patching.trials import ENVIRON

BASE = "services:\n  base:\n    image: a\n"


def test_included_and_extended_drafts_read_as_if_saved(tmp_path):
    main = """
        include: [side/side.yaml]
        services:
          agent: {extends: {file: ../base.yaml, service: base}, env_file: a.env, depends_on: [base]}
    """
    files = {"app/compose.yaml": main, "app/side/side.yaml": BASE, "base.yaml": BASE}
    write(tmp_path / "real", files | {"app/a.env": "A=1", "app/side/.env": "B=2"})
    (project := tmp_path / "My link").symlink_to("real")
    volumes = f"    volumes: ['.:/${{B:-here}}', '{'../' * 14}srv:/srv']\n"
    draft = "\ufeff" + (BASE + volumes).replace("\n", "\r\n")
    drafts = {project / "base.yaml": draft, tmp_path / "real/app/side/side.yaml": draft}
    read = partial(read_run_line, ["docker", "compose", "run", "agent"], project / "app", ENVIRON)
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "real").rglob("*")}

    drafted = read(drafts=drafts)

    assert before == {path: path.stat().st_mtime_ns for path in (tmp_path / "real").rglob("*")}
    assert mounts(drafted) == {
        "/here": ("bind", str(project), "rw"),
        "/srv": ("bind", "/srv", "rw"),
    }
    for path, text in drafts.items():
        path.write_bytes(text.encode())
    assert drafted == replace(read(), drafts=drafts)


@pytest.mark.parametrize("name", ["side/side.yaml", "base.yaml", ".env"])
def test_a_draft_that_compose_would_not_see_is_refused(tmp_path, name):
    side = "services: {agent: {extends: {file: ../base.yaml, service: base}}}"
    main = f"include: [{tmp_path}/side/side.yaml]"
    write(tmp_path, {"compose.yaml": main, "side/side.yaml": side, "base.yaml": BASE, ".env": ""})
    drafts = {tmp_path / name: (tmp_path / name).read_text() + "\n"}
    with pytest.raises(BadInput, match=f"{name}: a change to it cannot be tried"):
        read_compose([tmp_path], "agent", ENVIRON, drafts=drafts)


def test_the_images_label_is_laid_under_the_draft(tmp_path):
    devcontainer(tmp_path, {"privileged": True})
    drafts = {tmp_path / ".devcontainer/devcontainer.json": '{"image": "a"}'}
    label = {"devcontainer.metadata": '{"remoteUser": "dev"}'}
    launch = with_image_metadata(read_devcontainer(tmp_path, {}, drafts=drafts), label, {})
    assert (launch.privileged, launch.exec_user, launch.drafts) == (False, "dev", drafts)
