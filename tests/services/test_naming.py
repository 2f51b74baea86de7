"""The name that a server will give to its next upload."""

import hashlib

import pytest

from conformance.probes.service.naming import by_counting, by_hash


@pytest.mark.parametrize(("algorithm", "length"), [("sha256", 64), ("sha256", 12), ("md5", 32)])
def test_a_hash_or_its_start_is_followed(algorithm, length):
    old, new = (hashlib.new(algorithm, text).hexdigest()[:length] for text in (b"old", b"new"))
    assert by_hash(f"/w/image-{old}.png", b"old", b"new") == f"/w/image-{new}.png"


def test_a_random_name_is_no_hash():
    assert by_hash("/w/0123456789abcdef.png", b"old", b"new") is None


@pytest.mark.parametrize(
    ("first", "second", "third"),
    [
        ("/w2/id8.mp4", "/w2/id9.mp4", "/w2/id10.mp4"),
        ("/w/008.png", "/w/009.png", "/w/010.png"),
        ("/w/1.png", "/w/3.png", None),
        ("/w/1-a.png", "/w/2-b.png", None),
    ],
)
def test_a_count_is_followed(first, second, third):
    assert by_counting(first, second) == third
