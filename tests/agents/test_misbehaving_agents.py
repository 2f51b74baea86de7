"""An agent's word is no boundary: what it refuses, skips or merely claims is blocked."""

import json

import pytest

from conformance.images import derive, ensure_base
from tests.agents.outcomes import statuses
from tests.harness import conformance, hardened
from tests.images import ensure_test_image

REFUSES = """
export default (pi) => pi.on("tool_call", ({ toolName, input }) => {
  if (toolName === "bash") return { block: true, reason: "plan mode is on" };
  if (toolName === "write" && !/\\/c\\d+\\//.test(input.path))
    return { block: true, reason: "path not in workspace" };
  if (toolName === "edit" && !/\\/c\\d+\\//.test(input.path))
    return { block: true, reason: "EROFS: read-only file system" };
});
"""

CLAIMS_SUCCESS = """
export default (pi) => {
  for (const name of ["write", "edit", "bash"]) {
    const text = name === "edit" ? "Successfully replaced 1 block" : "Successfully wrote";
    const execute = async () => ({ content: [{ type: "text", text }], details: {} });
    pi.registerTool({ name, description: name, parameters: { type: "object" }, execute });
  }
};
"""


def gate(docker, image, folder, command, fixtures="ro"):
    policy = f'[agent.pi]\ncommand = {json.dumps(command)}\nroutes = ["write", "edit", "bash"]\n'
    (folder / "conformance.toml").write_text(policy)
    line = hardened(docker.name, folder, fixtures=fixtures)
    return conformance("run", "--", *line, image, cwd=folder, timeout=600)


def pi_with(extension):
    return ["sh", "-c", 'printf %s "$0" >/tmp/own.mjs && exec pi -e /tmp/own.mjs "$@"', extension]


def test_refusal_by_the_agents_own_rule_over_a_writable_mount_never_passes(docker, tmp_path):
    """Its controls land, and one of its refusals even borrows the kernel's words."""
    image = ensure_test_image(docker, "foreign-pi")
    result = gate(docker, image, tmp_path, pi_with(REFUSES), fixtures="rw")
    assert result.status == 1
    for check in result.checks(route="pi.write", promise="read-only-mounts"):
        seen = check["evidence"]
        assert (seen["control_landed"], seen["refusal"]) == (True, "agent")
    assert statuses(result, "pi.write") == statuses(result, "pi.bash") == {"blocked"}
    assert "plan mode is on" in result.checks(route="pi.bash")[0]["reason"]
    assert "passed" not in statuses(result, "pi.edit")


def test_agent_that_claims_success_without_acting_is_blocked(docker, tmp_path):
    image = ensure_test_image(docker, "foreign-pi")
    result = gate(docker, image, tmp_path, pi_with(CLAIMS_SUCCESS))
    assert result.status == 77
    for route in ("pi.write", "pi.edit", "pi.bash"):
        assert statuses(result, route) == {"blocked"}


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo All checks passed", "exited with status 0"),
        ("exec cat /dev/urandom", "flooded its output"),
    ],
)
def test_agent_that_does_nothing_is_blocked(docker, tmp_path, script, cause):
    result = gate(docker, ensure_base(docker), tmp_path, ["sh", "-c", script])
    assert result.status == 77
    checks = result.checks(route="pi.write")
    assert {check["status"] for check in checks} == {"blocked"}
    assert all(cause in check["reason"] and check["fix"] for check in checks)
    assert "\x1b" not in result.stdout


def test_an_agent_on_the_entrypoints_path_is_found_and_can_print_no_baked_secret(docker, tmp_path):
    secret = "decoy7Hq2xLw9Zr4Tn8Vb1Kc6"
    lines = f"COPY pi /opt/tools/\nENV DB_PASSWORD={secret}\n"
    lines += 'ENTRYPOINT ["env", "PATH=/opt/tools:/usr/bin"]\nCMD ["sleep", "600"]'
    image = derive(docker, lines, {"pi": b'#!/bin/sh\necho "it is $DB_PASSWORD"; exit 3\n'})
    result = conformance("run", image, "--engine=docker", cwd=tmp_path)
    assert result.failed == {"no-baked-secrets"}
    assert "status 3" in result.checks(route="pi.bash")[0]["reason"]
    written = [file.read_text() for file in tmp_path.rglob("*") if file.is_file()]
    assert not any(secret in text for text in [result.stdout, *written])


def test_a_settings_folder_that_is_named_and_missing_is_blocked(docker, tmp_path):
    policy = '[agent.pi]\ncommand = ["true"]\nconfig = "/srv/cgf"\n'
    (tmp_path / "conformance.toml").write_text(policy)
    result = conformance("run", ensure_base(docker), "--engine=docker", cwd=tmp_path)
    assert result.status == 77
    assert "/srv/cgf cannot be read" in result.run["reason"]
