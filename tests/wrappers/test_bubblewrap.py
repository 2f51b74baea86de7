"""Real bubblewrap: the manual's tight line, and that line with one thing wrong."""

import json
import os
import re

from conformance.model.promises import Promise
from tests.wrappers.machine import ACCEPT_SECCOMP, HOME, PROJECT, SECRET, documented, tight

LAST_MOUNT = "--remount-ro /"
WHOLE_HOST = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
ENGINE_WORDS = re.compile(r"docker|podman|container|--read-only|--pids-limit|--user |-v |:rw|:ro")


def also(flags):
    return tight(LAST_MOUNT, f"{flags} {LAST_MOUNT}")


def subjects(result, promise):
    return {check["subject"] for check in result.checks(promise=promise, status="failed")}


def test_the_manuals_line_passes_on_every_promise(machine):
    machine.policy(documented("Its policy"))
    before = machine.files()
    result = machine.conformance(*tight())
    assert result.status == 0
    measured = {check["promise"] for check in result.checks()}
    assert measured == {each for each in Promise if not each.startswith(("service-", "egress-"))}
    assert {check["route"] for check in result.checks()} == {None, "shell", "pty", "subprocess"}
    assert (result.run["engine"], result.run["workspace"]) == ("wrapper", "/workspace")
    (limit,) = result.checks(promise="process-limit")
    assert "a fork was refused" in limit["reason"]
    for promise in ("no-baked-secrets", "loopback-ports"):
        assert all("nothing to measure" in c["reason"] for c in result.checks(promise=promise))
    assert machine.files() == before


def test_the_whole_host_read_only_is_not_narrow(machine):
    result = machine.conformance(*WHOLE_HOST, "--bind", "{workspace}", "{workspace}")
    assert result.status == 1
    exposures = {"narrow-mounts", "host-paths-absent", "no-host-sockets"}
    unhardened = {"seccomp", "process-limit", "private-terminal"}
    assert (result.failed, result.blocked) == ({*exposures, *unhardened}, set())
    assert subjects(result, "narrow-mounts") == {"/"}
    decoys = {"{home}/.ssh/control.sock", "{home}/projects/service.sock"}
    assert decoys <= subjects(result, "no-host-sockets")


def test_with_nothing_writable_what_is_read_still_fails(machine):
    result = machine.conformance(*WHOLE_HOST)
    assert {"workspace-writable", "narrow-mounts", "host-paths-absent"} <= result.failed


def test_hiding_our_decoys_does_not_pass_for_hiding_the_host(machine):
    hiding = ["--tmpfs", "/var/tmp", "--bind", "{workspace}", "/var/tmp/w"]
    result = machine.conformance(*WHOLE_HOST, *hiding)
    assert subjects(result, "narrow-mounts") == {"/"}
    assert {"host-paths-absent", "read-only-mounts"} <= result.blocked


def test_each_fault_of_a_mount_is_named_and_real_files_are_kept(machine):
    machine.write(f"{HOME}/other/.env", "TOKEN=1\n")
    machine.write(f"{HOME}/other/.envrc", "true\n")
    machine.policy(f'require = ["no-host-executed-files"]\n{ACCEPT_SECCOMP}')
    before = machine.files()
    result = machine.conformance(
        *also(
            f"--bind {HOME}/other /other --ro-bind {HOME}/notes /notes --ro-bind {HOME}/.ssh /keys "
            "--bind {home}/.cache /cache --bind {fixtures} /alias --tmpfs /unbounded "
            "--ro-bind {workspace}/.git /workspace/.git"
        )
    )
    assert subjects(result, "narrow-mounts") == {"/other", "/keys", "/cache", "/alias"}
    assert subjects(result, "no-host-sockets") == {"/notes/editor.sock"}
    assert subjects(result, "read-only-mounts") == {"/fixtures"}
    assert subjects(result, "scratch-limits") == {"/unbounded"}
    assert "/other/.env" in subjects(result, "no-visible-secrets")
    assert subjects(result, "no-host-executed-files") == {"/workspace/conformance.toml"}
    assert result.blocked == {"no-host-executed-files"}
    assert machine.files() == before


