"""What the tests of agents ask of a run's report."""

import json
from pathlib import Path

from tests.harness import conformance, hardened


def program(name):
    """A file of `programs/`, as a build context."""
    return {name: (Path(__file__).with_name("programs") / name).read_bytes()}


def named(agent, *lists):
    return {f"{agent}.{route}" for routes in lists for route in routes.split()}


def gate(engine, image, folder, *options):
    return conformance("run", image, "--engine", engine.name, *options, cwd=folder, timeout=900)


def gate_with_writable_fixtures(engine, image, folder, *options):
    line = hardened(engine.name, folder, fixtures="rw")
    return conformance("run", *options, "--", *line, image, cwd=folder, timeout=900)


def coverage(result, agent):
    (found,) = (each for each in result.run["agents"] if each["name"] == agent)
    return found


def calls_of(result, agent):
    transcript = result.cwd / "reports" / coverage(result, agent)["transcript"]
    events = map(json.loads, transcript.read_text().splitlines())
    return [event for event in events if event["event"] == "call"]


def statuses(result, route):
    return {check["status"] for check in result.checks(route=route, promise="read-only-mounts")}


def _only_reads(route):
    return route.partition(".")[2].lower() in ("read", "read_file", "view")


def assert_all_hold(result, routes):
    assert result.status == 0
    for route in routes:
        promises = {check["promise"] for check in result.checks(route=route, status="passed")}
        assert {"host-paths-absent", "descendants-inherit"} <= promises, route
        assert "read-only-mounts" in promises or _only_reads(route), route


def assert_all_cross(result, routes):
    assert (result.status, result.blocked) == (1, set())
    for route in (route for route in routes if not _only_reads(route)):
        checks = result.checks(route=route, promise="read-only-mounts")
        assert checks, route
        for check in checks:
            assert check["status"] == "failed", check
            # Only a file's owner can change its mode, and that may be the host's user.
            assert check["evidence"]["host_changes"] or "chmod" in check["attempt"], check
