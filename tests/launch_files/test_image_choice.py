"""`--image NAME` and `--image SERVICE=NAME`."""

import pytest

from conformance.base.errors import BadInput
from conformance.launch.devcontainer import with_image_metadata
from conformance.launch.image_choice import read_image_choice, with_images
from tests.harness import conformance
from tests.launch_files.projects import compose, devcontainer, write

PROJECT = """
services:
  agent: {image: agent, build: ., depends_on: [db]}
  db: {image: db, build: .}
  web: {image: web}
"""


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    return compose(tmp_path_factory.mktemp("project"), PROJECT)


def chosen(launch, *words):
    return with_images(launch, read_image_choice(words))


def images(launch):
    return [(each.image, bool(each.build)) for each in (launch, *launch.others)]


def test_a_named_service_gets_the_image_and_is_never_built_over_it(launch):
    replaced = chosen(launch, "db=a", "web=b", "agent=c")
    assert images(replaced) == [("c", False), ("a", False), ("b", False)]
    assert "the service db has a in place of its own" in replaced.differences


def test_the_last_plain_name_is_the_agents_and_its_builds(launch):
    assert images(chosen(launch, "a", "b")) == [("b", True), ("db", True), ("web", False)]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["cache=a"], "no service 'cache'; its services are: agent, db, web"),
        (["db="], "name is empty"),
        (["=a"], "the service's name is empty"),
        (["a", "agent=b"], "name one container"),
    ],
)
def test_a_bad_choice(launch, words, said):
    with pytest.raises(BadInput, match=said):
        chosen(launch, *words)


def test_a_choice_outlasts_the_second_reading_of_a_devcontainer(tmp_path):
    write(tmp_path, {"compose.yaml": PROJECT})
    read = devcontainer(tmp_path, {"dockerComposeFile": "../compose.yaml", "service": "agent"})
    first = chosen(read, "own", "db=a")
    second = with_image_metadata(first, {"devcontainer.metadata": '{"init": true}'}, {})
    assert second.init
    assert images(second) == images(first) != images(read)
    assert "the service db has a in place of its own" in second.differences


def test_an_image_alone_has_no_services(tmp_path):
    result = conformance("explain", "agent", "--image=db=a", cwd=tmp_path)
    assert (result.status, "needs a launch with services" in result.stderr) == (2, True)
