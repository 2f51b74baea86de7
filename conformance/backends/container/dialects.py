"""Spells an engine's flag as the user's own form of launch writes that setting."""

import json
import re
from dataclasses import replace

from conformance.base.quoting import for_compose, for_systemd, quoted
from conformance.launch.mounts import mount_flag
from conformance.model.engine import EngineFacts
from conformance.model.launch import BRIDGE, Flag, Form, Launch

_WITH_A_SPACE = ("--volume", "--tmpfs", "--publish", "--user", "--ulimit")
_NO_ADDRESS = f"{BRIDGE}inhibit_ipv4"
_SHORT = {"--volume": "-v", "--publish": "-p"}


class Dialect:
    """The flags of `docker run`, as a run line and a launcher write them."""

    def no_gateway(self, engine: EngineFacts) -> str:
        """Says how a network is made on which the host has no address."""
        by_dns = engine.flavour.gateway_only_for_dns
        return f"`network create` with {'--disable-dns' if by_dns else f'-o {_NO_ADDRESS}=true'}"

    def new(self, flag: Flag) -> str:
        """Spells a setting that is to be added."""
        if flag.value is None:
            return flag.name
        gap = " " if flag.name in _WITH_A_SPACE else "="
        return f"{_SHORT.get(flag.name, flag.name)}{gap}{quoted(flag.value)}"

    def old(self, flag: Flag) -> str:
        """Names a setting that is to be removed, wherever the form may hold it."""
        return self.new(flag)

    def entry(self, name: str) -> str:
        """Names any one value of a flag, to follow "the" or "each"."""
        return _SHORT.get(name, name)

    def workspace(self, target: str) -> str:
        """Spells a writable mount of the project."""
        return f'-v "$PWD":{quoted(target)}:rw'


class _File(Dialect):
    def workspace(self, target: str) -> str:
        return self.new(Flag("--volume", f"/path/to/project:{target}"))


_COMPOSE_VALUES = {
    "--read-only": "read_only",
    "--privileged": "privileged",
    "--user": "user",
    "--userns": "userns_mode",
    "--pids-limit": "pids_limit",
    "--memory": "mem_limit",
    "--network": "network_mode",
    "--pid": "pid",
    "--ipc": "ipc",
    "--gpus": "gpus",
}
_COMPOSE_LISTS = {
    "--volume": "volumes",
    "--tmpfs": "tmpfs",
    "--publish": "ports",
    "--device": "devices",
    "--device-cgroup-rule": "device_cgroup_rules",
    "--cap-add": "cap_add",
    "--cap-drop": "cap_drop",
    "--security-opt": "security_opt",
}


class _Compose(_File):
    def no_gateway(self, engine: EngineFacts) -> str:
        if engine.flavour.gateway_only_for_dns:
            return f"{super().no_gateway(engine)}, as an external network"
        return f'`driver_opts: {{{_NO_ADDRESS}: "true"}}`'

    def new(self, flag: Flag) -> str:
        if flag.name == "--ulimit":
            name, _, limits = (flag.value or "").partition("=")
            return f"`ulimits: {{{name}: {limits.partition(':')[0]}}}`"
        value = "true" if flag.value is None else for_compose(flag.value)
        value = value if re.fullmatch(r"[\w=-]+", value) else _string(value)
        if flag.name in _COMPOSE_LISTS:
            return f"`{_COMPOSE_LISTS[flag.name]}: [{value}]`"
        key = _COMPOSE_VALUES.get(flag.name)
        return f"`{key}: {value}`" if key else f"the setting that gives {super().new(flag)}"

    def entry(self, name: str) -> str:
        return f"`{_COMPOSE_LISTS[name]}` entry"


#: These count beside dockerComposeFile too.
_DEVCONTAINER_KEYS = {
    "--cap-add": "capAdd",
    "--security-opt": "securityOpt",
    "--privileged": "privileged",
    "--volume": "mounts",
}


