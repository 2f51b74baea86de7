"""Tells whether a text is made of words, as a variable's name is and a generated key is not."""

import re
from itertools import pairwise

#: Words that names are commonly made of. A name that lacks them is trusted in fewer places.
_USUAL = """
    ACCESS ACCOUNT ADDR ADDRESS ADMIN AGENT ALL ALLOW ALLOWED ANTHROPIC API APIKEY APP ARGS AUTH
    AUTHKEY AUTHORIZATION AWS AZURE BACKEND BASE BEARER BRANCH BROWSER BUCKET BUILD BUNDLE CACHE
    CARGO CERT CERTS CFLAGS CI CLAUDE CLIENT CLUSTER CMD CODE CODEX COLOR COLORTERM COMMAND COMPOSE
    CONFIG CONNECTION CONTAINER CONTEXT COOKIE CORS COUNT CREDENTIAL CREDENTIALS CREDS CXXFLAGS DATA
    DATABASE DB DEBIAN DEBUG DEFAULT DEPLOY DEV DIR DISABLE DISABLED DISPLAY DJANGO DOCKER DOMAIN
    DRIVER DSN EDITOR EMAIL ENABLE ENABLED ENCRYPTION ENDPOINT ENV ENVIRONMENT FEATURE FILE FLAGS
    FORMAT FRONTEND FTP GEMINI GH GID GIT GITHUB GITLAB GOOGLE GROUP HF HOME HOST HOSTNAME HOSTS
    HTTP HTTPS ID IMAGE INDEX INTERVAL JAVA JSON JWT KEY KEYBOARD KEYCHAIN KEYCLOAK KEYRING KEYS
    KEYSTORE KEYVAULT KEYWORDS LANG LANGUAGE LDFLAGS LEVEL LICENSE LIMIT LLM LOCAL LOCALE LOG
    LOGGING LOGIN LOGNAME MAIL MASTER MAX MCP MIN MODE MODEL MONGO MONGODB MYSQL NAME NAMESPACE NO
    NODE NPM NUM OAUTH OPENAI OPTIONS OPTS ORG ORIGIN ORIGINS OUTPUT PAGER PASS PASSENGER PASSPHRASE
    PASSPORT PASSTHROUGH PASSWD PASSWORD PAT PATH PIP PORT POSTGRES POSTGRESQL PREFIX PRIVATE PROD
    PRODUCTION PROFILE PROFILES PROJECT PROVIDER PROXY PUBLIC PW PWD PYTHON QUEUE RABBITMQ RAILS
    REDIS REGION REGISTRY REPO RETRIES ROLE ROOT RUST SALT SCHEMA SCOPE SECONDS SECRET SECRETS
    SERVER SERVICE SESSION SETTINGS SHELL SIZE SMTP SOCK SOCKET SQL SSH SSL STAGE STAGING STORAGE
    TAG TARGET TELEMETRY TENANT TERM TEST THREADS TIMEOUT TIMEZONE TLS TMP TOKEN TOKENIZER
    TOKENIZERS TOKENS TTL TYPE TZ UID URI URL URLS USER USERNAME VAR VERBOSE VERSION VISUAL WEBHOOK
    WORKERS WORKSPACE
"""
USUAL_WORDS = frozenset(_USUAL.split())

#: After each first letter, those that seldom follow it in English. Half of all pairs are here.
_SELDOM = """
    A:AHJOQ B:CDFGHKMNPQVWXZ C:BDFGJMNPQVWXZ D:CFHJKPQTWXZ E:JZ F:BCDGHJKMNPQVWXZ G:BCDFJKPQTVWXZ
    H:BCDFGHJKLPQSVWXZ I:HIJWY J:BCDFGHJKLMNPQRTVWXYZ K:BCDFGHJKMPQRTVWXZ L:HJNQRWXZ
    M:CDFGHJKQRTVWXZ N:BHJQRWXZ O:HQZ P:BCFGJKMNQVWXZ Q:ABCDEFGHIJKMNOPQRSTVWXYZ R:HJQXZ
    S:BDFGJRVXZ T:BDGJKNQVXZ U:HJKOQUVWYZ V:BCDFGHJKLMNPQRSTVWXYZ W:BCDFGJKMPQTUVWXYZ
    X:BDFGHJKLMNOQRSUVWXZ Y:FGHJKQUVXYZ Z:BCDFGHJKLMNPQRSTVWX
"""
_RARE_PAIRS = frozenset((row[0], second) for row in _SELDOM.split() for second in row[2:])

