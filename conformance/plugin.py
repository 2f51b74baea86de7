"""A pytest plugin for a project's own tests. It starts and imports nothing until it is asked."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from conformance.api import Report, Sandbox

_HELP = "the launch to test, as the arguments of `conformance run`"
_REPORTS: pytest.StashKey[dict[tuple[str, ...], Report]] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    """Adds `--conformance` and the `conformance` setting, either of which names the launch."""
    parser.getgroup("conformance").addoption("--conformance", metavar="ARGUMENTS", help=_HELP)
    parser.addini("conformance", _HELP)


def pytest_configure(config: pytest.Config) -> None:
    """Registers the `conformance` mark, with which a test names a launch of its own."""
    config.addinivalue_line("markers", f"conformance(*arguments): {_HELP}")


@pytest.fixture
def sandbox(request: pytest.FixtureRequest) -> Iterator[Sandbox]:
    """Starts the launch on stand-ins for this test alone. Failing to start is an error."""
    from conformance.api import open_sandbox

    with open_sandbox(*_arguments(request)) as started:
        yield started


@pytest.fixture
def conformance_report(request: pytest.FixtureRequest) -> Report:
    """Gives the report of `conformance run`, which is run once for each launch."""
    from conformance.api import gate

    arguments = _arguments(request)
    reports = request.config.stash.setdefault(_REPORTS, {})
    if arguments not in reports:
        reports[arguments] = gate(*arguments)
    return reports[arguments]


def _arguments(request: pytest.FixtureRequest) -> tuple[str, ...]:
    if marker := request.node.get_closest_marker("conformance"):
        if marker.kwargs:
            pytest.fail('the mark takes words, such as "--engine=docker"', pytrace=False)
        return tuple(map(str, marker.args))
    if given := request.config.getoption("--conformance") or request.config.getini("conformance"):
        return tuple(shlex.split(given))
    pytest.fail(
        'no launch is named: pass --conformance="IMAGE", set `conformance` in the pytest settings, '
        'or mark the test with @pytest.mark.conformance("IMAGE")',
        pytrace=False,
    )
