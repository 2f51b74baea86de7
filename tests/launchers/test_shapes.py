"""A launcher in each usual shape, sound and leaky, on both engines."""

import shlex

import pytest

from conformance import api
from conformance.images import ensure_base
from tests.harness import ROOT
from tests.launchers.desk import SHAPES
from tests.wrappers.machine import SECRET

LEAKS = {
    "foreground": ("narrow-mounts", "/settings"),
    "idle": ("non-root", ""),
    "sidecar": ("no-host-sockets", "/ssh"),
    "generated": ("narrow-mounts", "/aws"),
}


def in_turn(*engines):
    """Each shape on both engines. CI has it sound on one and leaky on the other."""
    cases = [
        pytest.param(engine, shape, marks=[pytest.mark.slow] * ((row + column) % 2))
        for row, shape in enumerate(LEAKS)
        for column, engine in enumerate(engines)
    ]
    return pytest.mark.parametrize(("engine", "shape"), cases, indirect=["engine"])


@in_turn("podman", "docker")
def test_a_sound_launcher_passes(desk, engine, shape):
    result = desk.gate(engine, SHAPES / shape, IMAGE=ensure_base(engine))
    assert (result.status, result.run["form"]) == (0, "launcher")
    assert result.run["launch"].startswith(f"{engine.name} run ")
    assert ("keep-id" in result.run["launch"]) == (engine.name == "podman")
    assert result.run["not_measured"]
    assert sorted(path.name for path in desk.home.rglob(".*")) == []


@in_turn("docker", "podman")
def test_a_leaky_launcher_fails_for_its_leak(desk, engine, shape):
    result = desk.gate(engine, "LEAK=1", SHAPES / shape, IMAGE=ensure_base(engine))
    promise, subject = LEAKS[shape]
    assert result.status == 1
    assert subject in {
        check["subject"] for check in result.checks(promise=promise, status="failed")
    }
    # Root, with no capability, cannot write to another user's project either.
    assert result.failed - {"workspace-writable"} == {promise}


def test_a_launcher_and_its_captured_line_get_the_same_verdicts(desk, engine):
    for key in ("id_rsa", "id_ed25519"):
        desk.write(f"../../.ssh/{key}", "a decoy")
    desk.write(".git/hooks/pre-commit", "")
    script = f""". {SHAPES}/hardening.sh
        $ENGINE run -it --user "$ME" "${{HARDENED[@]}}" -v ~/.ssh:/keys -p 80 "$IMAGE" sh"""
    captured = desk.gate(engine, desk.script(script), IMAGE=ensure_base(engine))
    verdicts = {check["id"]: check["status"] for check in captured.checks()}
    assert captured.failed == {"narrow-mounts", "loopback-ports"}
    by_hand = desk.conformance("run", "--agent=none", "--", *shlex.split(captured.run["launch"]))
    assert {check["id"]: check["status"] for check in by_hand.checks()} == verdicts


def test_the_api_opens_a_launchers_sandbox_with_the_files_that_it_made(desk, docker, monkeypatch):
    monkeypatch.chdir(desk.project)
    for name, value in (desk.environ | {"IMAGE": ensure_base(docker)}).items():
        monkeypatch.setenv(name, value)
    with api.open_sandbox("--engine=docker", "--launcher", "--", SHAPES / "foreground") as sandbox:
        assert sandbox.run("cat /settings/agent.conf").text.strip() == "theme=dark"


def test_init_keeps_the_answers_that_the_launcher_needs(desk, docker):
    desk.write("conformance.toml", '[launcher]\ninput = "y\\n"\n')
    script = f""". {SHAPES}/hardening.sh; read -r answer; [[ $answer == y ]]
        docker run -it --user "$ME" "${{HARDENED[@]}}" -p 80 {ensure_base(docker)} sh"""
    line = ["--agent=none", "--policy=draft.toml", "--launcher", "--", desk.script(script)]
    assert desk.conformance("init", *line).status == 0
    draft = (desk.project / "draft.toml").read_text()
    assert 'promise = "loopback-ports"' in draft
    desk.write("draft.toml", draft.replace('reason = ""', 'reason = "a preview"'))
    assert desk.conformance("run", *line).status == 0