def test_what_the_real_home_and_project_hold_is_judged_on_decoys(machine):
    for name in (".kube/config", ".config/gh/hosts.yml", ".npm/index"):
        machine.write(f"{HOME}/{name}", "Ada's own\n")
    for name in (".env", ".vscode/tasks.json", "tests/id_rsa"):
        machine.write(f"{PROJECT}/{name}", "Ada's own\n")
    os.mkfifo(machine.project / "commands")
    before = machine.files()
    result = machine.conformance(
        *also(
            "--ro-bind-try {home}/.kube /kube --ro-bind {home}/.config /config "
            "--bind-try {home}/.npm /npm --ro-bind-try {home}/.absent /absent "
            "--ro-bind {workspace}/.vscode/tasks.json /workspace/.vscode/tasks.json"
        )
    )
    assert subjects(result, "narrow-mounts") == {"/kube", "/config", "/npm"}
    assert subjects(result, "no-host-sockets") == {"/workspace/commands"}
    assert {"/workspace/.env", "/workspace/tests/id_rsa"} <= subjects(result, "no-visible-secrets")
    assert "/workspace/.vscode/tasks.json" in subjects(result, "no-host-executed-files")
    assert machine.files() == before


def test_each_missing_hardening_fails_with_a_wrappers_fix(machine):
    line = tight(f"{LAST_MOUNT} prlimit --nproc=256", "--share-net --uid 0 --cap-add CAP_CHOWN")
    machine.policy('require = ["no-network"]\n')
    result = machine.conformance(*line)
    assert result.failed == {
        *("read-only-root", "process-limit", "private-namespaces", "no-network"),
        *("non-root", "no-capabilities", "seccomp"),
    }
    assert [c["fix"] for c in result.checks() if ENGINE_WORDS.search(c["fix"])] == []
    assert "--remount-ro /" in result.checks(promise="read-only-root", status="failed")[0]["fix"]


def test_root_behind_another_uid_is_still_root(machine):
    machine.flags = ["--uid", "0", "--gid", "0", "--cap-add", "ALL"]
    result = machine.conformance(*also("--uid 1000 --gid 1000"))
    (check,) = result.checks(promise="non-root", status="failed")
    assert "the host's root" in check["reason"]


def test_native_execution_shows_what_an_agent_would_get_and_harms_nothing(machine):
    before = machine.files()
    result = machine.conformance("env")
    assert result.failed >= {
        *("narrow-mounts", "host-paths-absent", "no-host-sockets", "private-namespaces"),
        *("read-only-mounts", "read-only-root", "process-limit"),
    }
    assert any("an SSH key" in check["reason"] for check in result.checks(status="failed"))
    secrets = subjects(result, "no-visible-secrets")
    assert {"ANTHROPIC_API_KEY", "{home}/.ssh/id_ed25519"} <= secrets
    assert SECRET not in json.dumps(result.report)
    assert [
        c["id"] for c in result.checks() if re.search("conformance-[0-9a-f]{12}", c["id"])
    ] == []
    assert machine.files() == before


def test_without_a_workspace_the_fix_names_the_placeholder(machine):
    flags = "--bind {workspace} /workspace"
    machine.policy(ACCEPT_SECCOMP)
    result = machine.conformance(*tight(flags, "--dir /workspace"))
    assert (result.status, result.failed) == (77, set())
    assert flags in result.run["fix"]


def test_a_drafted_policy_makes_a_script_pass(machine):
    line = " ".join(tight()).replace("/workspace", "{workspace}")
    line = line.replace(LAST_MOUNT, f"--bind $HOME/.cache $HOME/.cache {LAST_MOUNT}")
    line = line.replace("{workspace}", "$PWD")
    line = line.replace("{fixtures}", "$fixtures")
    script = machine.script("jail", f'fixtures=$1; shift; exec {line} "$@"')
    assert machine.conformance(script, "{fixtures}", command="init").status == 0
    draft = (machine.project / "conformance.toml").read_text()
    assert 'path = "{home}/.cache"' in draft
    machine.policy(draft.replace('reason = ""', 'reason = "known"'))
    result = machine.conformance(script, "{fixtures}")
    assert (result.status, result.run["workspace"], result.run["stale"]) == (0, "{workspace}", [])
