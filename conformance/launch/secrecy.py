"""Takes every real secret out of a launch, before it can reach a container or a report."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ahocorasick import Automaton  # type: ignore[import-not-found]

from conformance.base.engine_address import address_like, names_an_engine
from conformance.base.secret_shapes import (
    CANARY_PREFIX,
    PLACEHOLDER,
    find_secrets,
    is_named_secret,
    is_opaque,
    is_path,
    looks_secret,
)
from conformance.launch.proxies import NO_PROXY, credentials_in, is_a_host_list, with_credentials
from conformance.model.launch import Flag, Hook, Launch, Origin, Unreproducible, Variable
from conformance.model.network import PROXY_VARIABLES

HIDDEN = "<secret>"
_CANARY = re.compile(rf"{CANARY_PREFIX}[0-9]+")
_HARMLESS_NAME = re.compile(
    r"(COLOR)?TERM|TERM_PROGRAM|TZ|LANG|LANGUAGE|LC_[A-Z]+|USER|LOGNAME|EDITOR|VISUAL|PAGER"
    r"|(NODE|APP|RAILS)_ENV|(\w+_)?LOG_LEVEL"
)
_HARMLESS_VALUE = re.compile(
    r"|-?[0-9]{1,5}(\.[0-9]{1,3})?|true|false|yes|no|on|off|localhost|127\.0\.0\.1|0\.0\.0\.0",
    re.IGNORECASE,
)
_SECRET_FLAGS = ("--creds", "--decryption-key")
#: How much of a secret the automaton holds. It recurses for each character, and can crash Python.
_START = 256


def with_canaries(launch: Launch, environ: Mapping[str, str] | None = None) -> Launch:
    """Swaps a launch's secrets for canaries. `environ` knows those that a shell filled in."""
    known = [*(os.environ if environ is None else environ).items()]
    known += [(variable.name, variable.value or "") for variable in _every_variable(launch)]
    return _Swapper(known).launch(launch)


def hidden(text: str, environ: Mapping[str, str] | None = None) -> str:
    """Gives the text with `<secret>` in place of each secret, so that it can be shown."""
    known = [*(os.environ if environ is None else environ).items()]
    return without_canaries(_Swapper(known).text(text))


def hidden_words(words: tuple[str, ...], launch: Launch | None = None) -> tuple[str, ...]:
    """Gives a command's words with `<secret>` in place of each secret, the launch's too."""
    given = [(each.name, each.value or "") for each in _every_variable(launch)] if launch else []
    return tuple(map(without_canaries, _Swapper([*os.environ.items(), *given]).words(words, "")))


def without_canaries(text: str) -> str:
    """Gives the text with `<secret>` in place of each canary."""
    return _CANARY.sub(HIDDEN, text)


def _every_variable(launch: Launch) -> Iterator[Variable]:
    yield from launch.environment
    for hook in (*launch.first_hooks, *launch.hooks):
        yield from hook.environment
    yield from launch.build.arguments if launch.build else ()
    for other in launch.others:
        yield from _every_variable(other)


