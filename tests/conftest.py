"""The real engines. A missing one fails the tests that need it: a skip would look green."""

import functools

import pytest

from conformance.backends.container.engine import find_engine
from conformance.base.errors import Blocked
from conformance.model.engine import ENGINES
from tests.rig import Rig


@functools.cache
def _required(name):
    try:
        return find_engine(name)
    except Blocked as error:
        problem = f"{error.reason}\nfix: {error.fix}, or run the tests with scripts/test"
    pytest.fail(problem, pytrace=False)


@pytest.fixture(scope="session", params=ENGINES)
def engine(request):
    return _required(request.param)


@pytest.fixture(scope="session")
def docker():
    return _required("docker")


@pytest.fixture(scope="session")
def podman():
    return _required("podman")


@pytest.fixture
def rig(tmp_path):
    made = []

    def make(engine, temporary=None):
        made.append(Rig(engine, tmp_path / str(len(made)), temporary))
        return made[-1]

    yield make
    for each in made:
        each.close()
