"""conformance diff."""

from dataclasses import replace

import pytest

from conformance.cli import main
from conformance.model.promises import Promise, Status
from conformance.model.results import MountView, joint, status_of
from conformance.report import as_json, unfinished
from conformance.report.changes import Kind, compare
from tests.reports import samples

STEADY = samples.check("steady", promise=Promise.SECCOMP)
STATES = {
    "passed": [samples.check("it")],
    "failed": [samples.check("it", Status.FAILED, reason="runs as root")],
    "accepted": [samples.check("it", Status.FAILED, accepted="it has to")],
    "blocked": [samples.check("it", Status.BLOCKED, reason="no answer")],
    "absent": [],
}


def run(state, **fields):
    checks = [STEADY, *STATES[state]]
    return samples.run(status_of(checks), checks, **fields)


def report(*runs):
    return samples.report(joint([run.status for run in runs]), *runs)


@pytest.fixture
def diff(tmp_path, capsys):
    def diff(old, new):
        (tmp_path / "old").write_text(as_json.render(old))
        (tmp_path / "new").write_text(as_json.render(new))
        return main(["diff", str(tmp_path / "old"), str(tmp_path / "new")]), capsys.readouterr().out

    return diff


@pytest.mark.parametrize(
    ("olds", "new", "status", "said"),
    [
        ("passed accepted blocked absent", "failed", 1, "1 check newly exposed."),
        ("passed failed accepted absent", "blocked", 77, "1 check no longer measured."),
        ("passed failed accepted blocked", "absent", 77, "1 check no longer measured."),
        ("passed failed blocked absent", "accepted", 0, "1 check newly accepted."),
        ("failed accepted", "passed", 0, "1 check fixed."),
        ("blocked absent", "passed", 0, "1 check newly measured."),
        *((state, state, 0, "No check changed.") for state in STATES),
    ],
)
def test_every_change_of_one_check(diff, olds, new, status, said):
    for old in olds.split():
        code, text = diff(report(run(old)), report(run(new)))
        assert (code, said in text.splitlines()) == (status, True), f"{old}: {text}"


def test_a_new_failure_outranks_a_lost_check_and_is_shown_once_with_its_fix(diff):
    old = report(samples.run(), samples.run(engine="podman"))
    code, text = diff(old, samples.failing())
    assert code == 1
    assert "NEWLY EXPOSED  docker, podman  read-only-mounts  via pi.child and 6 other" in text
    assert text.count("-v ./fixtures:/fixtures:ro") == 1
    assert "NO LONGER MEASURED  podman  non-root" in text


def test_a_new_release_may_have_any_new_name(diff):
    assert diff(report(run("failed", image="a:1")), report(run("failed", image="b:2")))[0] == 0


def test_several_images_are_matched_by_name_whatever_their_tags_and_order(diff):
    old = report(run("failed", image="host:5000/a:1"), run("passed", image="host:5000/b:1"))
    same = report(run("passed", image="host:5000/b:2"), run("failed", image="host:5000/a@sha256:f"))
    swapped = report(run("failed", image="host:5000/b:2"), run("passed", image="host:5000/a:2"))
    assert diff(old, same)[0] == 0
    assert diff(old, swapped)[0] == 1


def test_one_engine_never_stands_in_for_another(diff):
    code, text = diff(report(run("passed")), report(run("passed", engine="podman")))
    assert code == 77
    assert "NO LONGER MEASURED  docker" in text


@pytest.mark.parametrize(
    "new",
    [
        unfinished.REPORT,
        report(run("passed"), *samples.no_engine().runs),
        report(replace(run("passed"), status=Status.BLOCKED, reason="a worker crashed")),
        replace(report(run("passed")), status=Status.BLOCKED, reason="a job did not finish"),
    ],
)
def test_a_run_that_is_newly_blocked_counts_although_no_check_is(diff, new):
    assert diff(report(run("passed")), new)[0] == 77


def test_a_run_that_failed_before_any_check_is_a_new_failure(diff):
    failed = samples.run(Status.FAILED, [], reason="it is privileged")
    assert diff(report(run("passed")), report(failed))[0] == 1
    assert diff(report(failed), report(failed))[0] == 0


def test_a_repeated_id_cannot_hide_a_failure(diff):
    twice = samples.run(Status.FAILED, [STEADY, *STATES["failed"], *STATES["passed"]])
    assert diff(report(run("passed")), report(twice))[0] == 1


