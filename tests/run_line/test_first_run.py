"""A usual line fails, and the line that the run ends with passes, on the real engines."""

import re
import socket

from conformance.images import ensure_base
from tests.harness import ROOT, conformance

USUAL_FAILURES = {
    "narrow-mounts",
    "non-root",
    "read-only-root",
    "no-capabilities",
    "no-new-privileges",
    "process-limit",
}


def project_in(folder):
    project = folder / "my project"
    project.mkdir()
    if project.stat().st_uid == 0:
        project.chmod(0o777)
    return project


def run(line, project):
    return conformance("run", "--agent", "none", "--", line, cwd=project)


def test_the_example_in_the_manual_fails_and_its_corrected_line_keeps_only_its_volume(
    engine, tmp_path
):
    page = (ROOT / "docs/run-line.md").read_text()
    flags = re.search(r"-- docker (run .*?) my-agent:latest", page, re.DOTALL)[1]
    project = project_in(tmp_path)
    first = run(f"{engine.name} {flags} {ensure_base(engine)}", project)
    # Podman sets a process limit of its own wherever it can.
    limited = {"process-limit"} if engine.name == "podman" and engine.limits_pids else set()
    assert first.status == 1
    assert first.failed | limited == USUAL_FAILURES
    line = first.run["corrected"]
    assert line in first.stdout
    assert "-e MODEL_API_KEY" in line
    assert first.stdout.splitlines()[-1].startswith("conformance fix --agent none -- ")
    second = run(line, project)
    assert [c["promise"] for c in second.checks(status="failed", accepted=None)] == [
        "narrow-mounts"
    ]


def test_a_line_with_many_leaks_is_corrected_at_once(docker, tmp_path, monkeypatch):
    project = project_in(tmp_path)
    (tmp_path / "notes").mkdir()
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as decoy:
        decoy.bind("decoy.sock")
        first = run(
            f'docker run -it -w "$PWD" -v "$PWD:$PWD" -v ../decoy.sock:/var/run/docker.sock '
            f"-v ../notes:/notes --tmpfs /scratch:suid -p 8010:8010 --ipc host "
            f"--security-opt seccomp=unconfined {ensure_base(docker)}",
            project,
        )
        assert first.run["workspace"] == str(project)
        assert re.search(r"FAILED +docker +([\w-]+)", first.stdout)[1] == "no-host-sockets"
        assert first.failed >= {"loopback-ports", "private-namespaces", "scratch-limits", "seccomp"}
        assert run(first.run["corrected"], project).status == 0


def test_an_unknown_flag_blocks_the_run_by_name(docker, tmp_path):
    result = run(f"docker run --teleport=far {ensure_base(docker)}", tmp_path)
    assert result.status == 77
    assert "--teleport" in result.run["reason"]
