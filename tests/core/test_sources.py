"""The look at a real source is bounded, and says where it stopped."""

import os
import struct

from conformance.launch.model import Form, Launch
from conformance.launch.run_line import read_run_line
from conformance.policy.model import Policy
from conformance.sandbox import sources
from conformance.sandbox.blueprint import draw
from conformance.sandbox.engine import Engine
from conformance.sandbox.ownership import imitate
from conformance.sandbox.sources import describe
from conformance.sandbox.stand_ins import make_stand_ins


def blueprint_of(project, policy=None):
    launch = read_run_line(["docker", "run", "-v", f"{project}:/workspace", "image"], project, {})
    return draw(launch, policy or Policy(), Engine("docker"))


def test_a_large_workspace_is_looked_at_only_so_far(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MOST_ENTRIES", 10)
    (tmp_path / "data").mkdir()
    (tmp_path / ".env").write_text("KEY=decoy")
    for number in range(20):
        (tmp_path / f"data/{number}").touch()
    blueprint = blueprint_of(tmp_path)
    assert blueprint.notes == (
        f"the look at {tmp_path} stopped after 10 entries, in {tmp_path}/data",
    )
    assert f"{tmp_path}/.env" in [entry.path for entry in blueprint.entries]


def test_only_what_the_policy_lists_is_copied_and_secrets_keep_their_decoys(tmp_path):
    project, scratch = tmp_path / "project", tmp_path / "scratch"
    (project / "scripts").mkdir(parents=True)
    scratch.mkdir()
    for name in ("notes", "scripts/start", "scripts/.env"):
        (project / name).write_text("real")
    (project / "scripts/link").symlink_to("../notes")
    blueprint = blueprint_of(project, Policy(copy=(project / "scripts",)))
    stand_in = make_stand_ins(blueprint, scratch).layout.workspace.host
    assert (stand_in / "scripts/start").read_text() == "real"
    assert (stand_in / "scripts/.env").read_text().startswith("# decoy")
    assert (stand_in / "scripts/link").is_symlink()
    assert not (stand_in / "notes").exists()


def test_a_stand_in_has_the_real_access_list(tmp_path):
    real, stand_in, acl = tmp_path / "real", tmp_path / "stand-in", "system.posix_acl_access"
    real.mkdir()
    stand_in.mkdir()
    # Tag, permissions and id of: the owner, uid 4321, the group, the mask, and others.
    entries = [(1, 7, -1), (2, 7, 4321), (4, 5, -1), (16, 7, -1), (32, 5, -1)]
    os.setxattr(real, acl, b"\2\0\0\0" + b"".join(struct.pack("<HHi", *e) for e in entries))
    imitate(stand_in, describe(str(real)), Launch("", Form.RUN_LINE, tmp_path))
    assert os.getxattr(stand_in, acl) == os.getxattr(real, acl)
