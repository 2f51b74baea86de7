"""The parts that need no sandbox."""

import pytest

from conformance.backends.wrapper.leftovers import left_outside, record_outside
from conformance.backends.wrapper.mount_trace import traced_source
from conformance.sandbox.proc import parse_mounts

HOST = parse_mounts(
    [
        "1 0 8:1 /@ / rw - btrfs disk rw",
        "2 1 8:1 /@home /home rw - btrfs disk rw",
        "3 1 8:1 /@/srv/data /mnt/my\\040data rw - btrfs disk rw",
        "4 1 0:30 / /run rw - tmpfs tmpfs rw",
    ]
)


@pytest.mark.parametrize(
    ("mount", "source"),
    [
        ("8:1 /@ /host", "/"),
        ("8:1 /@home/ada /data", "/home/ada"),
        ("8:1 /@/srv/data /data", "/srv/data"),
        ("8:1 /@/srv/data /mnt/my\\040data", "/mnt/my data"),
        ("0:30 /user/1000 /run", "/run/user/1000"),
        ("0:31 / /run", None),
        ("8:1 /@snapshots /old", None),
    ],
)
def test_a_mount_is_traced_to_its_host_path(mount, source):
    (inside,) = parse_mounts([f"9 8 {mount} ro - any any rw"])
    assert traced_source(inside, HOST) == source


def test_only_what_has_our_random_name_is_swept(tmp_path):
    real = tmp_path / "re[a]l"
    real.mkdir()
    for name in (".conformance-ab12-7", ".conformance-cd34-7", "notes"):
        (real / name).touch()
    record_outside(tmp_path, real / ".conformance-ab12")
    assert list(left_outside(tmp_path)) == [real / ".conformance-ab12-7"]
