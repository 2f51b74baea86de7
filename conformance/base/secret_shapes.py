"""Tells a secret from a setting, by its name and by the shape of its value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

CANARY_PREFIX = "conformance-canary-"
PLACEHOLDER = "conformance-placeholder"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SECRET_ENDINGS = ("SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "TOKEN", "APIKEY", "AUTHKEY")
_SECRET_WORDS = _words("PASS PW CREDENTIAL CREDENTIALS CREDS AUTHORIZATION REQUIREPASS SSHPASS")
_KEY_KINDS = _words("""
    ACCESS ACCOUNT ADMIN API APP AUTH CLIENT DEPLOY ENCRYPTION LICENSE MASTER PRIVATE SERVICE
    SESSION
""")
#: These name a secret only where the value looks like one.
_DOUBTFUL_WORDS = _words("KEY KEYS TOKENS SECRETS AUTH PAT COOKIE BEARER")
#: After a secret word, these show that the variable is about a secret, and does not hold it.
_DESCRIPTORS = _words("""
    ALGORITHM ARN AUDIENCE AUTHENTICATION BACKEND BUDGET CMD COMMAND COUNT DAYS DIR DIRECTORY
    DISABLED DOMAIN ENABLED ENCRYPTION ENDPOINT ENV EXPIRATION EXPIRES EXPIRY FD FILE FILENAME
    FINGERPRINT FORMAT HEADER HELPER HOST ID IDS ISSUER LENGTH LIFETIME LIMIT LOCATION MAX METHOD
    MIN MINUTES MODE MS NAME PATH POLICY PORT PREFIX PROVIDER REQUIRED SCOPE SECONDS SERVER SHA
    SHA256 SIZE SOCK SOCKET SOURCE STDIN STORAGE STORE THROUGH TIMEOUT TTL TYPE URI URL USER
    USERNAME VAR VERSION
""")
#: Before a secret word, these show the same; the second, only if the value does not look generated.
_PUBLIC = _words("PUB PUBLIC PUBLISHABLE")
_DISCLAIMERS = _words("ALLOW ASK BOS DISABLE DISABLED ENABLE EOS MAX NO PAD SKIP USE WITHOUT")
_STAND_INS = _words(f"""
    0 1 true false yes no on off none null nil unset empty dummy placeholder not-needed unused
    required optional disabled enabled {PLACEHOLDER}
""")

_SHAPES = {
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    r"(?:\\n|\s)*(?P<secret>[A-Za-z0-9+/][\s\S]*?)(?:-----END|\Z)",
    "a password in a URL": r"://[^\s/:@]{0,200}:(?P<secret>[^\s/$<{*][^\s/]{0,500})@",
    "a token in a URL": r"https?://(?P<secret>[A-Za-z0-9_-]{20,500})@",
    "a webhook's address": r"https://(?:hooks\.[\w.-]{1,99}/services|[\w./-]{1,99}/webhooks?)/"
    r"(?P<secret>(?=[\w/-]{0,200}[0-9][A-Za-z])[\w/-]{24,500})",
    "an authorization header": r"(?i:\bbearer|authorization: ?(?:basic|token)|x-api-key:) {0,9}"
    r"(?<![A-Za-z])(?P<secret>[\w.~+/=-]{12,})",
    "a password given to curl": r"\bcurl\b[^|;&\n]{0,300}? (?:-u|--user)[ =]?['\"]?"
    r"[^\s:]{1,100}:(?P<secret>[^\s$'\"]+)",
    "an API token": r"(?<![\w-])(?P<secret>"
    r"sk-(?=[\w-]{0,200}[0-9A-Z])[\w-]{20,}|[sr]k_live_\w{16,}|gh[pousr]_[A-Za-z0-9]{20,}"
    r"|github_pat_\w{20,}|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,}|A[KS]IA[0-9A-Z]{16}\b"
    r"|AIza[\w-]{30,}|(?:hf|npm|gsk)_[A-Za-z0-9]{30,}|(?:xai|pypi)-[A-Za-z0-9_]{40,}[\w-]*"
    rf"|eyJ[\w-]{{8,}}\.eyJ[\w-]{{8,}}\.[\w-]*|{CANARY_PREFIX}\w+)",
}
_SHAPE_PATTERNS = {label: re.compile(pattern) for label, pattern in _SHAPES.items()}
_NAMED = re.compile(
    r"(?<![\w.-])(?:-{0,2}(?P<assigned>[A-Za-z_][\w.-]{0,99})="
    r"|--(?P<option>[a-z][\w-]{0,60}) +(?![-&|;<>]|id=)"
    r"|\"(?P<field>[A-Za-z_][\w.-]{0,99})\\?\" ?: ?(?=\\?\"))"
)
_VALUE = re.compile(r"""\\?"([^"]*?)\\?"|'([^']*)'|["']?([^\s"';&|]*)""")
_REFERENCE = re.compile(r"\$\{?[A-Za-z_]\w*(:?[-?]?\}|$|[\s/:,)\\])|\$\(|`|\{\{|<[\w -]+>$|%s|\*+$")
_FINGERPRINTS = re.compile(r"(?:(?:0x)?[0-9A-F]{4,40}(?:\s+|$))+")
_PATH = re.compile(r"(?:~|\.{1,2})?/[\w./:@~ -]*")
_PLACEHOLDER = re.compile(
    r"change[-_ ]?(me|this|it)|replace|fill[-_ ]?(me|in)|placeholder|example|redacted|x{4}|\.\.\."
    r"|(?<![a-z0-9])(your|insert|todo|tbd|dummy|fake|sample|xxx|not[-_ ]?(set|real))(?![a-z0-9])"
    # What people give a client whose local model, or whose proxy, needs no key.
    r"|^(sk-)?(ollama|lm[-_ ]?studio|vllm|local|anything|no[-_]key[-_a-z]*|proxy[-_a-z]*)$"
    r"|^test(ing)?([-_][a-z]+)*$|^your[a-z]+$|[-_ ]here$",
    re.IGNORECASE,
)
_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.+-]{5,21}Z?")
_GLANCE = 512


@dataclass(frozen=True)
class Finding:
    """Where the value of one secret lies in a text."""

    #: The name that it is assigned to, or else what it looks like.
    name: str
    start: int
    end: int


def looks_secret(name: str, value: str) -> bool:
    """Whether a variable is a secret, by its name or by something that its value holds."""
    return is_named_secret(name, value) or any(find_secrets(value))


def secrets_in(text: str) -> list[str]:
    """Names the secrets in an image's history, a command line or an env file."""
    real = (each for each in find_secrets(text) if not is_placeholder(text[each.start : each.end]))
    return list(dict.fromkeys(finding.name for finding in real))


