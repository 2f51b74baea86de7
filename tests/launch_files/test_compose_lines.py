"""`docker compose run`, `up` and `exec`, and `docker create`, given after --."""

import os

import pytest

from conformance.base.errors import BadInput
from conformance.launch.run_line import read_run_line

FILE = """
services:
  agent:
    image: ${IMAGE:-usual}
    user: "5"
    ports: ["80:80"]
    volumes: [".:/workspace:ro"]
    depends_on: [db]
  db: {image: db}
  web: {image: web}
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "compose.yaml").write_text(FILE)
    (tmp_path / "inner").mkdir()

    def read(line, service=None, cwd=tmp_path):
        return read_run_line([line], cwd, {"PATH": os.environ["PATH"]}, service)

    return read


def test_run_applies_its_own_flags_and_publishes_no_port(read, tmp_path):
    line = "docker compose run --rm -T -u 0 --cap-add NET_ADMIN -v .:/workspace agent ls -l"
    launch = read(line, cwd=tmp_path / "inner")
    assert (launch.engine, launch.user, launch.cap_add) == ("docker", "0", ("NET_ADMIN",))
    assert [(m.source, m.read_only) for m in launch.mounts] == [(f"{tmp_path}/inner", False)]
    assert (launch.command, launch.ports, launch.neighbours) == (("ls", "-l"), (), ())
    assert ([each.name for each in launch.dependencies], launch.unreproducible) == (["db"], ())
    assert read("docker compose run --service-ports agent").ports
    assert read("docker compose run --wider agent").unreproducible[0].what == "--wider"


def test_up_reads_the_whole_project_with_composes_own_options(read, tmp_path):
    (tmp_path / "other.env").write_text("IMAGE=other\n")
    line = "podman-compose --in-pod 0 -f compose.yaml --project-directory inner"
    line += " --env-file other.env up -d"
    launch = read(line, "agent")
    assert (launch.engine, launch.image, len(launch.ports)) == ("podman", "other", 1)
    assert launch.mounts[0].source == f"{tmp_path}/inner"
    assert [each.name for each in launch.neighbours] == ["web"]
    assert read("docker compose up -t 5 agent").neighbours == ()


def test_exec_enters_as_its_user(read):
    launch = read("docker compose exec -u root agent sh")
    assert (launch.entered_by_exec, launch.exec_user, launch.user) == (True, "root", "5")


def test_create_is_read_as_run(read):
    assert read("docker container create -u 1 image sh") == read("docker run -u 1 image sh")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("docker compose up", "name one with --service; its services are: agent, db, web"),
        ("docker compose up agent web", "--service: agent, web"),
        ("podman-compose --podman-run-args=--privileged run agent", "--podman-run-args is not"),
        ("docker compose run", "names no service"),
        ("docker compose down", "expected `compose run SERVICE`"),
    ],
)
def test_a_line_that_names_no_one_service_is_refused(read, line, said):
    with pytest.raises(BadInput, match=said):
        read(line)
