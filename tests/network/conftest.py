import pytest

from tests.network.launches import Project


@pytest.fixture
def project(engine, tmp_path):
    return Project(engine, tmp_path)