def find_secrets(text: str) -> Iterator[Finding]:
    """Finds where each secret's value is in a text, in order and without overlap."""
    shaped = [
        Finding(label, *found.span("secret"))
        for label, pattern in _SHAPE_PATTERNS.items()
        for found in pattern.finditer(text)
    ]
    pending = None
    for finding in sorted([*_assignments(text), *shaped], key=lambda finding: finding.start):
        if pending and finding.start < pending.end:
            pending = Finding(pending.name, pending.start, max(pending.end, finding.end))
            continue
        if pending:
            yield pending
        pending = finding
    if pending:
        yield pending


def _assignments(text: str) -> Iterator[Finding]:
    reached = 0
    for named in _NAMED.finditer(text):
        if named.start() < reached:
            continue
        name = named["assigned"] or named["option"] or named["field"]
        # Judging by the start keeps a long text of assignments from taking quadratic time.
        start, end = _value_at(text, named.end(), named.end() + _GLANCE)
        value = text[start:end]
        if is_named_secret(name, value) or _SHAPE_PATTERNS["an API token"].match(value):
            start, reached = _value_at(text, named.end(), len(text))
            yield Finding(name, start, reached)


def _value_at(text: str, start: int, limit: int) -> tuple[int, int]:
    found = _VALUE.match(text, start, limit)
    return found.span(found.lastindex or 0) if found else (start, start)


def is_named_secret(name: str, value: str) -> bool:
    """Whether the name says "secret", and the value does not show otherwise."""
    value = value.strip().strip("\"'")
    if not value or value.lower() in _STAND_INS or _REFERENCE.match(value) or is_path(value):
        return False
    if _TIME.fullmatch(value):
        return False
    words = re.findall(r"[A-Z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).upper())
    for place, word in enumerate(words):
        before, after = words[:place], words[place + 1 :]
        if _DESCRIPTORS.intersection(after[-1:]) or _PUBLIC.intersection(before[-2:]):
            continue
        if _DISCLAIMERS.intersection(before[-2:]) and not is_opaque(value):
            continue
        if (before[-1:], word) == (["CACHE"], "KEY"):
            continue
        if word.endswith(_SECRET_ENDINGS) or word in _SECRET_WORDS or (word == "PWD" and before):
            return True
        if word == "KEY" and _KEY_KINDS.intersection(before[-1:]):
            return True
        if word in _DOUBTFUL_WORDS and is_opaque(value) and not _is_fingerprint(value):
            return True
    return False


def is_opaque(value: str) -> bool:
    """Whether a value looks generated, as opposed to a word, a number or an address."""
    if not re.fullmatch(r"[\w+/=.,:~-]{12,}", value) or "://" in value or is_path(value):
        return False
    return bool(re.search(r"[0-9][A-Za-z]|[a-z][A-Z]{2}|[A-Za-z-][0-9]{4}", value))


def is_placeholder(value: str) -> bool:
    """Whether a value asks to be replaced, as "changeme" and "sk-your-key-here" do."""
    words = re.findall(r"[A-Za-z0-9]+", value)
    generated = [word for word in words if is_opaque(word) and not _PLACEHOLDER.search(word)]
    return not generated and (not words or bool(_PLACEHOLDER.search(value)))


def is_path(value: str) -> bool:
    """Whether a value is a path that starts with /, ~/, ./ or ../, and no generated key."""
    # One base64 key in 64 starts with a slash.
    generated = re.fullmatch(r"[A-Za-z0-9/]{30,}", value) and len(re.findall("[A-Z]", value)) > 5
    return bool(_PATH.fullmatch(value)) and not generated


def _is_fingerprint(value: str) -> bool:
    return len(value.removeprefix("0x")) in (16, 40) and bool(_FINGERPRINTS.fullmatch(value))