class _Devcontainer(_File):
    """An item is named apart from its list: a second key would silently replace the first."""

    def new(self, flag: Flag) -> str:
        if flag.name == "--user":
            return _remote_user(flag)
        if flag.name == "--privileged":
            return '`"privileged": true`'
        if flag.name == "--volume":
            return f"`{_string(_as_fields(flag.value or ''))}` in `mounts`"
        if flag.name == "--publish":
            return f"`{_string(flag.value or '')}` in `appPort`, in place of the port's entry"
        if key := _DEVCONTAINER_KEYS.get(flag.name):
            return f"`{_string(flag.value or '')}` in `{key}`"
        return f"`{_string(_as_a_word(flag))}` in `runArgs`"

    def old(self, flag: Flag) -> str:
        said = re.sub(r" in (`\w+`)$", r" from \1", self.new(flag))
        is_keyed = flag.name in _DEVCONTAINER_KEYS
        return said + " (it may also come from `runArgs` or a feature)" * is_keyed

    def entry(self, name: str) -> str:
        return f"`{_DEVCONTAINER_KEYS.get(name, 'appPort')}` or `{name}` entry"

    def workspace(self, target: str) -> str:
        mount = f"type=bind,source=${{localWorkspaceFolder}},target={target}"
        return f'`"workspaceMount": {_string(mount)}` and `"workspaceFolder": {_string(target)}`'


class _ComposeDevcontainer(_Compose):
    """Beside dockerComposeFile, `runArgs` has no effect and `mounts` cannot be read-only."""

    def new(self, flag: Flag) -> str:
        if flag.name == "--user":
            return _remote_user(flag)
        return f"{super().new(flag)} in the compose file"

    def old(self, flag: Flag) -> str:
        if key := _DEVCONTAINER_KEYS.get(flag.name):
            return f"{self.new(flag)} (it may also come from `{key}` or a feature)"
        return self.new(flag)

    def entry(self, name: str) -> str:
        key = _DEVCONTAINER_KEYS.get(name)
        return f"`{key}` or {super().entry(name)}" if key else super().entry(name)


#: Memory= and AppArmor= are missing, since a Podman before 5 refuses a unit that has them.
_UNIT_KEYS = {
    "--read-only": "ReadOnly",
    "--user": "User",
    "--userns": "UserNS",
    "--pids-limit": "PidsLimit",
    "--ulimit": "Ulimit",
    "--network": "Network",
    "--volume": "Volume",
    "--tmpfs": "Tmpfs",
    "--publish": "PublishPort",
    "--device": "AddDevice",
    "--cap-add": "AddCapability",
    "--cap-drop": "DropCapability",
}
#: By how a security option starts.
_UNIT_SECURITY = {
    "no-new-privileges": "NoNewPrivileges=true",
    "label=disable": "SecurityLabelDisable=true",
    "label=type:": "SecurityLabelType=",
    "seccomp=": "SeccompProfile=",
    "unmask=": "Unmask=",
}


class _Quadlet(_File):
    def no_gateway(self, engine: EngineFacts) -> str:
        return "`DisableDNS=true` in its .network unit"

    def new(self, flag: Flag) -> str:
        value = flag.value and for_systemd(flag.value)
        if key := _UNIT_KEYS.get(flag.name):
            return f"`{key}={value or 'true'}`"
        for start, assignment in _UNIT_SECURITY.items() if flag.name == "--security-opt" else ():
            if value and value.startswith(start):
                return f"`{assignment}{value.removeprefix(start)}`"
        return f"`PodmanArgs={_as_a_word(replace(flag, value=value))}`"

    def old(self, flag: Flag) -> str:
        said = self.new(flag)
        return said if "PodmanArgs=" in said else f"{said} (it may also come from `PodmanArgs=`)"

    def entry(self, name: str) -> str:
        return f"`{_UNIT_KEYS[name]}=` entry"


RUN_LINE = Dialect()


def dialect_of(launch: Launch) -> Dialect:
    """Gives the way in which the owner of a launch writes its settings."""
    if launch.form is Form.DEVCONTAINER:
        return _ComposeDevcontainer() if launch.service else _Devcontainer()
    return {Form.COMPOSE: _Compose(), Form.QUADLET: _Quadlet()}.get(launch.form, RUN_LINE)


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _as_a_word(flag: Flag) -> str:
    return flag.name if flag.value is None else f"{flag.name}={flag.value}"


def _remote_user(flag: Flag) -> str:
    return f'`"remoteUser": {_string(flag.value or "")}`'


def _as_fields(volume: str) -> str:
    source, _, target = volume.removesuffix(":ro").partition(":")
    kind = "bind" if "/" in source else "volume"
    fields = mount_flag({"type": kind, "source": source, "target": target}.items()).value
    return f"{fields}{',readonly' * volume.endswith(':ro')}"