def test_a_search_that_now_finds_nothing_is_fixed_and_not_gone():
    nothing = samples.check("sockets")
    found = samples.check("sockets:/a.sock", Status.FAILED, subject="/a.sock", accepted="needed")
    clean, exposed = (report(samples.run(Status.PASSED, [each])) for each in (nothing, found))
    assert list(compare(exposed, clean).found) == [Kind.FIXED, Kind.MEASURED]
    assert list(compare(clean, exposed).found) == [Kind.ACCEPTED]


def mount(path, status=Status.PASSED, promise=Promise.NARROW_MOUNTS, **fields):
    return samples.check(f"{promise}:{path}:{fields}", status, promise, subject=path, **fields)


def measured(*checks, policy=None, **fields):
    only = samples.run(status_of(checks), checks, **fields)
    return replace(report(only), policy=policy or {})


KEPT, BAD = mount("/workspace"), mount("/notes", Status.FAILED)
READ_ONLY = mount("/fixtures", promise=Promise.READ_ONLY_MOUNTS)
HOOKS = mount("/workspace/.git", Status.FAILED, Promise.READ_ONLY_MOUNTS)
NO_SOCKET = samples.check("sockets", promise=Promise.NO_HOST_SOCKETS)
SOCKET = mount("/workspace/data/a.sock", Status.FAILED, Promise.NO_HOST_SOCKETS)
SECRET = mount("/workspace/.env", Status.FAILED, Promise.NO_VISIBLE_SECRETS, accepted="usual")
SERVED = samples.check("private", promise=Promise.SERVICE_FILES)
UPLOAD = mount("/upload", Status.FAILED, Promise.SERVICE_FILES)


@pytest.mark.parametrize(
    ("gone", "said"),
    [
        (BAD, "1 check fixed."),
        (replace(BAD, accepted="ours"), "1 check fixed."),
        (mount("/notes"), "1 check no longer needed."),
        (mount("/notes", Status.BLOCKED), "1 check no longer needed."),
    ],
)
def test_a_mount_that_is_removed_is_no_loss(diff, gone, said):
    code, text = diff(measured(KEPT, gone), measured(KEPT))
    assert (code, said in text.splitlines()) == (0, True), text


LOSSES = {
    "the promise has no check": (measured(STEADY, BAD), measured(STEADY)),
    "some of the promise is blocked": (
        measured(KEPT, BAD, mount("/x", Status.BLOCKED)),
        measured(KEPT, mount("/x", Status.BLOCKED)),
    ),
    "its search was cut short": (
        measured(SECRET, replace(SECRET, id="other", subject="/workspace/a/.env")),
        measured(SECRET, not_measured=("other secrets in view: too many files",)),
    ),
    "a route that failed is not driven": (
        measured(KEPT, replace(BAD, route="pi.bash")),
        measured(KEPT),
    ),
    "a route that passed is not driven": (
        measured(KEPT, mount("/workspace", route="pi.bash")),
        measured(KEPT),
    ),
    "a pass about no mount or port is gone": (measured(KEPT, mount("")), measured(KEPT)),
    "the policy names fewer paths": (
        measured(READ_ONLY, HOOKS, policy={"read_only": ["/workspace/.git"]}),
        measured(READ_ONLY),
    ),
    "the policy skips a folder": (
        measured(SOCKET),
        measured(NO_SOCKET, policy={"skip": ["./data"]}),
    ),
    "the policy names less of a service": (
        measured(SERVED, UPLOAD, policy={"service": {"port": 1, "upload": {}}}),
        measured(SERVED, policy={"service": {"port": 1}}),
    ),
}


@pytest.mark.parametrize("why", LOSSES)
def test_a_check_that_is_gone_because_less_was_measured_is_not_fixed(why):
    changes = compare(*LOSSES[why])
    assert changes.status == Status.BLOCKED
    assert Kind.FIXED not in changes.found


def test_a_read_only_path_may_leave_the_policy_with_its_mount():
    mounts = (MountView(target="/workspace/.git", kind="bind"),)
    old = measured(READ_ONLY, HOOKS, policy={"read_only": ["/workspace/.git"]}, mounts=mounts)
    assert list(compare(old, measured(READ_ONLY)).found) == [Kind.FIXED]


def test_a_failure_that_only_has_a_new_id_is_not_fixed():
    assert list(compare(measured(BAD), measured(replace(BAD, id="new"))).found) == [Kind.EXPOSED]
