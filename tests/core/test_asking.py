"""The routes' sandbox is started while the entrypoint is asked. The guess changes nothing."""

import json
import pickle

import pytest

from conformance.backends.container import asking
from conformance.images import derive
from tests.harness import hardened

#: A script, the way in that it calls for, and the status with which its own command ends.
SCRIPTS = {
    "takes a command": ('[ $# -gt 0 ] || set -- sleep 600; exec "$@"', "entrypoint", None),
    "refuses one and stays": ("[ $# -eq 0 ] || exit 2; exec sleep 600", "exec", None),
    "refuses one and ends": ("[ $# -eq 0 ] || exit 2; exit 3", "replaced-entrypoint", 3),
}


@pytest.mark.parametrize("name", ["agent", "entrypoint.sh"])
@pytest.mark.parametrize("how", SCRIPTS)
def test_the_way_in_follows_the_answer_and_has_no_network(how, name, docker, rig):
    """The two names make the two guesses, so each script meets a wrong one."""
    script, entered, status = SCRIPTS[how]
    image = derive(
        docker,
        f"COPY script /{name}\nRUN chmod 755 /{name}\nENTRYPOINT {json.dumps([f'/{name}'])}",
        {"script": f"#!/bin/sh\n{script}\n".encode()},
    )
    run = rig(docker)
    result = run.start("--agent=none", "--", *hardened("docker", run.folder), image).finish()
    assert (result.status, result.run["entered"]) == (0, entered)
    replaced = [f"the launch's own command ended with status {status}, so it was replaced"]
    assert [note for note in result.run["notes"] if "replaced" in note] == replaced * bool(status)
    calls = (run.folder / "calls").read_text().replace("\n", " ").split("create --name")[1:]
    (networked,) = [call for call in calls if "--network=none" not in call]
    assert "--entrypoint=sh" in networked and "/workspace" not in networked
    assert run.leftovers() == []


def test_a_command_that_outlives_the_routes_is_not_replaced(docker, rig):
    """It ignores our command, so the answer comes only as its own command ends."""
    script = "sleep 2"  # Past a short life, and within the time that other starts are kept.
    image = derive(docker, f"ENTRYPOINT {json.dumps(['sh', '-c', script, 'agent'])}")
    run = rig(docker)
    run.start("--agent=none", "--", *hardened("docker", run.folder), image).finish()
    calls = (run.folder / "calls").read_text().splitlines()
    # On a busy machine it may still end under the routes, but they were tried beside it.
    assert sum(call.startswith("create") and " --tty " in call for call in calls) == 2


def test_a_root_entrypoint_is_asked_before_its_own_command_starts(docker, rig):
    script = "sleep 1; exit 0"
    image = derive(docker, f"ENTRYPOINT {json.dumps(['sh', '-c', script, 'agent'])}")
    run = rig(docker)
    line = [*hardened("docker", run.folder), "--user=0"]
    run.start("--agent=none", "--", *line, image).finish()
    calls = (run.folder / "calls").read_text().splitlines()
    asked = next(at for at, call in enumerate(calls) if call.startswith("start --attach"))
    assert not any(" --tty " in call for call in calls[:asked])


def test_an_entrypoint_is_asked_once_in_each_process():
    question, asked = asking.Question(drives_agents=True), []

    def ask(seconds):
        asked.append(seconds)
        return f"refusal {len(asked)}"

    answers = [question.begin(ask).result(), question.begin(ask).result()]
    answers.append(pickle.loads(pickle.dumps(question)).begin(ask).result())
    assert [each.refusal for each in answers] == ["refusal 1", "refusal 1", "refusal 2"]
    assert asked == [13, 13]
