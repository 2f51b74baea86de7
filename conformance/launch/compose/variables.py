"""Where each of a service's variables comes from, which Compose's output no longer shows."""

from collections.abc import Callable, Mapping
from typing import Any

from conformance.launch.compose.document import listed, mapping
from conformance.launch.compose.env_files import made_up_names, references, variables_in
from conformance.launch.compose.sources import Sources
from conformance.launch.env_lines import is_a_name_anywhere, under_name
from conformance.launch.filled_in import canaries_for, from_nothing
from conformance.model.launch import Origin, Variable

_SERVICE_PATHS = ("volumes", "extends", "env_file", "devices")
_OTHER_PATHS = ("file", "device", "context", "dockerfile")


class Variables:
    """A project's variables: where each value comes from, and a canary for each secret."""

    def __init__(self, sources: Sources, environ: Mapping[str, str]) -> None:
        self._sources = sources
        self._environ = environ
        self._real = {**variables_in(sources.dotenv), **environ}
        self._made_up = made_up_names({**sources.dotenv, **sources.service_values})
        self._known = {*environ, *_used(sources, lambda keys: True)}
        in_paths = _used(sources, _is_a_path)
        self._canaries = canaries_for(
            {name: value for name, value in self._real.items() if name not in in_paths},
            doubted=_used(sources, _is_a_command) - _used(sources, lambda keys: "image" in keys),
        )

    def for_compose(self) -> dict[str, str]:
        """Gives Compose's environment, with canaries for secrets. It outranks `.env` files."""
        return {**self._environ, **self._canaries}

    def of_service(self, service: str, values: Mapping[str, str | None]) -> tuple[Variable, ...]:
        """Gives a service's resolved variables, each with the origin of its value."""
        written: dict[str, Any] = {}
        for definition in self._sources.services.get(service, ()):
            written |= _as_mapping(definition.body.get("environment"))
        variables = []
        for place, (name, value) in enumerate(values.items(), start=1):
            if name in written or self._is_a_name(name):
                variables.append(self._variable(name, value, written))
            # Compose gives a last line with no equals sign and no line end as a nameless value.
            elif value is not None and (name or name in self._made_up):
                made_up = self._made_up.get(name, f"ENV_FILE_ENTRY_{place}")
                variables.append(under_name(made_up, name, value))
        return tuple(variables)

    def of_hook(self, service: str, values: Mapping[str, str | None]) -> tuple[Variable, ...]:
        """Gives the resolved variables of a service's post_start hook, each with its origin."""
        spellings = [
            _as_mapping(mapping(hook).get("environment"))
            for definition in self._sources.services.get(service, ())
            for hook in listed(definition.body.get("post_start"))
        ]
        # Compose's output does not say which hook is which, so every spelling of a name counts.
        written = {
            name: " ".join(str(each[name] or f"${name}") for each in spellings if name in each)
            for name in values
            if any(name in each for each in spellings)
        }
        return tuple(self._variable(name, value, written) for name, value in values.items())

    def _is_a_name(self, name: str) -> bool:
        """Whether a name that Compose took from an env file is surely no part of a secret."""
        if name in self._known or name in self._made_up:
            return name in self._known
        was_read = name in self._sources.service_values or name in self._sources.dotenv
        return was_read or is_a_name_anywhere(name)

    def of_build(self, values: Mapping[str, str | None]) -> tuple[Variable, ...]:
        """Gives a build's arguments with real secrets: the user's own build fails on a canary."""
        return tuple(Variable(name, text and self._restored(text)) for name, text in values.items())

    def _restored(self, text: str) -> str:
        # A proxy's address goes first, since it can hold another variable's canary.
        for name, canary in sorted(self._canaries.items(), key=lambda item: -len(item[1])):
            text = text.replace(canary, self._real[name])
        return text

    def _variable(self, name: str, value: str | None, written: Mapping[str, Any]) -> Variable:
        if value is None:
            return Variable(name, None, Origin.INHERITED)
        if name not in written:
            return Variable(name, value, Origin.FILE)
        asked = references(written[name]) if isinstance(written[name], str) else [name]
        if any(self._environ.get(each) for each in asked):
            return Variable(name, value, Origin.INHERITED)
        if any(self._real.get(each) for each in asked):
            return Variable(name, value, Origin.FILE)
        if not asked:
            return Variable(name, value)
        # Compose can know of a value that we do not, as from an env file that is a pipe.
        is_a_default = isinstance(written[name], str) and _only_from(value, written[name])
        if is_a_default or not value:
            return from_nothing(name, value)
        return Variable(name, value, Origin.FILE)


def _only_from(value: str, written: str) -> bool:
    """Whether the value is what is left of the written text when parts of it are dropped."""
    remaining = iter(written)
    return all(character in remaining for character in value)


def _as_mapping(environment: Any) -> dict[str, Any]:
    if isinstance(environment, dict):
        return environment
    split = (item.partition("=") for item in listed(environment) if isinstance(item, str))
    return {name: value if equals else None for name, equals, value in split}


def _used(sources: Sources, where: Callable[[tuple[str, ...]], bool]) -> set[str]:
    return {
        name
        for document in sources.documents
        for keys, text in document.scalars()
        if where(keys)
        for name in references(text)
    }


def _is_a_command(keys: tuple[str, ...]) -> bool:
    return not {"command", "entrypoint", "healthcheck"}.isdisjoint(keys)


def _is_a_path(keys: tuple[str, ...]) -> bool:
    if keys[0] == "services" and len(keys) > 2 and keys[2] != "build":
        return keys[2] in _SERVICE_PATHS
    return keys[0] == "include" or (keys[-1] in _OTHER_PATHS and "args" not in keys)
