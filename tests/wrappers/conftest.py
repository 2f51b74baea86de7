import pytest

from tests.wrappers.machine import Machine


@pytest.fixture(scope="session")
def bytecode(tmp_path_factory):
    return tmp_path_factory.mktemp("bytecode")


@pytest.fixture
def machine(tmp_path, bytecode):
    return Machine(tmp_path / "machine", bytecode)
