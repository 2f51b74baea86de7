"""Advice is spelled for the user's own file, reads back as the flag would, and does no harm."""

import json
import re
from dataclasses import replace

import pytest

from conformance.backends.container.advice import advise
from conformance.backends.container.dialects import dialect_of
from conformance.backends.container.mending.settings import PROCESS_LIMIT
from conformance.base.remedy import Change, Remedy
from conformance.launch.flag_effects import with_flags
from conformance.model.engine import EngineFacts
from conformance.model.launch import Flag, Form, Launch
from conformance.verdict import exposure, mounts
from tests.core.mount_plans import mount_plan_of
from tests.judges.samples import mounted, run_plan
from tests.launch_files.projects import devcontainer, service, write
from tests.launch_files.test_quadlet import unit

DOCKER = EngineFacts("docker")
PODMAN = EngineFacts("podman", rootless=True, limits_pids=False)
FILES = {
    "compose": (Form.COMPOSE, "agent"),
    "devcontainer": (Form.DEVCONTAINER, ""),
    "devcontainer-compose": (Form.DEVCONTAINER, "agent"),
    "quadlet": (Form.QUADLET, "agent"),
}
#: What only its own form's advice may hold.
OWN_WORDS = {
    "runArgs": {"devcontainer"},
    "remoteUser|capAdd|securityOpt": {"devcontainer", "devcontainer-compose"},
    r"`(?!read_only`)[a-z_]+: ": {"compose", "devcontainer-compose"},
    r"`[A-Z]\w+=": {"quadlet"},
}
#: The flags of other programs, and those that a file holds as they are.
NO_RUN_LINE = re.compile(
    r'(ip6?tables|setpriv|RUN|`network create`|-p tcp) .*|`"?--\S+` (in|from|entry)|PodmanArgs=\S+'
)
SETTINGS = [
    Flag("--read-only"),
    Flag("--tmpfs", "/tmp:exec,nosuid,nodev,size=512m"),
    Flag("--volume", "/my data/100%$:/data:ro"),
    Flag("--cap-drop", "ALL"),
    Flag("--security-opt", "no-new-privileges"),
    Flag("--pids-limit", "4096"),
    Flag("--ulimit", "nproc=4096:4096"),
    Flag("--memory", "4g"),
    Flag("--userns", "keep-id:uid=1000,gid=1000"),
    Flag("--publish", "127.0.0.1:80:8010"),
    Flag("--user", "1000:1000"),
]


def plan_for(name, flags=""):
    form, called = FILES[name]
    plan = run_plan(flags).mount_plan
    return replace(plan, launch=replace(plan.launch, form=form, service=called))


@pytest.mark.parametrize("name", FILES)
def test_no_change_is_spelled_for_another_form(name):
    plan = plan_for(name)
    remedies = [Remedy(change, "/data", "7") for change in Change if change != Change.REMOVE_ACCESS]
    host = "--privileged --pid=host --ipc=host --network=host --gpus all --device /dev/decoy"
    asked = exposure.asked_of_the_host(run_plan(f"{host} -v /dev/decoy1:/d").mount_plan.host_access)
    remedies += [verdict.fix for verdict in asked]
    assert {remedy.change for remedy in remedies} == set(Change)
    said = [advise(each, engine, plan) for each in remedies for engine in (DOCKER, PODMAN)]
    assert [s for s in said if re.search(r"(?<![\w-])--?[a-z]", NO_RUN_LINE.sub("", s))] == []
    for words, forms in OWN_WORDS.items():
        assert any(re.search(words, each) for each in said) == (name in forms), words


def read_back(name, folder, said):
    """Writes the settings into a file of that form, as its owner would, and reads it."""
    texts = [re.findall("`(.*?)`", each) for each in said]
    if name == "quadlet":
        return unit(folder, "".join(f"{text}\n" for (text,) in texts))
    keys, settings = [], {}
    for text, *key in texts:
        if key:
            settings.setdefault(key[0], []).append(json.loads(text))
        elif text.startswith('"'):
            settings |= json.loads(f"{{{text}}}")
        else:
            keys.append(text)
    if name == "devcontainer":
        return devcontainer(folder, settings)
    launch = service(folder, "\n".join(keys))
    settings |= {"dockerComposeFile": "../compose.yaml", "service": "agent"}
    return launch if name == "compose" else devcontainer(folder, json.dumps(settings))


