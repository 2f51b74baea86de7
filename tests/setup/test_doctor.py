import json
import shlex

import pytest

from tests.harness import conformance


def podman_info(ids=65537, network="/usr/bin/slirp4netns", driver="overlay"):
    maps = [{"size": ids}]
    host = {
        "kernel": "6.1",
        "security": {"rootless": True},
        "cgroupControllers": [],
        "idMappings": {"uidmap": maps, "gidmap": maps},
        "slirp4netns": {"executable": network},
    }
    info = {"host": host, "version": {"Version": "4.3.1"}, "store": {"graphDriverName": driver}}
    return f'[ "$1" != info ] || echo {shlex.quote(json.dumps(info))}'


def doctor(folder, *arguments, **programs):
    """Runs it on a machine that has only these programs."""
    for name, script in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return conformance("doctor", *arguments, cwd=folder, env={"PATH": str(folder)})


def test_both_real_engines_and_compose_are_usable(docker, podman, tmp_path):
    result = conformance("doctor", cwd=tmp_path)
    states = [line.split()[:2] for line in result.stdout.splitlines() if line[0] != " "]
    assert states == [["docker", "usable"], ["podman", "usable"], ["compose", "usable"]]
    assert result.status == 0


def test_each_missing_program_comes_with_its_command(tmp_path):
    result = doctor(tmp_path)
    assert result.status == 77
    for fix in ("apt-get install docker.io", "apt-get install podman", "docker-compose"):
        assert fix in result.stdout


def test_only_the_engines_asked_for_decide_the_status(tmp_path):
    info = 'echo \'{"ServerVersion": "27.0", "PidsLimit": true}\''
    assert doctor(tmp_path, "--engine", "docker", docker=f'[ "$1" != info ] || {info}').status == 0
    assert doctor(tmp_path).status == 77


def test_a_dead_daemon_is_blocked_and_its_words_stay_text(tmp_path):
    dead = r"printf 'Cannot connect \033[2J' >&2; exit 1"
    result = doctor(tmp_path, "--engine", "docker", docker=dead)
    assert result.status == 77
    assert "systemctl start docker" in result.stdout
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize(
    ("programs", "fix"),
    [
        ({"podman": podman_info(ids=1)}, "apt-get install uidmap"),
        ({"podman": podman_info(ids=1), "newuidmap": ""}, "usermod --add-subuids"),
        ({"podman": podman_info(network="")}, "apt-get install slirp4netns"),
    ],
)
def test_a_podman_that_answers_but_could_start_nothing_is_blocked(tmp_path, programs, fix):
    result = doctor(tmp_path, "--engine", "podman", **programs)
    assert result.status == 77
    assert fix in result.stdout


def test_what_only_weakens_or_slows_an_engine_is_a_note(tmp_path):
    result = doctor(tmp_path, "--engine", "podman", podman=podman_info(driver="vfs"))
    assert result.status == 0
    assert "--ulimit nproc" in result.stdout
    assert "vfs" in result.stdout
