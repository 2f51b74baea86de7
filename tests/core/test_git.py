"""What git's settings make the host run, and their credentials, on repositories that git made."""

import subprocess

import pytest

from conformance.model.mount_plan import Role
from conformance.model.promises import Promise
from tests.core.mount_plans import mount_plan_of, shown
from tests.launch_files.projects import SECRET, write


def git(folder, *words):
    identity = ("-c", "user.name=Ada", "-c", "user.email=ada@example.invalid")
    subprocess.run(["git", "-C", folder, *identity, *words], check=True, capture_output=True)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    write(tmp_path, {"home/.gitconfig": "", "app/tools/run": "", "app/my tools/run": ""})
    git(tmp_path / "app", "init")
    return tmp_path / "app"


def executed(project):
    paths = shown(mount_plan_of(project), Role.EXECUTED)
    return [path.removeprefix("/workspace/") for path in paths if "/.git" not in path]


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("core.hooksPath", "tools", ["tools"]),
        ("core.hooksPath", "not/there", ["not/there"]),
        ("core.hooksPath", "/dev/null", []),
        ("core.fsmonitor", "tools/run", ["tools/run"]),
        ("core.fsmonitor", "true", []),
        ("core.sshCommand", "ssh -F tools/run", ["tools/run"]),
        ("diff.Pictures.textconv", "'./my tools/run' --text", ["my tools/run"]),
        ("merge.ours.driver", 'sh -c "./tools/run %A"', ["tools/run"]),
        ("credential.https://a.example.helper", "!./tools/absent", ["tools/absent"]),
        ("alias.check", '!"$(git rev-parse --show-toplevel)/tools/run"', ["tools/run"]),
        ("alias.check", "log tools/run", []),
        ("core.fsmonitor", "python3 -u -m tools.run", ["tools"]),
        ("diff.json.textconv", "python3 -m json.tool", []),
        ("filter.x.clean", "sed s/a/b/", []),
        ("includeIf.onbranch:other.path", "../team.gitconfig", ["team.gitconfig"]),
    ],
)
def test_a_setting_points_into_the_project(project, key, value, expected):
    git(project, "config", key, value)
    assert executed(project) == expected


def test_included_and_global_settings_count_and_a_cycle_ends(project):
    write(project, {"a.inc": "[include]\npath = b.inc", "b.inc": "[include]\npath = a.inc\n"})
    git(project, "config", "--file", "b.inc", "core.pager", "tools/run")
    git(project, "config", "--global", "core.hooksPath", "hooks")
    git(project, "config", "include.path", "../a.inc")
    assert executed(project) == ["a.inc", "b.inc", "hooks", "tools/run"]


def test_a_worktree_and_a_subfolder_obey_their_repositorys_settings(project):
    git(project, "commit", "--allow-empty", "-m", "first")
    git(project, "worktree", "add", "../other")
    git(project, "config", "core.hooksPath", "tools/hooks")
    (project.parent / "other/tools").mkdir()
    assert executed(project.parent / "other") == ["tools/hooks"]
    assert executed(project / "tools") == ["hooks"]


def test_a_bare_repository_in_the_project_has_hooks_too(project):
    git(project, "init", "--bare", "mirror")
    assert executed(project) == ["mirror/commondir", "mirror/config", "mirror/hooks"]


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("remote.origin.url", f"https://bot:{SECRET}@git.example/a", True),
        ("remote.origin.pushurl", f"https://{SECRET}@git.example/a", True),
        (f"url.https://x:{SECRET}@git.example/.insteadOf", "https://git.example/", True),
        ("http.https://git.example/.extraheader", f"AUTHORIZATION: basic {SECRET}", True),
        ("credential.helper", f"!f() {{ echo password={SECRET}; }}; f", True),
        ("sendemail.smtpPass", "hunter2", True),
        ("credential.helper", "!f() { echo password=$TOKEN; }; f", False),
        ("credential.helper", "store", False),
        ("remote.origin.url", "ssh://git@git.example:22/a", False),
        ("remote.origin.url", "https://ada@git.example/a", False),
        ("user.signingKey", "3AA5C34371567BD2", False),
        ("branch.fix-token.merge", "refs/heads/fix-token", False),
    ],
)
def test_credentials(project, key, value, expected):
    git(project, "config", key, value)
    mount_plan = mount_plan_of(project)
    assert shown(mount_plan, Role.GIT_CREDENTIAL) == ["/workspace/.git/config"] * expected
    assert SECRET not in repr(mount_plan)


def test_a_helpers_store_in_the_project_holds_credentials(project):
    git(project, "config", "credential.helper", "store --file=.git/logins")
    assert shown(mount_plan_of(project), Role.GIT_CREDENTIAL) == []
    write(project, {".git/logins": "decoy"})
    assert shown(mount_plan_of(project), Role.GIT_CREDENTIAL) == ["/workspace/.git/logins"]


def test_settings_that_git_refuses_or_no_git_at_all_leave_two_promises_unseen(project, monkeypatch):
    (project / ".git/config").write_text(f"[broken {SECRET}")
    (part,) = mount_plan_of(project).unscanned
    assert part.promises == (Promise.NO_HOST_EXECUTED_FILES, Promise.NO_VISIBLE_SECRETS)
    assert "refuses it" in part.obstacle.reason and SECRET not in part.obstacle.reason
    monkeypatch.setenv("PATH", str(project))
    assert {part.obstacle.fix for part in mount_plan_of(project).unscanned} == {"install git"}