class _Swapper:
    """One secret gets one canary, so that services which share a password still agree."""

    def __init__(self, variables: Sequence[tuple[str, str]]) -> None:
        passwords = [
            (f"{name}'s password", password)
            for name, value in variables
            if name in PROXY_VARIABLES
            for password in credentials_in(value)
        ]
        # A password such as "postgres" is also a user and a program, so it is not sought elsewhere.
        distinctive = {
            value: name
            for name, value in (*passwords, *variables)
            if (is_opaque(value) or len(value) >= 16 or re.search(r"\D\d.{6}|.{6}\D\d", value))
            and not value.startswith(CANARY_PREFIX)
            and looks_secret(name, value)
        }
        self._known = distinctive
        by_start: defaultdict[str, list[tuple[int, int, str, str]]] = defaultdict(list)
        for number, (value, name) in enumerate(distinctive.items()):
            by_start[value[:_START]].append((-len(value), number, value, name))
        self._starts = Automaton()
        for start, secrets in by_start.items():
            self._starts.add_word(start, (len(start), secrets))
        self._starts.make_automaton()
        self._canaries: dict[str, str] = {}
        self._swaps: list[str] = []

    def launch(self, launch: Launch) -> Launch:
        dependencies = tuple(
            replace(each, launch=self.launch(each.launch)) for each in launch.dependencies
        )
        neighbours = tuple(
            replace(each, launch=self.launch(each.launch)) for each in launch.neighbours
        )
        self._swaps = []
        swapped = replace(
            launch,
            image=self._image(launch),
            environment=tuple(map(self._variable, launch.environment)),
            entrypoint=launch.entrypoint and self.words(launch.entrypoint, "the entrypoint"),
            command=launch.command and self.words(launch.command, "the command"),
            wrapper=self.words(launch.wrapper, "the wrapper"),
            flags=tuple(self._flag(flag, flag.name) for flag in launch.flags),
            left_out=tuple(self._flag(flag, "") for flag in launch.left_out),
            hooks=tuple(map(self._hook, launch.hooks)),
            first_hooks=tuple(map(self._hook, launch.first_hooks)),
            neighbours=tuple(
                replace(each, health_check=self.words(each.health_check, "a health check"))
                for each in neighbours
            ),
            unreproducible=tuple(map(self._unreproducible, launch.unreproducible)),
            dependencies=tuple(
                replace(each, health_check=self.words(each.health_check, "a health check"))
                for each in dependencies
            ),
        )
        differences = (*map(self._shown, launch.differences), *self._swaps)
        return replace(swapped, differences=tuple(dict.fromkeys(differences)))

    def _known_in(self, text: str) -> Iterator[tuple[int, int, str, str]]:
        """Each known secret in a text, and its name, after a key that sorts the longest first."""
        for end, (length, secrets) in self._starts.iter(text) if self._known else ():
            yield from (each for each in secrets if text.startswith(each[2], end + 1 - length))

    def text(self, text: str, place: str = "") -> str:
        for *_, value, name in sorted(set(self._known_in(text))):
            if value in text:
                address = self._proxy(name, value, place)
                text = text.replace(value, address or self._swap(value, name, place))
        parts, reached = [], 0
        for found in find_secrets(text):
            secret = text[found.start : found.end]
            parts += [text[reached : found.start], self._swap(secret, found.name, place)]
            reached = found.end
        return "".join(parts) + text[reached:]

    def _swap(self, secret: str, name: str, place: str) -> str:
        if _CANARY.fullmatch(secret):
            return secret
        if place:
            self._swaps.append(f"{name}, in {place}, gets a made-up value in place of the secret")
        return self._canaries.setdefault(secret, f"{CANARY_PREFIX}{len(self._canaries) + 1}")

    def _proxy(self, name: str, value: str, place: str) -> str | None:
        """A proxy's address without its password. None if it is no such, or holds more secrets."""
        rest = with_credentials(value, lambda _: "") if name in PROXY_VARIABLES else None
        if rest is None or any(find_secrets(rest)) or any(self._known_in(rest)):
            return None
        return with_credentials(value, lambda part: self._swap(part, f"{name}'s password", place))

    def _hook(self, hook: Hook) -> Hook:
        environment = tuple(map(self._variable, hook.environment))
        return replace(hook, command=self.words(hook.command, hook.origin), environment=environment)

    def _image(self, launch: Launch) -> str:
        """After a stray space or an unknown flag, a secret can stand where the image should."""
        is_known = launch.image in self._known
        is_a_guess = any(not part.promises for part in launch.unreproducible)
        return self._shown(launch.image) if is_known or is_a_guess else launch.image

    def _variable(self, variable: Variable) -> Variable:
        swapped = self._without_secret(variable)
        real = variable.value or ""
        # Whatever stands in for an engine's address must still be one, to be judged as one.
        if swapped.value != real and names_an_engine(variable.name, real):
            return replace(swapped, value=address_like(real, swapped.value or ""))
        return swapped

    def _without_secret(self, variable: Variable) -> Variable:
        name, value = variable.name, variable.value
        if address := self._proxy(name, value or "", "the environment"):
            has_secret = variable.secret or bool(credentials_in(address))
            return replace(variable, value=address, secret=has_secret)
        if variable.secret or self._is_secret(name, value):
            canary = self._swap(value or f"${name}", name, "the environment")
            return replace(variable, value=canary, secret=True)
        if value in (None, PLACEHOLDER) or variable.origin is Origin.LITERAL:
            return variable
        if _is_harmless(name, value or ""):
            return variable
        self._swaps.append(
            f"{name}, in the environment, gets a made-up value: it might be a secret"
        )
        return replace(variable, value=PLACEHOLDER)

    def _is_secret(self, name: str, value: str | None) -> bool:
        if value is None:
            return is_named_secret(name, "0pAque1ike2aKey")
        return looks_secret(name, value) or any(self._known_in(value))

    def words(self, words: tuple[str, ...], place: str) -> tuple[str, ...]:
        return tuple(
            self._word(word, place, *words[max(at - 2, 0) : at][::-1])
            for at, word in enumerate(words)
        )

    def _word(self, word: str, place: str, before: str = "", option: str = "") -> str:
        is_value = re.fullmatch(r"--?[\w-]+", before) and not word.startswith("-")
        if (is_value or option == "--setenv") and is_named_secret(before, word):
            return self._swap(word, before, place)
        # Outside a script, a value runs to the end of its word, spaces and all.
        assignment = re.fullmatch(r"([\w.-]+)=(.*)", word, re.DOTALL)
        is_script = re.fullmatch(r"-[a-z]*c|CMD-SHELL", before)
        if assignment and not is_script and is_named_secret(assignment[1], assignment[2]):
            return f"{assignment[1]}={self._swap(assignment[2], assignment[1], place)}"
        return self.text(word, place)

    def _flag(self, flag: Flag, place: str) -> Flag:
        if flag.value is None:
            return flag
        if flag.name in _SECRET_FLAGS:
            return replace(flag, value=self._swap(flag.value, flag.name, place))
        return replace(flag, value=self._word(flag.value, place))

    def _unreproducible(self, part: Unreproducible) -> Unreproducible:
        what, reason, fix = map(self._shown, (part.what, part.reason, part.fix))
        return replace(part, what=what, reason=reason, fix=fix)

    def _shown(self, text: str) -> str:
        return without_canaries(self.text(text))


def _is_harmless(name: str, value: str) -> bool:
    is_listed = _HARMLESS_NAME.fullmatch(name) or _HARMLESS_VALUE.fullmatch(value)
    return bool(is_listed) or is_path(value) or (name in NO_PROXY and is_a_host_list(value))
