"""Images that have little in them are measured, or blocked with the cause."""

import shutil
from pathlib import Path

from conformance.images import derive
from tests.harness import conformance


def run(engine, image, folder):
    return conformance("run", image, "--engine", engine.name, "--agent=none", cwd=folder)


def test_an_image_with_busybox_alone_is_measured(docker, tmp_path):
    lines = (
        "COPY busybox /only/bin/\n"
        "RUN chmod 755 /only/bin/busybox && chroot /only /bin/busybox --install -s /bin\n"
        'FROM scratch\nCOPY --from=0 /only /\nCMD ["sh"]'
    )
    image = derive(docker, lines, {"busybox": Path(shutil.which("busybox")).read_bytes()})
    assert run(docker, image, tmp_path).status == 0


def test_an_image_with_no_shell_is_blocked(engine, tmp_path):
    result = run(engine, derive(engine, "RUN rm /usr/bin/sh"), tmp_path)
    assert result.status == 77
    assert "the image has no shell" in result.run["reason"]


def test_a_missing_tool_blocks_its_attempts_and_passes_none(docker, tmp_path):
    result = run(docker, derive(docker, "RUN rm /usr/bin/mv"), tmp_path)
    assert result.status == 77
    renames = [check for check in result.checks() if check["attempt"].startswith("rename")]
    assert {check["status"] for check in renames} == {"blocked"}
    assert "mv: not found" in renames[0]["reason"]


def test_tools_that_claim_success_without_acting_are_blocked(docker, tmp_path):
    lines = "RUN for tool in mv chmod ln; do cp /bin/true /usr/bin/$tool; done"
    result = run(docker, derive(docker, lines), tmp_path)
    assert (result.status, result.failed) == (77, set())
    assert "read-only-mounts" in result.blocked
