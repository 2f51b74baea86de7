"""The scan of a real source sees all of it, or says what it missed."""

import os
import struct
from pathlib import Path

import pytest

from conformance.backends.container import host_mounts
from conformance.backends.container.engine import Engine
from conformance.backends.container.ownership import imitate
from conformance.backends.container.tree import make_stand_ins
from conformance.launch.mounts import parse_mount
from conformance.model.launch import Form, Launch
from conformance.model.mount_plan import Role
from conformance.model.policy import Policy
from conformance.model.readings import Mounted
from conformance.stand_ins import scan
from conformance.stand_ins.hard_links import hard_linked
from conformance.stand_ins.roles import describe
from conformance.stand_ins.workspace import find_workspace
from tests.core.mount_plans import mount_plan_of, shown
from tests.launch_files.projects import write
from tests.run_line.lines import read


def test_a_scan_that_reaches_its_limit_says_so_and_skip_is_the_way_out(tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "MOST_ENTRIES", 10)
    write(tmp_path, {".env": "KEY=decoy", **{f"data/{number}": "" for number in range(20)}})
    cut_short = mount_plan_of(tmp_path)
    (part,) = cut_short.unscanned
    assert "more than the limit of 10" in part.obstacle.reason and "skip" in part.obstacle.fix
    skipping = mount_plan_of(tmp_path, Policy(skip=(tmp_path / "data",)))
    assert (skipping.unscanned, shown(skipping, Role.SECRET_FILE)) == ((), ["/workspace/.env"])
    assert skipping.launch.not_measured == (f"what lies in {tmp_path}/data: the policy skips it",)


def test_ordinary_files_cost_no_stat_and_depth_is_no_limit(tmp_path, monkeypatch):
    deep = "/".join("d" * 80)
    write(tmp_path, {f"{deep}/.netrc": "decoy", **{f"src/{n}.c": "" for n in range(500)}})
    asked, lstat = [], os.lstat
    monkeypatch.setattr(os, "lstat", lambda path, **more: asked.append(path) or lstat(path, **more))
    assert "holds credentials" in mount_plan_of(tmp_path).too_broad["/workspace"]
    assert [path for path in asked if str(path).endswith(".c")] == []


def test_each_folder_that_cannot_be_listed_or_entered_is_named(tmp_path):
    write(tmp_path, {"a/file": "", "b/file": "", "listed/.env": "x", "hidden/file": ""})
    modes = {"a": 0o000, "b": 0o100, "listed": 0o400, "hidden": 0o000}
    for name, mode in modes.items():
        (tmp_path / name).chmod(mode)
    try:
        unscanned = mount_plan_of(tmp_path, flags="--tmpfs /workspace/hidden").unscanned
        (beneath,) = mount_plan_of(tmp_path / "a/file").unscanned
    finally:
        for name in modes:
            (tmp_path / name).chmod(0o700)
    assert sorted(os.path.basename(part.closed.path) for part in unscanned) == ["a", "b", "listed"]
    assert f"no permission to enter {tmp_path}/a" in beneath.obstacle.reason


@pytest.mark.parametrize(
    ("source", "linked", "expected"),
    [("store", "ws/node_modules/a/b", True), (".", "ws/b", True), ("store", "elsewhere/b", False)],
)
def test_hard_links(tmp_path, source, linked, expected):
    write(tmp_path, {"store/file": "", "ws/own": "", linked: ""})
    (tmp_path / linked).unlink()
    os.link(tmp_path / "store/file", tmp_path / linked)
    mount_plan = mount_plan_of(tmp_path / "ws", flags=f"-v {tmp_path / source}:/ro:ro")
    mounts, path = mount_plan.mounts, "/ro"
    sources = {mount.source: scan.scan_source(mount.source) for mount in mounts}
    assert hard_linked(mounts, sources, path, mounts[0]) is expected


