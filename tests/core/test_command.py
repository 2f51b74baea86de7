"""Usage, and everything that stops a run before a container starts."""

import pytest

from conformance import __version__
from conformance.cli import COMMANDS, main
from conformance.images import ensure_base
from conformance.report import folder
from tests.harness import conformance
from tests.reports import samples


@pytest.mark.parametrize("words", [[], *([name] for name in COMMANDS)], ids=str)
def test_help_has_an_example(words, capsys):
    with pytest.raises(SystemExit) as stopped:
        main([*words, "--help"])
    assert stopped.value.code == 0
    example = capsys.readouterr().out.lower().partition("example")[2]
    assert " ".join(["conformance", *words]) in example


def test_version(tmp_path):
    assert conformance("--version", cwd=tmp_path).stdout == f"conformance {__version__}\n"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["run"], "give one launch"),
        (["run", ""], "name is empty"),
        (["run", "--image", "", "--", "docker", "run", "image"], "name is empty"),
        (["run", "image", "--image", "other"], "not both"),
        (["merge", "report.json", "--engine", ""], "name is empty"),
        (["run", "image", "--compose", "compose.yaml"], "give one launch"),
        (["run", "image", "--service", "agent"], "--service goes with --compose"),
        (["run", "image", "--agent", "none", "--agent", "pi"], "cannot go with"),
        (["run", "--wrapper"], "needs its command"),
        (["run", "image", "--policy", "missing.toml"], "missing.toml: cannot be read"),
    ],
)
def test_bad_usage_is_exit_2(words, said, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(words) == 2
    assert said in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("variable", "value"), [("CONTAINER_ENGINE", "lxc"), ("CONFORMANCE_PATIENCE", "slow")]
)
def test_a_bad_variable_is_named(variable, value, tmp_path):
    result = conformance("run", "image", cwd=tmp_path, env={variable: value})
    assert result.status == 2
    assert f"{variable}={value}" in result.stderr


def test_bad_input_withdraws_an_older_green_report(tmp_path):
    folder.write(samples.passing(), tmp_path / "reports")
    result = conformance("run", "image", "--policy", "missing.toml", cwd=tmp_path)
    assert (result.status, result.report["status"]) == (2, "blocked")


@pytest.mark.parametrize(
    ("words", "variable", "expected"),
    [
        (["image"], "", "podman"),
        (["--", "docker", "run", "image"], "", "docker"),
        (["--", "docker", "run", "image"], "podman", "podman"),
        (["image", "--engine", "docker"], "podman", "docker"),
    ],
)
def test_an_engine_that_is_not_installed_is_blocked(words, variable, expected, tmp_path):
    nothing = {"PATH": str(tmp_path), "CONTAINER_ENGINE": variable}
    result = conformance("run", *words, cwd=tmp_path, env=nothing)
    assert (result.status, result.run["engine"]) == (77, expected)
    assert result.run["reason"] == f"{expected} is not installed"
    assert "apt-get install" in result.run["fix"]
    assert "\x1b" not in result.stdout


def test_one_engine_passed_and_one_with_a_dead_daemon_is_blocked(podman, tmp_path):
    dead = {"DOCKER_HOST": f"unix://{tmp_path}/dead.sock"}
    engines = ["--engine=docker", "--engine=podman"]
    result = conformance(
        "run", ensure_base(podman), *engines, "--agent=none", cwd=tmp_path, env=dead
    )
    docker, podman = result.report["runs"]
    assert (result.status, docker["status"], podman["status"]) == (77, "blocked", "passed")
    assert "docker does not answer" in docker["reason"]
    assert "systemctl start docker" in docker["fix"]


def test_an_engine_that_talks_nonsense_is_blocked(tmp_path):
    (tmp_path / "docker").write_text("#!/bin/sh\necho null\n")
    (tmp_path / "docker").chmod(0o755)
    result = conformance(
        "run", "image", "--engine=docker", cwd=tmp_path, env={"PATH": str(tmp_path)}
    )
    assert (result.status, result.report["status"]) == (77, "blocked")
    assert "Traceback" not in result.stderr


def test_a_missing_image_is_blocked(engine, tmp_path):
    result = conformance("run", "localhost/not-built", "--engine", engine.name, cwd=tmp_path)
    assert result.status == 77
    assert result.run["reason"] == f"{engine.name} has no image localhost/not-built"
    assert "--build or --pull" in result.run["fix"]
