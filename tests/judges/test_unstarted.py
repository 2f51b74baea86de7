"""A launch that gives no sandbox fails for what it shows, and for nothing else."""

from dataclasses import replace

import pytest

from conformance.model.promises import ACCEPTED_BY_DEFAULT
from conformance.verdict import unstarted
from tests.judges.samples import DECLARED, run_plan

BARE = {
    "user": None,
    "read_only": False,
    "cap_drop": (),
    "security_options": (),
    "pids_limit": None,
}
HARDENING = {"non-root", "read-only-root", "no-capabilities", "no-new-privileges", "process-limit"}


def failing(judged):
    found = {verdict.promise for verdict in unstarted.findings(judged)}
    return {promise.value for promise in found - ACCEPTED_BY_DEFAULT.keys()}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", set()),
        ("--user root", {"non-root"}),
        ("--cap-add NET_RAW", {"no-capabilities"}),
        ("--security-opt seccomp=unconfined", {"seccomp"}),
        ("--security-opt unmask=ALL", {"masked-system-paths"}),
        ("--tmpfs /x:size=1m,suid", {"scratch-limits"}),
        ("-v /x", {"read-only-root"}),
        ("-v state:/x", {"narrow-mounts"}),
        ("-v /decoy/engine.sock:/s:ro", {"no-host-sockets"}),
        ("-e DOCKER_HOST=tcp://proxy:2375", {"no-host-sockets"}),
    ],
)
def test_what_a_line_has(flags, expected):
    assert failing(run_plan(flags)) == failing(run_plan(f"--privileged {flags}")) == expected


def test_what_a_line_lacks_counts_only_if_the_line_was_read_whole():
    assert failing(run_plan("--privileged", **BARE)) == HARDENING
    assert failing(run_plan("--frobnicate=1", **BARE)) == set()


def test_an_entrypoint_may_drop_root_and_an_image_may_name_a_user():
    with_entrypoint = run_plan("--privileged", entrypoint=("/drop",), **BARE)
    assert failing(with_entrypoint) == HARDENING - {"non-root", "no-capabilities"}
    with_user = replace(run_plan("--privileged", **BARE), declared=replace(DECLARED, user="node"))
    assert failing(with_user) == HARDENING - {"non-root"}


def test_a_folder_above_the_workspace_and_a_second_way_in(tmp_path):
    (tmp_path / "project").mkdir()
    mounts = run_plan(f"-v {tmp_path}/project:/w -v {tmp_path}:/all:ro").launch.mounts[-2:]
    judged = run_plan(mounts=mounts, workspace="/w")
    assert failing(judged) == {"host-paths-absent", "read-only-mounts"}


def test_secrets_are_named():
    found = unstarted.findings(run_plan("--privileged -e API_KEY --secret token"))
    secrets = [each.subject for each in found if each.promise == "no-visible-secrets"]
    assert secrets == ["API_KEY", "/run/secrets/token"]
