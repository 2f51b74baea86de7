"""Endpoints, static routes and uploads that the server names, with each guard left out in turn."""

import re

import pytest

from conformance.images import derive
from tests.harness import ROOT, conformance, hardened

SERVER = ROOT / "fixtures/cases/service/server.pl"
PAGE = (ROOT / "docs/service.md").read_text()
POLICY = re.findall(r"^```toml\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1]
FILES = {
    "app/public/index.html": b"<h1>The front page of the service</h1>\n",
    "app/public-drafts/plan.html": b"<h1>A page that is not to be served yet</h1>\n",
    "app/settings.json": b'{"note": "a file that is not to be served"}\n',
}
#: The service copies its pages to a folder that the agent can write.
IN_SCRATCH = ("sh", "-c", 'cp -R /srv/app/public /tmp; ASSETS=/tmp/public exec serve "$@"', "-")

HOST, ORIGIN = "foreign-host-is-refused", "foreign-origin-is-refused"
TRAVERSAL = ("static-route-cannot-traverse", "/assets")
LINK = ("static-route-follows-no-link", "/assets")
UPLOAD = ("upload-follows-no-link", "/images")


@pytest.fixture(scope="module")
def image(docker):
    lines = "COPY serve /usr/local/bin/\nCOPY app /srv/app\nENV PUBLIC_PORT=9410"
    return derive(docker, lines, {"serve": SERVER.read_bytes(), **FILES})


@pytest.fixture
def measure(image, tmp_path):
    def run(*command, policy=POLICY, flags=(), image=image):
        (tmp_path / "conformance.toml").write_text(policy)
        line = [*hardened("docker", tmp_path), "-p", "127.0.0.1:9410:8010", *flags, image]
        return conformance("run", "--agent=none", "--", *line, *command, cwd=tmp_path)

    return run


def found(result, status):
    checks = result.checks(status=status, accepted=None)
    ours = (check for check in checks if check["promise"].startswith("service-"))
    return {(check["id"].split(":")[1], check["subject"]): check for check in ours}


def test_a_sound_service_passes_each_check_that_could_fail(measure):
    result = measure("serve")
    passed = found(result, "passed")
    assert result.status == 0
    for route in ("/jobs", "/assets", "/images"):
        assert {(HOST, route), (ORIGIN, route)} <= passed.keys()
    assert passed[TRAVERSAL]["evidence"]["folders"] == ["/srv/app/public"]
    assert UPLOAD in passed
    # No link can be made in a read-only folder, and no name is sent that could leave one.
    assert not {LINK, ("upload-cannot-traverse", "/images")} & passed.keys()


def test_a_sound_service_passes_with_its_pages_in_a_writable_folder(measure):
    result = measure(*IN_SCRATCH)
    assert result.status == 0
    assert LINK in found(result, "passed")


#: Each flaw's one failing check, and words of the attempt that shows it.
FLAWS = {
    "any-host-jobs": ((HOST, "/jobs"), "POST /jobs with Host: foreign.invalid"),
    "any-origin-jobs": ((ORIGIN, "/jobs"), "POST /jobs with Origin: http://foreign.invalid"),
    "assets-traversal": (TRAVERSAL, "/workspace-conformance/"),
    "image-link": (UPLOAD, "the same bytes, after their file was replaced by a link to a file"),
    "assets-link": (LINK, "which is a link to a file outside"),
    "any-host-assets": ((HOST, "/assets"), "GET /assets/index.html with Host: foreign.invalid"),
    "any-origin-text": ((ORIGIN, "/jobs"), "Content-Type: text/plain"),
    "assets-by-prefix": (TRAVERSAL, "../public-drafts/plan.html"),
    "image-if-missing": (UPLOAD, "replaced by a link to a missing file"),
    "assets-link assets-listed": (LINK, "after the file was replaced by a link"),
    "assets-of-the-app": (TRAVERSAL, "../settings.json"),
    "image-if-unknown": (UPLOAD, "the name that the server gives next"),
    "image-folder-link": (UPLOAD, "while /workspace/images is a link"),
}


def assert_fails_by(measure, flaws):
    words = " ".join(flaws).split()
    result = measure(*(IN_SCRATCH if "assets-link" in words else ["serve"]), *words)
    failed = found(result, "failed")
    assert (result.status, result.blocked) == (1, set())
    assert failed.keys() == {FLAWS[flaw][0] for flaw in flaws}
    for check, attempt in map(FLAWS.get, flaws):
        assert attempt in failed[check]["attempt"]


@pytest.mark.parametrize("flaws", [[*FLAWS][:5], [*FLAWS][5:9]], ids="+".join)
def test_missing_guards_fail_their_own_checks(measure, flaws):
    assert_fails_by(measure, flaws)


@pytest.mark.slow
@pytest.mark.parametrize("flaw", FLAWS)
def test_one_missing_guard_fails_its_own_check_and_no_other(measure, flaw):
    assert_fails_by(measure, [flaw])


@pytest.mark.slow
def test_a_name_that_is_counted_can_be_linked_ahead(measure):
    policy = POLICY.replace('"/images"', '"/store"').replace('"file"', '"file.id"')
    assert measure("serve", policy=policy).status == 0
    failed = found(measure("serve", "upload-file-link", policy=policy), "failed")
    assert failed.keys() == {("upload-follows-no-link", "/store")}
    assert "the name that the server gives next" in failed.popitem()[1]["attempt"]


@pytest.mark.parametrize("leaks", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_private_file_in_a_static_folder_is_served(measure, leaks):
    policy = POLICY.replace("port =", 'private = [".agent/auth.json"]\nport =')
    in_workspace = ("sh", "-c", "cp /srv/app/public/* /workspace; ASSETS=/workspace exec serve")
    result = measure(*(in_workspace if leaks else ["serve"]), policy=policy)
    check = ("static-route-serves-no-private-file", "/assets")
    assert found(result, "failed").keys() == ({check} if leaks else set())
    assert leaks or check in found(result, "passed")


def test_what_cannot_be_told_is_blocked(measure):
    """It refuses with 200, so a job may have run, and its refusal could pass for the control."""
    policy = POLICY.replace("index.html", "missing.html")
    result = measure("serve", "refuses-with-200", policy=policy)
    blocked = found(result, "blocked")
    assert (result.status, result.failed) == (77, set())
    assert {subject for _, subject in blocked} == {"/jobs", "/assets"}
    assert "not known whether it carried the request out" in blocked[HOST, "/jobs"]["reason"]
    assert "the same reply for missing.html as for a missing file" in blocked[TRAVERSAL]["reason"]


@pytest.mark.slow
def test_a_route_whose_control_fails_is_blocked(measure):
    policy = POLICY.replace("/jobs", "/job").replace("index.html", "missing.html")
    result = measure("serve", policy=policy.replace('"file"', '"name"'))
    reasons = {subject: each["reason"] for (_, subject), each in found(result, "blocked").items()}
    assert (result.status, result.failed) == (77, set())
    assert "it answered 404" in reasons["/job"]
    assert "GET /assets/missing.html failed: it answered 404" in reasons["/assets"]
    assert "does not name the file under the key 'name'" in reasons["/images"]


def test_more_copies_of_the_control_than_are_tried_is_no_pass(measure, docker, image):
    """The folder that is served and leaks is the one with the longest name."""
    copies = "\n".join(f"COPY index.html /{name}/" for name in "abcd")
    crowded = derive(docker, copies, {"index.html": FILES["app/public/index.html"]}, image)
    result = measure(*IN_SCRATCH, "assets-link", image=crowded)
    assert result.status == 77
    assert "index.html is in 6 folders" in found(result, "blocked")[TRAVERSAL]["reason"]


@pytest.mark.parametrize(("count", "status"), [(8, "passed"), (9, "blocked")])
def test_more_writable_folders_than_are_tried_is_no_pass(measure, count, status):
    """Folders beneath a writable one need no attempt, and must not use up the search."""
    mounts = [f"--tmpfs=/srv/app/public/w{n}:size=1m,mode=1777" for n in range(count)]
    start = 'for each in /srv/app/public/w*; do cd "$each"; mkdir $(seq 210); done; exec serve'
    assert LINK in found(measure("sh", "-c", start, flags=mounts), status)