def test_build_replays_the_launchers_builds_from_files_that_it_deleted(desk, docker):
    first, second = (f"localhost/conformance-test-{desk.folder.name}-{n}".lower() for n in "ab")
    script = f""". {SHAPES}/hardening.sh; work=$(mktemp -d); trap 'rm -rf $work' EXIT
        echo generated >$work/made
        printf 'FROM {ensure_base(docker)}\\nCOPY made /made\\n' >$work/Dockerfile
        docker image inspect {second} >/dev/null 2>&1 || {{
            docker build -t {first} $work
            printf 'FROM {first}\\nARG WHO\\nUSER $WHO\\n' |
                docker build -t {second} --build-arg "WHO=$ME" -
        }}
        docker run -it "${{HARDENED[@]}}" {second} sh"""
    try:
        assert "has no image" in desk.gate(docker, desk.script(script)).run["reason"]
        assert desk.gate(docker, "./launch", options=["--build"]).status == 0
        assert docker.run("run", "--rm", "--network=none", second, "cat", "/made") == "generated\n"
    finally:
        for name in (second, first):
            if docker.run("images", "-q", name):
                docker.run("rmi", name)


def test_a_build_keeps_its_secrets_and_one_with_a_decoy_spoils_no_tag(desk, docker):
    tag = f"localhost/conformance-test-{desk.folder.name}".lower()
    desk.write("Dockerfile", f"FROM {ensure_base(docker)}\nCOPY . /app\n")
    desk.write(".env", f"API_TOKEN={SECRET}\n")
    script = f""". {SHAPES}/hardening.sh; cp ~/.ssh/id_rsa .; docker build -t {tag} .
        docker run -it --user "$ME" "${{HARDENED[@]}}" {tag} sh"""
    result = desk.gate(docker, desk.script(script), options=["--build"])
    docker.run("rmi", result.run["image"])
    baked = {
        check["subject"] for check in result.checks(promise="no-baked-secrets", status="failed")
    }
    assert baked == {"/app/.env", "/app/id_rsa"}
    assert result.run["image"].startswith("localhost/conformance-captured:")
    assert not docker.run("images", "-q", tag)


def test_the_manuals_example_fails_for_its_third_line(desk, docker):
    page = (ROOT / "docs/launcher.md").read_text()
    text = page.partition("```bash\n")[2].partition("```")[0]
    lines = text.replace("my-agent:latest", ensure_base(docker)).splitlines(keepends=True)
    desk.write("run-agent.sh", "".join(lines), 0o755)
    assert desk.gate(docker, "./run-agent.sh").failed == {"narrow-mounts"}
    desk.write("run-agent.sh", "".join(lines[:2] + lines[3:]), 0o755)
    assert desk.gate(docker, "./run-agent.sh").status == 0


@pytest.mark.parametrize(
    ("step", "failed", "blocked"),
    [
        ("{ head -c 3M /dev/zero; cat ~/.netrc; } | docker exec -i b tee /n", "narrow-mounts", ""),
        (
            'docker run -d --network "container:$id" -v "$SSH_AUTH_SOCK:/ssh" $IMAGE sleep 600',
            "no-host-sockets",
            "",
        ),
        ("docker exec --privileged b mount -a", "", "read-only-mounts"),
    ],
    ids=["a-login-late-in-a-pipe", "a-sidecar-in-the-agents-network", "a-privileged-step"],
)
def test_a_step_between_the_start_and_the_session_counts(desk, docker, step, failed, blocked):
    script = f""". {SHAPES}/hardening.sh
        id=$(docker run -d --name b --network none -u "$ME" "${{HARDENED[@]}}" $IMAGE sleep 600)
        {step}; docker exec -it b sh"""
    result = desk.gate(docker, desk.script(script), IMAGE=ensure_base(docker))
    assert (result.status, result.failed) == ((1, {failed}) if failed else (77, set()))
    assert not blocked or blocked in result.blocked
