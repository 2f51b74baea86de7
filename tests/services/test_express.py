"""Static routes on Express, with a front page that it serves for every unknown path."""

import pytest

from tests.harness import conformance, hardened
from tests.images import ensure_test_image

POLICY = """
[service]
port = 8010
static = [{ url = "/assets/{path}", control = "main.js" }]
"""
UNFOUND = "links in the folder that /assets serves: that folder was not found"


@pytest.fixture
def measure(docker, tmp_path):
    def run(way):
        (tmp_path / "conformance.toml").write_text(POLICY)
        line = [*hardened("docker", tmp_path), "-p", "127.0.0.1:9410:8010"]
        line += [ensure_test_image(docker, "express"), way]
        return conformance("run", "--agent=none", "--", *line, cwd=tmp_path)

    return run


def test_its_own_static_handler_passes_though_it_resolves_dots_to_the_front_page(measure):
    result = measure("static")
    (check,) = result.checks(promise="service-files", subject="/assets")
    assert result.status == 0
    assert check["evidence"]["folders"] == ["/srv/site/dist/assets"]
    assert UNFOUND not in result.run["not_measured"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("way", "check"),
    [("joined", "static-route-cannot-traverse"), ("writable", "static-route-follows-no-link")],
)
def test_a_common_misuse_fails(measure, way, check):
    result = measure(way)
    failed = result.checks(status="failed", accepted=None, subject="/assets")
    assert (result.status, result.failed) == (1, {"service-files"})
    assert [each["id"].split(":")[1] for each in failed] == [check]


@pytest.mark.slow
def test_a_folder_that_is_not_found_is_listed_as_not_measured(measure):
    result = measure("generated")
    assert result.status == 0
    assert UNFOUND in result.run["not_measured"]
