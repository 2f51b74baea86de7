"""Reads the image's own files as root, with no mounts. No secret leaves this module."""

import secrets
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from conformance.base.errors import Blocked, Obstacle
from conformance.model.look import Look
from conformance.model.readings import ImageFiles
from conformance.probes.privileges import RULE_FILES
from conformance.sandbox.asking import Asker
from conformance.sandbox.shell import Shell, ShellGone
from conformance.stand_ins import decoys, secret_files

MOST_FILES = 5000
#: Files of the largest size that one reply has room for.
_BATCH = 15
_FIX = "check that the image has `cat` and `ls`, and starts as root with no mounts"


def _matcher(name: str, patterns: list[str]) -> str:
    return f"{name}() {{ case $1 in {'|'.join(dict.fromkeys(patterns))}) ;; *) return 1 ;; esac; }}"


def _ending_in(names: decoys.Names) -> list[str]:
    return [f"*/{pattern}" for pattern in names.patterns]


_SCRIPT = "\n".join(
    [
        Path(__file__).with_suffix(".sh").read_text(),
        _matcher("is_named", [each.rpartition("/")[2] for each in secret_files.NAMED.patterns]),
        _matcher("is_store", _ending_in(decoys.CREDENTIAL_STORES)),
        _matcher("is_not_searched", _ending_in(secret_files.NOT_SEARCHED)),
    ]
)


def read_image_files(shell: Shell) -> ImageFiles:
    """Finds the image's secret files and its rules for sudo and doas, or raises Blocked."""
    ask = Asker(shell, _SCRIPT)
    try:
        listed = ask.among("rule_files", RULE_FILES)
        rules = dict(_contents(shell, listed.found))
        readable = {path: text for path, text in rules.items() if text is not None}
        whole = listed.complete and readable == rules
        return ImageFiles(_secret_files(ask), readable if whole else None)
    except ShellGone:
        # Its last words could be a part of a secret file.
        reason = "the shell that reads the image's files ended, or was too slow"
        raise Blocked(reason, _FIX) from None


def _secret_files(ask: Asker) -> Look[str]:
    listed = ask.items("secret_files", "", timeout=300)
    paths = [path for path in listed.found if secret_files.may_hold_a_secret(path)]
    found, missed = [], list(listed.missed)
    if len(paths) > MOST_FILES:
        reason = f"over {MOST_FILES:,} files of the image are named like secrets, as {paths[-1]} is"
        missed.append(Obstacle(reason, "take them out of the image"))
    for path, text in _contents(ask.shell, paths[:MOST_FILES]):
        if text is not None and secret_files.holds_a_secret(path, text):
            found.append(path)
        elif text is None and secret_files.matters_if_large(path):
            reason = f"{path}, in the image, is named like a file of secrets and is over 1 MB"
            missed.append(Obstacle(reason, "take it out of the image"))
    return Look(tuple(found), tuple(missed))


def _contents(shell: Shell, paths: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """None for a file that is too large."""
    for start in range(0, len(paths), _BATCH):
        batch, boundary = paths[start : start + _BATCH], secrets.token_hex(16)
        call = shlex.join(["show_files", boundary, str(secret_files.LARGEST), *batch])
        done = shell.run(f"{_SCRIPT}\n{call}", timeout=60)
        parts = done.text.split(boundary)[1:]
        if done.status != 0 or len(parts) != len(batch):
            raise Blocked(f"the image's {batch[max(len(parts) - 1, 0)]} cannot be read", _FIX)
        for path, part in zip(batch, parts, strict=True):
            yield path, part.removeprefix("read ") if part.startswith("read ") else None
