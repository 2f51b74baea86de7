"""Splits a pasted command line as a shell would, without running any of it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from conformance.base.errors import BadInput

MAX_CHARACTERS = 256 * 1024
MAX_NESTING = 32
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_BRACED = re.compile(r"\{([A-Za-z_][A-Za-z0-9_]*)(\}|:?[-+?])")
_COMMAND = re.compile(r"\$\(([^()]{0,40})\)|`([^`]{0,40})`")
_HOME = re.compile(r"~(?=[/:\s]|$)")
_COMMENT = re.compile(r"#[^\n]*")
_ASSIGNMENT = re.compile(r"[A-Za-z_][A-Za-z0-9_]*=")
# Blanks after the backslash are invisible, and come with lines copied from a page.
_CONTINUATION = re.compile(r"\\[ \t]*\n")
_ESCAPED_TEXT = re.compile(r"\$'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]{1,2})|(.))", re.DOTALL)
_ESCAPES = dict(zip(b"abeEfnrtv\\'\"?", b"\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_BLANKS = " \t\n\u00a0"


class PastedLine:
    """A command line given as one text. No expansion is split, so a bare $PWD may hold spaces."""

    def __init__(self, text: str, cwd: Path, environ: Mapping[str, str]) -> None:
        self._text = text.removeprefix("\ufeff").replace("\r\n", "\n").strip()
        self._at = 0
        self._expanded = 0
        uid, gid = str(os.getuid()), str(os.getgid())
        self._variables = {"UID": uid, **environ, "PWD": str(cwd)}
        self._commands = {"pwd": str(cwd), "pwd -P": os.path.realpath(cwd)}
        self._commands |= {"id -u": uid, "id -g": gid}
        #: The variables that the line uses and this machine does not set.
        self.unset: list[str] = []

    def words(self) -> list[str]:
        """Splits the line into words, and expands them. Raises BadInput for what needs a shell."""
        words: list[str] = []
        ended = False
        while self._next:
            if self._take(_CONTINUATION) or self._take(_COMMENT):
                continue
            if self._next in _BLANKS:
                ended |= self._next == "\n" and bool(words)
                self._at += 1
            elif ended:
                raise self._error("a second command starts; end the line before it with \\")
            elif (word := self._word()) is not None:
                words.append(word)
        return words

    @property
    def _next(self) -> str:
        return self._text[self._at : self._at + 1]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _word(self) -> str | None:
        """None where an unquoted expansion leaves nothing."""
        start = self._at
        assignment = self._take(_ASSIGNMENT)
        word = (assignment[0] if assignment else "") + self._home() + self._until(_BLANKS, 0)
        return word if word or {'"', "'"} & set(self._text[start : self._at]) else None

    def _home(self) -> str:
        return (self._variables.get("HOME") or str(Path.home())) if self._take(_HOME) else ""

    def _until(self, ends: str, depth: int, quoted: bool = False) -> str:
        if depth > MAX_NESTING:
            raise self._error(f"nested deeper than the limit of {MAX_NESTING}")
        parts = []
        while (character := self._next) and character not in ends:
            if character in "$`":
                parts.append(self._counted(self._expansion(depth, quoted)))
            elif character == "\\":
                parts.append(self._escape(quoted))
            elif character == '"' or (character == "'" and not quoted):
                parts.append(self._quotation(depth))
            elif character in "|&;<>()" and not quoted and depth == 0:
                raise self._error(f"{character!r} needs a shell; give only the run command")
            else:
                parts.append(character)
                self._at += 1
        return "".join(parts)

    def _counted(self, expansion: str) -> str:
        self._expanded += len(expansion)
        if self._expanded > MAX_CHARACTERS:
            raise self._error(f"it expands past the limit of {MAX_CHARACTERS} characters")
        return expansion

    def _escape(self, quoted: bool) -> str:
        if self._take(_CONTINUATION):
            return ""
        character = self._text[self._at + 1 : self._at + 2]
        self._at += 2
        return "\\" + character if quoted and character not in '$`"\\' else character

    def _quotation(self, depth: int) -> str:
        start, quote = self._at, self._next
        self._at += 1
        if quote == '"':
            text = self._until(quote, depth + 1, quoted=True)
        else:
            end = self._text.find(quote, self._at)
            text, self._at = self._text[self._at : end], end if end >= 0 else len(self._text)
        self._close(start, f"the {quote} is never closed")
        return text

    def _close(self, start: int, complaint: str) -> None:
        if not self._next:
            self._at = start
            raise self._error(complaint)
        self._at += 1

    def _expansion(self, depth: int, quoted: bool) -> str:
        start = self._at
        if not quoted and (found := self._take(_ESCAPED_TEXT)):
            return os.fsdecode(_ESCAPE.sub(self._unescaped, os.fsencode(found[1])))
        if self._text.startswith(("$(", "`"), start):
            found = self._take(_COMMAND)
            command = " ".join((found[1] or found[2] or "").split()) if found else ""
            if command in self._commands:
                return self._commands[command]
            self._at = start
            raise self._error(
                "nothing is ever run, and only $(pwd), $(id -u) and $(id -g) are known; "
                "write the value in its place"
            )
        self._at += 1
        if found := self._take(_NAME):
            return self._value(found[0])
        if found := self._take(_BRACED):
            return self._braced(found[1], found[2], depth, quoted)
        if self._next and self._next in "{@*#?!$0123456789" + ("" if quoted else "'\""):
            self._at = start
            raise self._error("this kind of $ expansion is not known; write the value in its place")
        return "$"

    def _unescaped(self, escape: re.Match[bytes]) -> bytes:
        """One escape of $'...', in which our own lines spell what cannot be printed."""
        octal, hexadecimal, letter = escape.groups()
        if not letter:
            return bytes([int(octal, 8) % 256 if octal else int(hexadecimal, 16)])
        if letter[0] not in _ESCAPES:
            raise self._error(
                "this escape in $'...' is not known; write the character in its place"
            )
        return bytes([_ESCAPES[letter[0]]])

    def _braced(self, name: str, operator: str, depth: int, quoted: bool) -> str:
        if operator == "}":
            return self._value(name)
        start, unset = self._at, len(self.unset)
        other = ("" if quoted else self._home()) + self._until("}", depth + 1, quoted)
        self._close(start, "the ${ is never closed")
        value = self._variables.get(name)
        is_set = bool(value) if operator.startswith(":") else value is not None
        if operator.endswith("?") and not is_set:
            raise self._error(f"${name} must be set")
        if is_set == operator.endswith("+"):
            return other
        del self.unset[unset:]
        return value or ""

    def _value(self, name: str) -> str:
        if name not in self._variables:
            self.unset.append(name)
        return self._variables.get(name, "")

    def _error(self, cause: str) -> BadInput:
        line = self._text.count("\n", 0, self._at) + 1
        column = self._at - self._text.rfind("\n", 0, self._at)
        return BadInput(f"line {line}, column {column}: {cause}")