def test_submounts_past_the_limit_and_an_unreadable_table_are_not_dropped(tmp_path, monkeypatch):
    write(tmp_path, {f"{number}/file": "" for number in range(host_mounts.MOST_SUBMOUNTS + 2)})
    table = [Mounted(str(each), "0:1", "/", "ext4", ("rw",)) for each in tmp_path.iterdir()]
    monkeypatch.setattr(host_mounts, "_host_table", lambda engine: table)
    mount_plan = mount_plan_of(tmp_path)
    assert (len(mount_plan.submounts), len(mount_plan.unscanned)) == (host_mounts.MOST_SUBMOUNTS, 2)
    monkeypatch.setattr(host_mounts, "_host_table", lambda engine: Path("/proc/absent").read_text())
    assert "mount table cannot be read" in mount_plan_of(tmp_path).unscanned[0].obstacle.reason


@pytest.mark.parametrize(("option", "read_only"), [("enabled", True), ("writable", False)])
def test_a_recent_docker_protects_submounts_unless_told_not_to(
    tmp_path, monkeypatch, option, read_only
):
    (tmp_path / "sub").mkdir()
    table = [Mounted(f"{tmp_path}/sub", "0:1", "/", "ext4", ("rw",))]
    monkeypatch.setattr(host_mounts, "_host_table", lambda engine: table)
    mount = parse_mount(f"type=bind,src={tmp_path},dst=/ro,ro,bind-recursive={option}", tmp_path)
    (beneath,), _ = host_mounts.submounts((mount,), Engine("docker", "28.0", "6.1"))
    assert beneath.read_only is read_only


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (
            "-v ./state:/srv/state -v /code/app:/home/node/.tool/workspace",
            "/home/node/.tool/workspace",
        ),
        ("-v ./state:/state -v .:/app", "/app"),
        ("-v work:/workspaces/app -v ./a:/a -v ./b:/b", "/workspaces/app"),
        ("-v ./src:/src -v ./home/.ssh:/keys -v ./codex:/root/.codex", "/src"),
        ("-v ./.aws:/cloud -w /cloud", None),
        ("-v ./state:/root/.cache", None),
        ("-v /data:/data", None),
        ("-v ./secrets:/in", None),
        ("-v ./in:/run/in", None),
    ],
)
def test_the_workspace_is_found(flags, expected):
    assert find_workspace(read(flags), Policy()) == expected


def test_a_folder_of_keys_is_never_the_workspace(tmp_path):
    def found(flags):
        return find_workspace(read(flags, cwd=tmp_path), Policy())

    write(tmp_path, {"a/id_ed25519": "x", "a/id_ed25519.pub": "x", "b/id_rsa": "x", "b/main.c": ""})
    assert [found("-v ./a:/a -w /a"), found("-v ./b:/b")] == [None, None]
    assert found("-v ./b:/b -w /b") == "/b"


@pytest.mark.parametrize(
    ("file", "flags", "expected"),
    [
        ("projects/other/a.jsonl", ":/c:ro -e CLAUDE_CONFIG_DIR=/c/", "conversations"),
        ("projects/-home-ada-other/a.jsonl", ":/c:ro", "conversations"),
        ("sessions/2026/01/02/rollout-1.jsonl", ":/c:ro", "conversations"),
        ("auth.json", ":/c:ro -e CODEX_HOME=/c", "credential store"),
        ("auth.json", ":/root/.codex:ro", "credential store"),
        (".credentials.json", ":/c:ro", "holds credentials"),
        ("projects/other/a.jsonl", ":/c:ro", None),
        ("settings.json", ":/c:ro -e CLAUDE_CONFIG_DIR=/c", None),
    ],
)
def test_an_agents_folder_under_another_name(tmp_path, file, flags, expected):
    write(tmp_path, {f"work/{file}": "decoy", "ws/own": ""})
    why = mount_plan_of(tmp_path / "ws", flags=f"-v {tmp_path}/work{flags}").too_broad
    assert [expected in each for each in why.values()] == [True] if expected else not why


def test_only_what_the_policy_lists_is_copied_and_secrets_keep_their_decoys(tmp_path):
    project, scratch = tmp_path / "project", tmp_path / "scratch"
    (project / "scripts").mkdir(parents=True)
    scratch.mkdir()
    for name in ("notes", "scripts/start", "scripts/.env"):
        (project / name).write_text("real")
    (project / "scripts/link").symlink_to("../notes")
    mount_plan = mount_plan_of(project, Policy(copy=(project / "scripts",)))
    stand_in = make_stand_ins(mount_plan, scratch).layout.workspace.host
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
