"""Fills in a devcontainer's ${...} variables."""

import hashlib
import json
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.base.textfile import MEGABYTE
from conformance.launch.devcontainer.settings import Text
from conformance.launch.filled_in import canaries_for, from_nothing
from conformance.model.launch import Origin, Variable

_REFERENCE = re.compile(r"\$\{(\w+)(?::([^:{}]*)(?::([^}]{0,4096}))?)?\}")
_SOURCE = re.compile(r"\b((?:source|src)=)([^,]*)")
_LOCAL = ("localEnv", "env")
_DIGITS = "0123456789abcdefghijklmnopqrstuv"


@dataclass(frozen=True)
class Variables:
    """What a devcontainer's ${...} references are filled in from."""

    file: Path
    project: Path
    environ: Mapping[str, str] = field(repr=False)
    workspace: str = ""

    def real(self, text: str) -> str:
        """Fills in a text with real values, for paths and builds, which a canary would break."""
        return self._fill(text, self.environ, {})

    def mount(self, text: str) -> str:
        """Fills in the fields of a `--mount`, with real values."""
        if "type=bind" not in text.lower():
            text = _SOURCE.sub(lambda found: found[1] + self.volume_name(found[2]), text)
        return self.real(text)

    def volume_name(self, text: str) -> str:
        """Fills in a volume's name, with x for the spaces or accents of a folder's name in it."""
        if "FolderBasename}" not in text:
            return self.real(text)
        return re.sub(r"[^A-Za-z0-9_.-]|^[_.-]", "x", self.real(text))

    def safe(self, text: str, inside: Mapping[str, str] | None = None) -> str:
        """Fills in a text with canaries for secrets. ${containerEnv:NAME} reads `inside`."""
        return self._fill(text, self._without_secrets, inside or {})

    def variable(self, name: str, value: Text, inside: Mapping[str, str]) -> Variable:
        """Makes the variable for an entry of containerEnv or remoteEnv, with its origin."""
        text = spelled(value)
        filled = self.safe(text, inside)
        if self.inherits(text) or any(each in inside for each in asked_of_container(text)):
            return Variable(name, filled, Origin.INHERITED)
        return from_nothing(name, filled) if _asked(text, *_LOCAL) else Variable(name, filled)

    def inherits(self, text: str) -> bool:
        """Whether the text takes a value from a variable that is set on this machine."""
        return any(self.environ.get(name) for name in _asked(text, *_LOCAL))

    @cached_property
    def _without_secrets(self) -> dict[str, str]:
        return {**self.environ, **canaries_for(self.environ)}

    @cached_property
    def _fixed(self) -> dict[str, str]:
        return {
            "localWorkspaceFolder": str(self.project),
            "localWorkspaceFolderBasename": self.project.name,
            "containerWorkspaceFolder": self.workspace,
            "containerWorkspaceFolderBasename": posixpath.basename(self.workspace),
            "devcontainerId": _identifier(self.file, self.project),
        }

    def _fill(self, text: str, local: Mapping[str, str], inside: Mapping[str, str]) -> str:
        length = len(text)

        def value_of(found: re.Match[str]) -> str:
            nonlocal length
            kind, name, default = found.groups()
            if kind not in (*_LOCAL, "containerEnv"):
                value = self._fixed.get(kind, found[0])
            elif name:
                value = (local if kind in _LOCAL else inside).get(name, default or "")
            else:
                raise BadInput(f"${{{kind}}} names no variable; write ${{{kind}:NAME}}")
            if (length := length + len(value)) > MEGABYTE:
                raise BadInput("its variables expand past the limit of 1 MB")
            return value

        return _REFERENCE.sub(value_of, text)


def spelled(value: Text) -> str:
    """Gives a JSON value as text: a string as it is, and anything else as JSON spells it."""
    return value if isinstance(value, str) else json.dumps(value)


def asked_of_container(text: str) -> list[str]:
    """Lists the names that the text asks for with ${containerEnv:NAME}."""
    return _asked(text, "containerEnv")


def _asked(text: str, *kinds: str) -> list[str]:
    return [name for kind, name, _ in _REFERENCE.findall(text) if kind in kinds]


def _identifier(file: Path, project: Path) -> str:
    """As the specification defines it: a hash of the two labels, in 52 digits of base 32."""
    labels = {"devcontainer.config_file": str(file), "devcontainer.local_folder": str(project)}
    text = json.dumps(labels, separators=(",", ":"), ensure_ascii=False)
    number = int.from_bytes(hashlib.sha256(text.encode(errors="surrogateescape")).digest())
    return "".join(_DIGITS[number >> shift & 31] for shift in range(255, -1, -5))
