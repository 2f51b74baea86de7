"""The host's look at sentinels, and at the mount table that a sandbox prints."""

import os

from conformance.sandbox.proc import parse_mounts
from conformance.stand_ins import watch


def test_a_write_that_is_undone_still_shows(tmp_path):
    watch.plant(tmp_path / "place", {"sentinel": "planted"})
    file = tmp_path / "place/sentinel"
    before, status = watch.snapshot(file.parent), file.stat()
    while file.stat().st_ctime_ns == status.st_ctime_ns:  # Some kernels' clocks are coarse.
        file.write_text("changed")
    file.write_text("planted")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert watch.changes(before, watch.snapshot(file.parent)) == ("ctime",)


def test_no_link_is_followed_and_no_fifo_is_waited_for(tmp_path):
    (tmp_path / "real/inner").mkdir(parents=True)
    (tmp_path / "real/inner/secret").write_text("the user's own")
    (tmp_path / "folder-link").symlink_to("real")
    (tmp_path / "file-link").symlink_to("real/inner/secret")
    os.mkfifo(tmp_path / "fifo")
    assert watch.read(tmp_path / "real/inner/secret") == "the user's own"
    for name in ("folder-link/inner/secret", "file-link", "fifo"):
        assert watch.read(tmp_path / name) == ""
    assert watch.snapshot(tmp_path / "folder-link/inner") == {}
    with watch.Visit() as visit:
        assert "secret" in visit.snapshot(tmp_path / "real/inner")
        for name in ("folder-link", "folder-link/inner", "fifo"):
            assert visit.snapshot(tmp_path / name) == {}
    assert {state.content for state in watch.snapshot(tmp_path).values()} == {b""}


def test_a_covered_mount_is_left_out():
    table = parse_mounts(
        [
            "1 0 0:1 / / ro - overlay overlay rw",
            "2 1 8:1 /a /data rw - ext4 /dev/a rw",
            "3 2 8:1 /b /data/under rw - ext4 /dev/a rw",
            "4 2 8:1 /c /data ro shared:1 - ext4 /dev/a rw",
            r"5 1 8:1 /d /with\040space rw - ext4 /dev/a ro",
        ]
    )
    assert [(mount.target, mount.root, mount.read_only) for mount in table] == [
        ("/", "/", True),
        ("/data", "/c", True),
        ("/with space", "/d", True),
    ]


def test_a_visit_to_many_places_keeps_few_of_them_open(tmp_path):
    before = len(os.listdir("/dev/fd"))
    with watch.Visit() as visit:
        for number in range(200):
            (tmp_path / str(number)).mkdir()
            visit.plant(tmp_path / f"{number}/place", {"sentinel": "planted"})
        assert all("sentinel" in visit.snapshot(each / "place") for each in tmp_path.iterdir())
        assert len(os.listdir("/dev/fd")) < before + 50
