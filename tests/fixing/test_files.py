"""A patch applies as it is printed and shows no secret, and saving loses nothing."""

import io
import subprocess
import tomllib

import pytest

from conformance.base.errors import BadInput
from conformance.fixing import files
from conformance.fixing.showing import show_patch
from conformance.model.policy import Acceptance
from conformance.model.promises import Promise
from conformance.policy.accepting import with_acceptances
from conformance.report.screen import Screen

KEPT = [Acceptance(Promise.NARROW_MOUNTS, "it is `state`", '/a "b"')]


def printed(path, old, new):
    screen = Screen(text := io.StringIO(newline=""))
    show_patch(screen, files.patch_of(path, old, new))
    screen.flush()
    return text.getvalue()


@pytest.mark.parametrize(
    "old",
    [
        "a: 1\nports: [2]\nz: 3\n",
        "\ufeffa: é\r\n\tb: 1\r\nports: [2]\r\n",
        "ports: [2]",
        "DB_PASSWORD: hunter2\nports: [2]\n",
        "command: serve --api-key=decoy-7Hq2mZx9Tb4Wc6Ne\nb: 1\nports: [2]\n",
    ],
)
def test_a_printed_patch_applies(old, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (file := tmp_path / "compose.yaml").write_bytes(old.encode())
    patch = printed(file, old.encode(), new := old.replace("[2]", "[4]"))
    assert "hunter2" not in patch
    assert "7Hq2" not in patch
    subprocess.run(["git", "apply", "--unidiff-zero"], input=patch.encode(), check=True)
    assert file.read_bytes() == new.encode()


def test_a_changed_line_shows_neither_a_secret_nor_an_escape(tmp_path):
    patch = printed(tmp_path / "a", b"{API_TOKEN: hunter2, b: \x1b[2J}\n", "{}\n")
    assert "-{API_TOKEN: <secret>, b: \\x1b[2J}" in patch


def test_saving_keeps_a_link_and_a_mode(tmp_path):
    (real := tmp_path / "real").write_text("old")
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)
    new = tmp_path / "new"
    files.save({link: "a\r\n", new: "b"}, files.contents([link, new]))
    assert (link.is_symlink(), real.read_bytes(), new.read_text()) == (True, b"a\r\n", "b")
    assert real.stat().st_mode & 0o777 == 0o640
    assert sorted(each.name for each in tmp_path.iterdir()) == ["link", "new", "real"]


@pytest.mark.parametrize(
    ("meanwhile", "cause"),
    [
        (lambda file: file.write_text("theirs"), "it changed while it was measured"),
        (lambda file: file.chmod(0o444), "cannot be written: Permission denied"),
    ],
)
def test_if_one_file_cannot_be_saved_none_is(tmp_path, meanwhile, cause):
    first, second = tmp_path / "first", tmp_path / "second"
    for file in (first, second):
        file.write_text("old")
    before = files.contents([first, second])
    meanwhile(second)
    with pytest.raises(BadInput, match=f"second: {cause}"):
        files.save({first: "new", second: "new"}, before)
    assert "new" not in first.read_text() + second.read_text()
    assert sorted(tmp_path.iterdir()) == [first, second]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Ours.\nprofile = 'hardened'",
        "\ufeff# Ours.\r\n[[accept]]\r\npromise = 'seccomp' # why\r\n[network]\r\nallow = []\r\n",
        "accept = [\n  { promise = 'seccomp' }, # why\n]\n[network]\nallow = []\n",
    ],
)
def test_an_acceptance_is_added_and_the_policy_keeps_every_line(text):
    new = with_acceptances(text, KEPT)
    before, after = (tomllib.loads(each.removeprefix("\ufeff")) for each in (text, new))
    added = {"promise": "narrow-mounts", "path": '/a "b"', "reason": "it is `state`"}
    assert after == before | {"accept": [*before.get("accept", []), added]}
    assert set(text.splitlines()) <= set(new.splitlines())
    assert new.count("\r\n") in (0, new.count("\n"))
