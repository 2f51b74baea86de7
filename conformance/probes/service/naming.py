"""Works out the name that a server will give to its next upload, as the agent could."""

import hashlib
import posixpath
import re

_HASHES = ("sha256", "sha1", "md5", "sha512")
#: A shorter run of hex digits could match a hash by chance.
_HEX = re.compile(r"[0-9a-f]{8,}")
_NUMBER = re.compile(r"(?<![0-9])[0-9]{1,18}(?![0-9])")


def by_hash(stored: str, content: bytes, following: bytes) -> str | None:
    """Gives the path that `following` will get, if `stored` is named by a hash of `content`."""
    folder, name = posixpath.split(stored)
    for algorithm in _HASHES:
        old, new = (
            hashlib.new(algorithm, each, usedforsecurity=False).hexdigest()
            for each in (content, following)
        )
        for digits in _HEX.findall(name):
            if old.startswith(digits):
                return f"{folder}/{name.replace(digits, new[: len(digits)])}"
    return None


def by_counting(first: str, second: str) -> str | None:
    """Gives the third path, if the first two differ only in a number that went up by one."""
    for found in _NUMBER.finditer(first):
        before, after = first[: found.start()], first[found.end() :]
        following, third = (f"{before}{int(found[0]) + n:0{len(found[0])}}{after}" for n in (1, 2))
        if following == second:
            return third
    return None
