"""The commands that a launch file runs inside after a start become hooks, with no real secret."""

import subprocess

from conformance.base.secret_shapes import CANARY_PREFIX, PLACEHOLDER
from conformance.launch.run_line import read_run_line
from conformance.launch.secrecy import with_canaries
from conformance.model.launch import Hook, Variable
from tests.launch_files.projects import (
    SECRET,
    compose,
    devcontainer,
    service,
    unreproducible,
    variables,
    write,
)

SHELL = ("/bin/sh", "-c")


def test_a_devcontainers_layers_run_in_order_and_once(tmp_path):
    feature = '{"id": "wall", "postStartCommand": "feature"}'
    write(tmp_path, {".devcontainer/wall/devcontainer-feature.json": feature})
    settings = {
        "features": {"./wall": {}},
        "initializeCommand": "on-the-host",
        "postCreateCommand": "install",
        "postStartCommand": "sudo firewall ${containerWorkspaceFolder}",
        "postAttachCommand": {"a": ["check", 1], "b": "greet", "c": "", "d": None},
        "workspaceFolder": "/work",
        "remoteUser": "node",
        "remoteEnv": {"MODE": "strict"},
    }
    label = [{"postAttachCommand": "attach", "postStartCommand": ["image"]}, settings]
    launch = devcontainer(tmp_path, settings, label)
    assert [(hook.origin, hook.command) for hook in launch.hooks] == [
        ("postStartCommand", ("image",)),
        ("postStartCommand", (*SHELL, "feature")),
        ("postStartCommand", (*SHELL, "sudo firewall /work")),
        ("postAttachCommand", (*SHELL, "attach")),
        ("postAttachCommand", ("check", "1")),
        ("postAttachCommand", (*SHELL, "greet")),
    ]
    first = Hook("postStartCommand", ("image",), "node", "/work", (Variable("MODE", "strict"),))
    assert launch.hooks[0] == first
    assert any(
        each.startswith("postCreateCommand is not run; `setup`") for each in launch.differences
    )


def test_the_containers_own_variables_are_filled_in_inside(tmp_path):
    command = "echo '${containerEnv:BAKED}/${containerEnv:UNSET:a b}' ${containerEnv:DB_PASSWORD}"
    settings = {"postStartCommand": command, "containerEnv": {"DB_PASSWORD": "plum"}}
    (hook,) = with_canaries(devcontainer(tmp_path, settings), {}).hooks
    assert "plum" not in repr(hook)
    inside = {"BAKED": "$x", "DB_PASSWORD": "canary"}
    assert subprocess.check_output(hook.command, env=inside, text=True) == "$x/a b canary\n"


def test_a_devcontainers_hook_gets_canaries(tmp_path):
    settings = {"postStartCommand": "login ${localEnv:GH_TOKEN} --password plum"}
    (hook,) = with_canaries(devcontainer(tmp_path, settings, GH_TOKEN=SECRET), {}).hooks
    assert hook.command[2].count(CANARY_PREFIX) == 2


def test_post_start_is_read_on_every_service(tmp_path):
    text = """
        services:
          agent:
            image: a
            post_start:
              - {command: firewall --strict, user: root, working_dir: /etc, environment: [A=b]}
              - {command: [check]}
          gateway: {image: b, post_start: [{command: [route], privileged: true}]}
    """
    launch = compose(tmp_path, text)
    assert launch.hooks == (
        Hook("post_start", ("firewall", "--strict"), "root", "/etc", (Variable("A", "b"),)),
        Hook("post_start", ("check",)),
    )
    gateway = launch.neighbours[0].launch
    assert gateway.hooks == (Hook("post_start", ("route",), privileged=True),)
    assert list(unreproducible(gateway)) == ["the privileged post_start hook"]


def test_post_start_gets_nothing_real_from_this_machine(tmp_path):
    keys = """
        post_start:
          - command: [login, "${GH_TOKEN}"]
            environment: {WHO: "${CUSTOMER}", DB_PASSWORD: plum, MODE: strict}
          - {command: [again], environment: {WHO: me}}
    """
    hook, _ = with_canaries(service(tmp_path, keys, GH_TOKEN=SECRET, CUSTOMER="acme"), {}).hooks
    values = {name: value for name, (value, _) in variables(hook).items()}
    assert values == {"WHO": PLACEHOLDER, "DB_PASSWORD": f"{CANARY_PREFIX}1", "MODE": "strict"}
    assert hook.command[1].startswith(CANARY_PREFIX)


def test_compose_run_cannot_be_trusted_to_run_post_start_first(tmp_path):
    service(tmp_path, "post_start: [{command: [firewall]}]")
    run, up = (read_run_line([f"docker compose {v} agent"], tmp_path, {}) for v in ("run", "up"))
    assert (len(run.hooks), len(up.hooks)) == (0, 1)
    (said,) = run.differences
    assert said.startswith("post_start is not run: `compose run`")
