"""Tells whether a file of an image holds a secret, by its name and then by its content."""

import re
from pathlib import PurePosixPath

from conformance.base.secret_shapes import find_secrets, is_named_secret, is_opaque, is_placeholder
from conformance.stand_ins import decoys
from conformance.stand_ins.decoys import Names

LARGEST = 1024 * 1024
#: The names of the files that are read. So is everything in a credential store.
NAMED = Names(
    pattern
    for names in (
        *(decoys.CREDENTIAL_STORES, decoys.MOUNTED_FOR_A_TOKEN, decoys.KEYS, decoys.SECRET_FILES),
        *(decoys.GIT_CONFIGS, decoys.MAY_HOLD_SECRETS),
    )
    for pattern in names.patterns
    if pattern != "etc/shadow"  # Every image has one.
)
NOT_SEARCHED = Names([*decoys.THIRD_PARTY.patterns, *decoys.PACKAGES.patterns])

_PLAIN = Names([".env", ".env.*", "*.env", "auth.conf", "auth.conf.d/*.conf", ".m2/settings.xml"])
_NEVER_LARGE = Names(["*.key", "*.pem", "*_key"])
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(.{0,200})", re.DOTALL
)
_SETTING = re.compile(
    r"""^[ \t]*(?:export |- |:)?["']?([\w.-]{1,99})["']?[ \t]*[:=][ \t]*(\S{1,4096})"""
    r"(?:[ \t]+#.*|[ \t]*)$"
    # As .netrc and Maven spell one.
    r"|\b(password)[ \t]+(\S{1,4096})(?=[ \t]*$|[ \t]+(?:login|account|machine)\b)"
    r"|<(password|passphrase)>(?!\$\{)([^<\s]{1,4096})<",
    re.MULTILINE,
)
#: Bundler names a login after its host.
_BUNDLER_LOGIN = re.compile(r"""^BUNDLE_\w+__\w+: *["']?(?![a-z]+://)(?:[^\s:]+:)?""", re.MULTILINE)
_HOME = re.compile(r"/home/[^/]+")


def may_hold_a_secret(path: str) -> bool:
    """Whether a file is worth reading for a secret, by its name and its place alone."""
    above = _above(path)
    if decoys.TEMPLATES.match(path) or decoys.HARMLESS.match(path):
        return False
    return (NAMED.match(path) or _in_store(path)) and not any(map(NOT_SEARCHED.match, above))


def matters_if_large(path: str) -> bool:
    """Whether a file too large to read counts: not under a key's name, or in a browser's folder."""
    return NAMED.match(path) and not _NEVER_LARGE.match(path)


def holds_a_secret(path: str, text: str) -> bool:
    """Whether a file's text holds a secret. Placeholders, variables and test keys are none."""
    text = text.replace("\r\n", "\n").strip()
    in_store = _in_store(path)
    # A user can be called "test".
    lineage = [each for each in (path, *_above(path)) if not _HOME.fullmatch(each)]
    for_tests = not in_store and any(map(decoys.TEST_DATA.match, lineage))
    is_key = decoys.KEYS.match(path) and PurePosixPath(path).name.startswith("id_")
    if key := _PRIVATE_KEY.search(text):
        return not for_tests and not _is_blank(key[1].partition("-----END")[0])
    if is_key or "/private-keys-v1.d/" in path:
        return not for_tests and not _is_blank(text)
    is_one_token = is_opaque(text) and "=" not in text.rstrip("=") and not is_placeholder(text)
    if is_one_token and (NAMED.match(path) or "/.ssh/" in path):
        return not for_tests
    if path.endswith("/.pgpass"):
        text = re.sub(r"^(?:[^:\s#]{1,255}:){4}", "password=", text, flags=re.MULTILINE)
    if path.endswith("/.bundle/config"):
        text = _BUNDLER_LOGIN.sub("password=", text)
    # Only where secrets are kept does a plain word count: an auth.json can be a translation.
    is_strict = not for_tests and (decoys.CREDENTIAL_STORES.match(path) or _PLAIN.match(path))
    settings = re.sub(r"^[ \t]*[#;].*", "", text, flags=re.MULTILINE) if is_strict else ""
    return any(is_opaque(value) for value in _values(text)) or bool(_values(settings))


def _values(text: str) -> list[str]:
    values = [text[found.start : found.end] for found in find_secrets(text)]
    for setting in _SETTING.finditer(text):
        name, value = (group for group in setting.groups() if group is not None)
        value = value.rstrip(",").strip("\"'")
        values += [value] * is_named_secret(name, value)
    return [value for value in values if not is_placeholder(value)]


def _is_blank(text: str) -> bool:
    return len(text) < 100 and is_placeholder(text)


def _in_store(path: str) -> bool:
    return any(map(decoys.CREDENTIAL_STORES.match, _above(path)))


def _above(path: str) -> list[str]:
    return list(map(str, PurePosixPath(path).parents))
