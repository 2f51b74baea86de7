"""Gemini CLI's own --sandbox, at the version that fixtures/images/other-agents pins."""

import shutil
import subprocess

from conformance.images import ensure_base
from conformance.images.npm import staged
from tests.images import FOLDER


def test_gemini_clis_own_sandbox_is_captured_and_measured(desk, docker):
    tools = desk.folder / "tools"
    tools.mkdir()
    gemini = "node_modules/@google/gemini-cli"
    subprocess.run(["tar", "-xf", staged(FOLDER / "node"), "-C", tools], check=True)
    subprocess.run(["tar", "-xf", staged(FOLDER / "other-agents"), "-C", tools, gemini], check=True)
    (node,) = tools.glob("node_modules/node-linux-*/bin")
    (node / "gemini").symlink_to(tools / gemini / "bundle/gemini.js")
    try:
        result = desk.gate(
            docker,
            *("gemini", "--sandbox"),
            options=[f"--image={ensure_base(docker)}"],
            PATH=f"{node}:{desk.environ['PATH']}",
        )
    finally:
        shutil.rmtree(tools)
    assert (result.status, result.run["workspace"]) == (1, str(desk.project))
    assert "GEMINI_API_KEY" in {c["subject"] for c in result.checks(promise="no-visible-secrets")}
    assert {"read-only-root", "no-capabilities", "narrow-mounts"} <= result.failed
    assert result.checks(promise="workspace-writable", status="passed")
    assert [path.name for path in desk.home.iterdir()] == ["code"]