_NAME = re.compile(r"[A-Za-z_][\w.-]{0,99}", re.ASCII)
_CAMEL_CASE = re.compile(r"(?:API|AWS|DB|SSH|[a-z]{2,})?(?:[A-Z][a-z]+[0-9]?)+[A-Z]{0,3}")
_HUMP = re.compile(r"[A-Z]?[a-z]+[0-9]?|[A-Z]+(?![a-z])")
#: As in S3, OAUTH2, K8S and SHA256.
_NUMBERED = re.compile(r"([A-Z]*)(?:[0-9]{1,4}[A-Z]{0,2})?")
_RUN_ON = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSPHRASE|PASSWD|PASS)(.*)")
_ACRONYM = 5
_LONGEST_ALONE = 12
_LONGEST_AMONG_OTHERS = 16


def words_of(name: str) -> list[str]:
    """Splits a name into its words, in capitals. Empty unless every part reads as a word."""
    if not _NAME.fullmatch(name):
        return []
    words = []
    for part in re.findall(r"[^_.-]+", name):
        if part in (part.upper(), part.lower()):
            words.append(part.upper())
        elif _CAMEL_CASE.fullmatch(part):
            words += map(str.upper, _HUMP.findall(part))
        else:
            return []
    longest = _LONGEST_ALONE if len(words) == 1 else _LONGEST_AMONG_OTHERS
    if not all(_is_a_word(word, longest) for word in words):
        return []
    # Short groups pass as acronyms one by one, so a key written in groups is told by their number.
    odd = [word for word in words if _is_odd(word)]
    return words if len(odd) <= 1 + 2 * any(map(is_usual, words)) else []


def is_in_capital_parts(name: str) -> bool:
    """Whether a name is spelled as SEARXNG_URL is. No encoded key is, but a passphrase can be."""
    parts = re.findall(r"[^_]+", name)
    return (
        len(parts) > 1
        and all(_NUMBERED.fullmatch(part) and not _runs_on(part) for part in parts)
        and all(len(part) <= _LONGEST_AMONG_OTHERS or is_usual(part) for part in parts)
        and sum(not part.isalpha() for part in parts) <= len(parts) // 2
    )


def is_usual(word: str) -> bool:
    """Whether it is a usual word, perhaps numbered, or a compound such as PGHOST or PYTHONPATH."""
    word = word.rstrip("0123456789")
    return word in USUAL_WORDS or word.startswith("PYTHON") or _is_a_compound(word)


def _is_a_compound(word: str) -> bool:
    return any(
        word[cut:] in USUAL_WORDS and (cut <= 4 or word[:cut] in USUAL_WORDS)
        for cut in range(2, len(word) - 2)
        if len(word) - cut > 3 or word[:cut] in USUAL_WORDS
    )


def _is_a_word(word: str, longest: int) -> bool:
    if not (numbered := _NUMBERED.fullmatch(word)):
        return False
    letters = numbered[1]
    if is_usual(letters):
        return True
    if _runs_on(word):
        return False
    if len(word) <= _ACRONYM:
        return True
    return len(word) <= longest and _rare_pairs(letters) <= 1


def _runs_on(word: str) -> bool:
    """Where an equals sign is missing, the value runs on from the name's last word."""
    run_on = _RUN_ON.match(word)
    return run_on is not None and len(run_on[1]) > 3 and not is_usual(word)


def _is_odd(word: str) -> bool:
    if is_usual(word) or re.fullmatch(r"V?[0-9]{1,2}", word):
        return False
    return not word.isalpha() or _rare_pairs(word) > 0


def _rare_pairs(letters: str) -> int:
    return sum(pair in _RARE_PAIRS for pair in pairwise(letters))
