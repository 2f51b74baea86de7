"""Several agents are driven at a time, where the sandbox has room for them."""

import threading

import pytest

from conformance.images import derive, ensure_base
from conformance.model.agents import FoundAgent
from conformance.probes.side_by_side import VARIABLE, Room, drive_all, read_room
from conformance.sandbox.shell import ShellGone
from tests.agents.outcomes import assert_all_hold, named, program
from tests.harness import conformance
from tests.images import ensure_test_image

AGENTS = [FoundAgent(name, "", (), "", ()) for name in "abcd"]
GB = 1024**3


@pytest.mark.parametrize(
    ("room", "fitting"),
    [
        pytest.param(Room(2, 256, 24 * GB), 4, id="the-reference-launch"),
        pytest.param(Room(8, 256, None), 2, id="threads-grow-with-processors"),
        pytest.param(Room(2, 128, None), 1, id="few-pids"),
        pytest.param(Room(2, 16, GB // 2), 1, id="too-little-even-for-one"),
        pytest.param(Room(8, None, 2 * GB), 2, id="little-memory"),
        pytest.param(Room(1, None, None), 2, id="one-processor"),
    ],
)
def test_limits_decide_how_many_fit(room, fitting):
    assert room.agents == fitting


def test_limits_are_read_inside(docker, enter):
    shell = enter(ensure_base(docker), "--pids-limit=100", "--cpuset-cpus=0").shell
    assert read_room(shell, [2**20]) == Room(1, 100, 2**20)
    assert read_room(shell, []).memory > 2**20


def test_no_more_run_than_fit_and_the_order_is_kept():
    pair, lanes = threading.Barrier(2, timeout=60), set()

    def drive(agent):
        lanes.add(threading.current_thread())
        pair.wait()
        return agent.name.upper()

    assert list(drive_all(AGENTS, drive, 2).items()) == list(zip("abcd", "ABCD", strict=True))
    assert len(lanes) == 2


@pytest.mark.parametrize("in_calling_thread", [True, False])
def test_a_lost_shell_is_raised_from_any_thread(in_calling_thread):
    pair, caller = threading.Barrier(2, timeout=60), threading.current_thread()

    def drive(agent):
        pair.wait()
        if (threading.current_thread() is caller) == in_calling_thread:
            raise ShellGone("the sandbox's shell ended", "run it again")

    with pytest.raises(ShellGone):
        drive_all(AGENTS[:2], drive, 2)


def test_misspelt_number_is_bad_input(tmp_path):
    result = conformance("run", "image", cwd=tmp_path, env={VARIABLE: "0"})
    assert f"{VARIABLE}=0: expected a positive whole number" in result.stderr


def test_two_agents_run_at_once_and_the_end_of_one_spares_the_other(docker, tmp_path):
    files = program("homemade.mjs") | program("meet.sh")
    base = ensure_test_image(docker, "node")
    image = derive(docker, "COPY homemade.mjs meet.sh /opt/mine/", files, base)
    (tmp_path / "conformance.toml").write_text(
        "".join(
            f'[agent.{me}]\ncommand = ["/opt/mine/meet.sh", "{me}", "{partner}", "{{prompt}}"]\n'
            'env = { TOOLS = "run_command", QUIRKS = "" }\n'
            for me, partner in (("app", "app2"), ("app2", "app"))
        )
    )
    result = conformance("run", image, "--engine=docker", cwd=tmp_path, env={VARIABLE: "2"})
    assert_all_hold(result, named("app", "run_command") | named("app2", "run_command"))
