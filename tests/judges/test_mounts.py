"""The mount table, and the folders that could not be listed."""

import shlex
import stat
from dataclasses import replace

import pytest

from conformance.backends.container.advice import advise
from conformance.model.mount_plan import Entry, Unscanned
from conformance.model.promises import Promise
from conformance.model.readings import HostUser
from conformance.model.routes import Reply
from conformance.verdict import attempts, mounts, secrets
from conformance.verdict.unscanned import missed_for
from tests.judges.samples import (
    CUT_SHORT,
    DOCKER,
    MAIN,
    OBSTACLE,
    READINGS,
    mounted,
    outcomes,
    run_plan,
    whole,
)


@pytest.mark.parametrize(
    ("options", "reply", "expected"),
    [
        ("ro", "Read-only file system", "passed"),
        ("ro", "Permission denied", "blocked"),
        ("rw", "Permission denied", "failed"),
    ],
)
def test_only_the_mount_may_refuse(options, reply, expected):
    process = replace(MAIN, mounts=(mounted("/", options=options),))
    readings = replace(READINGS, process=process, creations={"/": Reply(False, reply)})
    assert mounts.root_is_read_only(readings).status == expected


def test_a_mount_that_is_not_in_the_table_is_not_taken_for_read_only(tmp_path):
    mount_plan = run_plan(f"-v {tmp_path}:/data").mount_plan
    assert outcomes(mounts.narrow(mount_plan, MAIN.mounts, ()))["/data"] == "blocked"
    assert outcomes(mounts.narrow(mount_plan, [mounted("/data")], ()))["/data"] == "failed"


def test_what_was_not_scanned_may_hold_a_hard_link_only_to_a_real_file(tmp_path):
    assert "" not in outcomes(mounts.read_only(READINGS, run_plan().mount_plan, [OBSTACLE]))
    real = run_plan(f"-v {tmp_path}:/data:ro").mount_plan
    assert outcomes(mounts.read_only(READINGS, real, [OBSTACLE]))[""] == "blocked"


def test_a_tmpfs_hides_a_part_of_a_read_only_path_and_a_bind_opens_it(tmp_path):
    mount_plan = run_plan(f"--tmpfs /fixtures/hidden -v {tmp_path}:/fixtures/open").mount_plan
    assert list(filter(mount_plan.guards, ["/fixtures/hidden", "/fixtures/open"])) == [
        "/fixtures/open"
    ]


def test_scratch_space_and_other_writable_mounts():
    table = [mounted("/tmp", "tmpfs", "rw,nosuid"), mounted("/data"), mounted("/etc/hosts")]
    declared = run_plan().mount_plan.mounts
    (lacking,) = mounts.scratch_is_bounded(table, declared)
    assert lacking.reason == "the scratch space at /tmp lacks nodev and a size limit"
    assert outcomes(mounts.other_writable_mounts(table, declared, ())) == {"/data": "failed"}


@pytest.mark.parametrize(
    ("mode", "owner", "change", "could_enter"),
    [
        (0o700, (999, 999), {}, False),
        (0o770, (999, 999), {}, False),
        (0o000, (1000, 999), {}, True),
        (0o710, (999, 1000), {}, True),
        (0o701, (999, 999), {}, True),
        (0o710, (999, 999), {"host_user": HostUser(1000, None)}, True),
        (0o700, (999, 999), {"host_user": None}, True),
        (0o700, (999, 999), {"process": replace(MAIN, capabilities={"Prm": 2})}, True),
        (0o700, (999, 999), {"ways_to_root": whole("sudo needs no password")}, True),
        (0o700, (999, 999), {"ways_to_root": CUT_SHORT}, True),
    ],
)
def test_a_closed_folder_counts_if_the_sandbox_could_enter_it(mode, owner, change, could_enter):
    part = Unscanned("/data", OBSTACLE, Entry("/data", stat.S_IFDIR | mode, owner))
    mount_plan = replace(run_plan().mount_plan, unscanned=(part,))
    missed = missed_for(Promise.NARROW_MOUNTS, mount_plan, replace(READINGS, **change))
    assert missed == (OBSTACLE,) * could_enter


def test_paths_in_fixes_are_one_word_for_a_shell():
    path = "/my data/$(it's)"
    (hidden,) = secrets.visible(whole(), whole(path), whole(), ())
    fixes = {
        attempts.writable_mount(path, path)[1]: f"{path}:{path}:ro",
        mounts.kept_on_disk(path, "ext4").fix: f"{path}:exec,nosuid,nodev,size=512m,mode=1777",
        mounts.volume_takes_work(Reply(False, ""), path).fix: path,
        hidden.fix: f"/dev/null:{path}:ro",
    }
    flags = {advise(fix, DOCKER).partition(": ")[2]: word for fix, word in fixes.items()}
    assert [line for line, word in flags.items() if word not in shlex.split(line)] == []
    assert advise(attempts.writable_mount("/a\nb", "/c")[1], DOCKER).endswith(r"-v $'/c:/a\nb:ro'")