@pytest.mark.parametrize("name", FILES)
def test_a_setting_reads_back_as_its_flag_does(name, tmp_path):
    def settings(launch):
        mounts = {(m.kind, m.source, m.target, m.read_only, m.options) for m in launch.mounts}
        fields = [
            "read_only",
            "cap_drop",
            "security_options",
            "pids_limit",
            "ulimits",
            "userns",
            "ports",
        ]
        return {field: getattr(launch, field) for field in fields} | {
            "mounts": {each for each in mounts if not each[2].startswith("/workspaces/")},
            "user": launch.exec_user or launch.user,
            "memory": launch.asks_for_memory,
        }

    dialect = dialect_of(plan_for(name).launch)
    launch = read_back(name, tmp_path, map(dialect.new, SETTINGS))
    assert type(dialect_of(launch)) is type(dialect)
    assert settings(launch) == settings(
        with_flags(Launch("a", Form.RUN_LINE, tmp_path), SETTINGS, {})
    )


@pytest.mark.parametrize("name", FILES)
def test_the_advice_leaves_room_to_work(name):
    def said(change):
        plan = plan_for(name)
        bare = Launch("image", plan.launch.form, plan.launch.project, service=plan.launch.service)
        return advise(Remedy(change, "/data"), DOCKER, replace(plan, launch=bare))

    for change in (Change.ADD_SCRATCH, Change.BOUND_SCRATCH, Change.KEEP_IN_MEMORY):
        assert ":exec," in said(change)
    assert "/tmp:exec," in said(Change.READ_ONLY_ROOT) and "HOME" in said(Change.READ_ONLY_ROOT)
    assert "HOME" in said(Change.ORDINARY_USER)
    assert str(PROCESS_LIMIT) in said(Change.LIMIT_PROCESSES)


def test_a_volume_is_kept():
    plan = run_plan("-v logins:/state").mount_plan
    named = next(v for v in mounts.narrow(plan, [mounted("/state", options="rw")], ()) if v.fix)
    for verdict in (named, mounts.kept_on_disk("/state", mounts.VOLUME)):
        said = advise(verdict.fix, DOCKER, plan)
        assert "keep the volume and accept /state" in said and '"development"' in said
        assert not re.search("memory|tmpfs", said)


@pytest.mark.parametrize(
    ("change", "path", "expected"),
    [
        (Change.CLOSE_MOUNT, "/other", "remove that mount if"),
        (Change.CLOSE_MOUNT, "/data", "remove that mount, make it read-only"),
        (
            Change.CLOSE_MOUNT,
            "/home/a/.claude",
            "put a named volume in its place: -v agent-claude:",
        ),
        (Change.KEEP_APART, "/workspace", "keep the two sources apart, or mount only those files"),
        (Change.READ_ONLY_PROGRAMS, "/other", "mount the source code elsewhere"),
        (Change.MOUNT_READ_ONLY, "/workspace/src", "/workspace/src holds source code"),
        (Change.MOUNT_READ_ONLY, "/workspace/docs", "mount it read-only"),
    ],
)
def test_neither_sources_nor_state_are_advised_read_only(tmp_path, change, path, expected):
    files = ("project/src/a.py", "project/docs/a.md", "other/a.py", "data/a.csv", ".claude/a.json")
    write(tmp_path, dict.fromkeys(files, ""))
    flags = "-v ../other:/other -v ../data:/data -v ../.claude:/home/a/.claude"
    plan = mount_plan_of(tmp_path / "project", flags=f"{flags} -v ./src:/workspace/src")
    assert advise(Remedy(change, path), DOCKER, plan).startswith(expected)
