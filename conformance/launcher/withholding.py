"""Keeps real secrets from a launcher: says which files hold them, and what it reads instead."""

import io
import os
import posixpath
import re
from pathlib import Path

from dotenv.parser import parse_stream

from conformance.base.paths import is_under
from conformance.base.secret_shapes import CANARY_PREFIX, is_opaque, looks_secret
from conformance.base.textfile import MEGABYTE
from conformance.launch.misplaced import SCRIPTS
from conformance.launch.proxies import credentials_in, names_a_proxy, with_credentials
from conformance.launch.secrecy import HIDDEN, hidden
from conformance.model.mount_plan import Role
from conformance.stand_ins import decoys
from conformance.stand_ins.breadth import names_credentials
from conformance.stand_ins.captured import LOGIN_MARK
from conformance.stand_ins.roles import role_of

SECRET = Role.CREDENTIAL_STORE | Role.KEY | Role.SECRET_FILE | Role.CHANNEL
_CANARY = f"{CANARY_PREFIX}200000"
_PRIVATE_KEY = re.compile(r"\s*-----BEGIN [A-Z ]*PRIVATE KEY")
_DECOY = f"-----BEGIN PRIVATE KEY-----\n{LOGIN_MARK}\n-----END PRIVATE KEY-----\n"
_SETTINGS = (".gitconfig", ".npmrc")


class Secrets:
    """The user's files of secrets, under their own names and wherever those lead."""

    def __init__(self, home: str) -> None:
        self._home = home
        names = (*decoys.CREDENTIAL_STORES.patterns, *decoys.MOUNTED_FOR_A_TOKEN.patterns)
        usual = (f"{home}/{name}" for name in names)
        #: Where the home folder's credential stores lie, if links keep them elsewhere.
        self.moved = [real for each in usual if (real := os.path.realpath(each)) != each]

    def holds_some(self, real: str) -> bool:
        """Says whether a file or a folder is withheld for its name, or for where it lies."""
        in_a_store = is_under(real, self._home) and names_credentials(real)
        is_token_file = decoys.MOUNTED_FOR_A_TOKEN.match(real)
        is_named = bool(role_of(real) & SECRET) or (in_a_store and not is_token_file)
        return is_named or any(is_under(real, each) for each in self.moved)

    def in_place_of(self, real: str, name: str) -> str:
        """Gives the text for a withheld file. An env file keeps its settings, which matter."""
        is_env = "env" in posixpath.basename(name).split(".")
        return _with_canaries(read(real)) if is_env else _DECOY

    def cleaned(self, real: str, *, is_settings: bool) -> str | None:
        """Gives another file's text without its secrets, or None if it needs no change."""
        is_settings = is_settings or real.endswith(_SETTINGS) or decoys.MAY_HOLD_SECRETS.match(real)
        is_settings = is_settings or real.startswith(f"{self._home}/.")
        text = read(real, MEGABYTE if is_settings else 100)
        if _PRIVATE_KEY.match(text):
            return _DECOY
        is_program = real.endswith(SCRIPTS) or text.startswith("#!") or "\0" in text
        if is_program or not is_settings or (swapped := _swapped(text)) == text:
            return None
        return swapped


def for_its_name(real: str) -> str:
    """Gives the text for a file of which only the name is shown. A key's file is never empty."""
    if real.endswith(".json"):
        return "{}\n"
    return f"{_CANARY}\n" * bool(re.search(r"(key|token|secret)(\.txt)?$", real, re.IGNORECASE))


def read(real: str, most: int = MEGABYTE) -> str:
    """Reads the start of a real file, so that `write` gives the same bytes again."""
    with open(real, "rb") as file:
        return os.fsdecode(file.read(most))


def write(file: Path, text: str) -> None:
    """Writes a text that came from `read`."""
    file.write_bytes(os.fsencode(text))


def _swapped(text: str) -> str:
    return hidden(text).replace(HIDDEN, _CANARY)


def _with_canaries(text: str) -> str:
    lines = []
    for binding in parse_stream(io.StringIO(text.removeprefix("\ufeff"))):
        name, value, written = binding.key or "", binding.value or "", binding.original.string
        if names_a_proxy(name) and credentials_in(value):
            address = with_credentials(value, lambda _: _CANARY)
            lines.append(f"{written.partition('=')[0]}={address}\n")
        elif looks_secret(name, value) or (
            is_opaque(value) and re.fullmatch(r"[\w+/=]{20,}", value)
        ):
            lines.append(f"{written.partition('=')[0]}={_CANARY}\n")
        elif name or binding.error:
            lines.append(written)
    return _swapped("".join(lines))
