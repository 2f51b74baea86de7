"""Splits the words of an engine's lesser commands, of which only a few options matter."""

from collections import deque
from collections.abc import Sequence


class Options:
    """A command's options, each under its long name, and the words that are none."""

    def __init__(
        self, words: Sequence[str], valued: str = "", switches: str = "", *, mixed: bool = True
    ) -> None:
        """`valued` and `switches` name options, as in "f/format filter". Any other is a switch.

        Unless they are `mixed` with the other words, the first of those ends the options."""
        self._valued = {each.rpartition("/")[2] for each in valued.split()}
        pairs = (each.partition("/") for each in f"{switches} {valued}".split())
        self._long = {short: name for short, _, name in pairs if name}
        self.given: list[tuple[str, str]] = []
        self.rest: list[str] = []
        pending = deque(words)
        while pending and (mixed or not self.rest):
            word = pending.popleft()
            if word == "--":
                break
            if word.startswith("--"):
                name, equals, value = word[2:].partition("=")
                self._take(name, value if equals else None, pending)
            elif word.startswith("-") and word != "-":
                self._take_letters(word[1:], pending)
            else:
                self.rest.append(word)
        self.rest += pending

    def _take_letters(self, letters: str, pending: deque[str]) -> None:
        for end, letter in enumerate(letters, 1):
            name, after = self._long.get(letter, letter), letters[end:]
            if name in self._valued or after.startswith("="):
                return self._take(name, after.removeprefix("=") if after else None, pending)
            self._take(name, None, pending)
        return None

    def _take(self, name: str, value: str | None, pending: deque[str]) -> None:
        if value is None:
            value = pending.popleft() if name in self._valued and pending else "true"
        self.given.append((name, value))

    def every(self, name: str) -> list[str]:
        """Gives each value of an option, in order."""
        return [value for each, value in self.given if each == name]

    def last(self, name: str) -> str:
        """Gives an option's last value, or nothing."""
        return "".join(self.every(name)[-1:])

    def on(self, name: str) -> bool:
        """Says whether a switch is given, and not as false."""
        return self.last(name).lower() not in ("", "false", "f", "0")

    def pairs(self, name: str) -> dict[str, str]:
        """Gives the KEY=VALUE values of an option."""
        return dict(each.partition("=")[::2] for each in self.every(name))
