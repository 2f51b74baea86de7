"""scripts/bootstrap on a throwaway Debian, whose engines and installers are stubs."""

import subprocess
from pathlib import Path

import pytest

from conformance.images import derive
from tests.harness import ROOT

MACHINE = """COPY . /srv/checkout/
RUN cd /srv/checkout && chmod 755 stub.sh && cp stub.sh /usr/bin/python3 \\
 && for name in docker dockerd docker-compose podman newuidmap slirp4netns mmdebstrap npm \\
    runc apt-get; do ln -s /srv/checkout/stub.sh /usr/local/bin/$name; done \\
 && useradd --create-home visitor
WORKDIR /srv/checkout"""


@pytest.fixture(scope="module")
def machine(docker):
    paths = [ROOT / "scripts/bootstrap", *(ROOT / "scripts/setup").iterdir()]
    files = {str(path.relative_to(ROOT)): path.read_bytes() for path in paths}
    files |= {"pyproject.toml": b"", "conformance/cli.py": b"", ".gitignore": b"private.txt\n"}
    files["stub.sh"] = Path(__file__).with_name("stub.sh").read_bytes()
    image = derive(docker, MACHINE, files)

    def run(script, user="root"):
        command = ["docker", "run", "--rm", "--network=none", f"--user={user}", image]
        done = subprocess.run(
            [*command, "bash", "-ec", f"exec 2>&1; {script}"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        print(f"$ {script}\n{done.stdout}{done.stderr}exit {done.returncode}")
        return done.returncode, done.stdout

    return run


def test_root_with_no_terminal_goes_ahead_and_runs_the_command_as_an_ordinary_user(machine):
    status, output = machine(
        "MODEL_KEY=private PIP_CERT=/ca.pem scripts/bootstrap bash -c '"
        "id -un; id -Gn; echo key=$MODEL_KEY cert=$PIP_CERT; touch reports/new; touch new; exit 3'"
    )
    assert status == 3
    assert "  - add the ordinary user conformance" in output
    assert "  - start Docker's daemon" in output
    assert "\nconformance\nconformance docker\nkey= cert=/ca.pem\n" in output
    assert "cannot touch 'new'" in output
    assert "reports/new" not in output


def test_set_up_is_done_once_however_many_ask_and_again_only_for_a_changed_project(machine):
    status, output = machine(
        "scripts/bootstrap & first=$!; scripts/bootstrap; wait $first;"
        "echo SECOND; scripts/bootstrap true; wc -l </tmp/pip-calls; grep -c ^conf /etc/subuid;"
        "echo THIRD; echo >>pyproject.toml; scripts/bootstrap; wc -l </tmp/pip-calls"
    )
    assert status == 0
    assert output.endswith(
        "SECOND\n1\n1\nTHIRD\nbootstrap: installing the Python environment in .venv\n2\n"
    )


def test_only_what_is_missing_is_installed_and_a_working_engine_is_left_alone(machine):
    status, output = machine(
        "touch /run/stub-daemon; rm /usr/local/bin/mmdebstrap; useradd -m conformance;"
        "mkdir -p ~conformance/.config/containers; scripts/bootstrap; tail -n 1 /tmp/apt-calls"
    )
    assert status == 0
    assert output.endswith("Timeout=300 mmdebstrap\n")
    assert "Docker's daemon" not in output
    assert "Podman settings" not in output


def test_an_ordinary_user_with_no_terminal_is_told_and_nothing_changes(machine):
    status, output = machine("scripts/bootstrap echo RAN", user="visitor")
    assert status == 77
    assert "add visitor to the group docker" in output
    assert "nothing was changed" in output
    assert "RAN" not in output


@pytest.mark.parametrize(("answer", "outcome"), [("n", "77 absent"), ("y", "0 present")])
def test_on_a_terminal_even_root_is_asked(machine, answer, outcome):
    _, output = machine(
        f"status=0; echo {answer} | script -qec scripts/bootstrap /dev/null || status=$?;"
        "echo $status $(id conformance &>/dev/null && echo present || echo absent)"
    )
    assert "Go ahead?" in output
    assert output.endswith(f"{outcome}\n")


def test_what_killed_engines_left_behind_is_cleared(machine):
    status, output = machine(
        "scripts/bootstrap bash -c 'cd $XDG_RUNTIME_DIR; mkdir -p libpod/tmp;"
        " echo 1 >libpod/tmp/pause.pid'; rm /run/stub-daemon; echo 1 >/run/docker.pid;"
        "scripts/bootstrap docker version; echo left: $(find /run -name '*.pid')"
    )
    assert status == 0
    assert output.endswith("left:\n")


def test_a_checkout_that_the_user_cannot_enter_is_run_from_a_copy(machine):
    status, output = machine(
        "cp -R /srv/checkout /root/mine; cd /root/mine; touch private.txt;"
        "scripts/bootstrap bash -c 'test ! -e private.txt && id -un >reports/who';"
        "cat reports/who; stat -c %a /root"
    )
    assert status == 0
    assert "cannot enter /root/mine, so this runs in a copy" in output
    assert output.endswith("\nconformance\n700\n")
