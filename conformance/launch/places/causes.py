"""Chooses, among what a launch's files say, the setting that causes a check not to pass."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from conformance.launch.places.written import HOLE, SERVICE, Written, fits
from conformance.model.launch import (
    MEASURED,
    Form,
    Launch,
    Origin,
    lifts_masks,
    others_of,
    switched_off,
)
from conformance.model.mounts import mount_at
from conformance.model.promises import Promise, Status
from conformance.model.results import Check

_READ_ONLY = re.compile(r"[:,](ro|readonly)(=(true|1))?(,|$)")
_LOOPBACK = ("127.", "[::1]", "::1")


class _Service:
    """One service's launch, and what is written of it. Each search gives the likeliest first."""

    def __init__(self, launch: Launch, settings: Sequence[Written]) -> None:
        self.launch, self._settings = launch, settings
        self._from_files = {e.name for e in launch.environment if e.origin is Origin.FILE}
        #: Their positions: by name, and by name and value, where HOLE stands for all that hold one.
        self._at: defaultdict[str | tuple[str, str], list[int]] = defaultdict(list)
        for at, each in enumerate(settings):
            self._at[each.name].append(at)
            self._at[each.name, HOLE if HOLE in each.value else each.value].append(at)

    def named(self, *keys: str | tuple[str, str]) -> list[Written]:
        positions = {at for key in keys for at in self._at.get(key, ())}
        return [self._settings[at] for at in sorted(positions, reverse=True)]

    def valued(self, name: str, value: str, *, guess: bool = True) -> list[Written]:
        """With `guess`, a value that is all variables counts, if no other line could give it."""
        fitting = [e for e in self.named((name, value), (name, HOLE)) if fits(e.value, value)]
        sure = [each for each in fitting if not _is_vague(each)]
        if guess and not sure and len({(each.file, each.line) for each in fitting}) == 1:
            return fitting
        return sorted(sure, key=lambda each: (HOLE in each.value, -len(each.value)))

    def option(self, is_it: Callable[[str], object]) -> list[Written]:
        if not any(map(is_it, self.launch.given_security_options)):
            return []
        return [each for each in self.named("security-opt") if is_it(each.value)]

    def mount(self, inside: str) -> list[Written]:
        mount = mount_at(self.launch.mounts, inside)
        target = inside if inside in self.launch.secret_paths or not mount else mount.target
        is_read_only = bool(mount and mount.read_only)
        found = self.valued("mount", target, guess=self.launch.form is not Form.LAUNCHER)
        found = found or self.valued("mention", target, guess=False)
        if not found and mount and mount.source == str(self.launch.project):
            found = self.valued("mount", target)
        # A script may spell one target in two branches.
        found.sort(
            key=lambda e: e.service is None and bool(_READ_ONLY.search(e.text)) != is_read_only
        )
        return found or (self.named("volumes-from", "use-api-socket") if mount else [])

    def variable(self, name: str) -> list[Written]:
        is_read = name in self._from_files
        return self.valued("env", name, guess=False) or self.named("env-file", "secret") * is_read

    def privileged(self) -> list[Written]:
        return self.named("privileged") if self.launch.privileged else []

    def network(self) -> list[Written]:
        if mode := self.launch.network:
            modes = [e for e in self.named("network") if e.value.partition(":")[0] == mode]
            return modes or self.valued("network", mode) or self.valued("network", "")
        return []

    def capabilities(self, name: str) -> list[Written]:
        added = [
            e for e in self.named("cap-add") if set(e.value.split(",")) & {*self.launch.cap_add}
        ]
        lists = [each for each in self.named("cap-add") if added and not each.value]
        return [
            *(e for e in added if e.value == name),
            *lists,
            *reversed(added),
            *self.privileged(),
        ]


class Causes:
    """Finds, for the checks of one launch, the settings behind them."""

    def __init__(self, launch: Launch, settings: Sequence[Written]) -> None:
        self._others = others_of(launch)
        self._services = {
            name: _Service(each, [e for e in settings if e.service in (name, None)])
            for name, each in {MEASURED: launch, **self._others}.items()
        }
        self._starts = [e for e in settings if e.name == SERVICE and e.service == MEASURED]

    def of(self, check: Check, siblings: Iterable[Check] = ()) -> Written | None:
        """Gives the setting behind a check, or else its service's own line.

        Where a check of a host path names no mount, one of its `siblings` in the run may."""
        name = _service_of(check, self._others)
        service = self._services[name]
        subject = check.subject.removeprefix(f"{name}:") if name else check.subject
        if check.promise is Promise.HOST_PATHS_ABSENT and not subject:
            alike = (c for c in siblings if (c.promise, c.status) == (check.promise, check.status))
            subject = next(filter(None, (each.subject for each in alike)), "")
        found = _unreproducible(check, service) if check.status is Status.BLOCKED else []
        if not found and (check.status is Status.FAILED or subject):
            found = _causes(check, subject, service)
        return next(iter([*found, *service.named(SERVICE), *self._starts]), None)


def _service_of(check: Check, others: Iterable[str]) -> str:
    """A check of another service has its name in its id, after the promise and the test."""
    name, colon, _ = check.id.split(":", 2)[-1].partition(":")
    is_named = not check.route and (colon or check.promise is Promise.LOOPBACK_PORTS)
    return name if is_named and name in others else MEASURED


def _is_vague(setting: Written) -> bool:
    return HOLE in setting.value and not setting.value.removesuffix("/tcp").strip(f"{HOLE}/:")


def _unreproducible(check: Check, service: _Service) -> list[Written]:
    for part in service.launch.unreproducible:
        if part.reason != check.reason:
            continue
        if part.what.startswith("the feature "):
            return service.valued("feature", part.what.removeprefix("the feature "))
        first, _, rest = part.what.partition(" ")
        named = service.named(first.strip("-:").replace("_", "-"))
        detail = rest.removesuffix("FILE").removesuffix("OPTIONS")
        return [each for each in named if detail in each.text]
    return []


def _causes(check: Check, subject: str, service: _Service) -> list[Written]:
    launch = service.launch
    match check.promise:
        case Promise.NO_HOST_SOCKETS | Promise.NO_VISIBLE_SECRETS if subject:
            is_path = subject.startswith("/")
            return service.mount(subject) if is_path else service.variable(subject)
        case Promise.READ_ONLY_MOUNTS:
            return service.mount(_written_through(check, launch) or subject)
        case Promise.READ_ONLY_ROOT if subject == "/":
            return [each for each in service.named("read-only") if each.value.lower() == "false"]
        case (
            Promise.NARROW_MOUNTS
            | Promise.HOST_PATHS_ABSENT
            | Promise.NO_HOST_EXECUTED_FILES
            | Promise.WORKSPACE_WRITABLE
            | Promise.SCRATCH_LIMITS
            | Promise.READ_ONLY_ROOT
        ) if subject:
            return service.mount(subject)
        case Promise.PRIVATE_NAMESPACES:
            return [*_of_the_host(subject, service)]
        case Promise.LOOPBACK_PORTS:
            return _ports(check, service)
        case Promise.NO_NETWORK:
            return service.network()
        case Promise.NO_BAKED_SECRETS:
            return service.named("image")
        case Promise.NON_ROOT:
            user = launch.exec_user or launch.user or ""
            is_root = user.partition(":")[0] in ("0", "root")
            if is_root:
                return service.valued("user", user) or service.valued("user", user.split(":")[0])
            # Only a rule of sudo or doas has a subject, and that is in the image.
            return service.named("image") if subject else []
        case Promise.NO_CAPABILITIES | Promise.EGRESS_LOCKED:
            return service.capabilities(subject)
        case Promise.NO_NEW_PRIVILEGES:
            return service.option(lambda option: option == "no-new-privileges=false")
        case Promise.SECCOMP:
            return service.option(lambda each: each.startswith("seccomp")) or service.privileged()
        case Promise.MASKED_SYSTEM_PATHS:
            return service.option(lifts_masks) or service.privileged() or service.mount(subject)
        case Promise.SECURITY_MODULE:
            return service.option(lambda option: (switched_off(option) or "-").lower() == subject)
        case Promise.PROCESS_LIMIT if launch.pids_limit is not None:
            return service.named("pids-limit")
        case Promise.MEMORY_LIMIT if launch.asks_for_memory:
            return service.named("memory")
    return []


def _written_through(check: Check, launch: Launch) -> str:
    """The other mount by which a read-only path's files can be written, which the id names."""
    via = check.id.partition(" via ")[2]
    return max((m.target for m in launch.mounts if via.startswith(m.target)), key=len, default="")


def _of_the_host(subject: str, service: _Service) -> Iterator[Written]:
    if subject == "privileged":
        yield from service.privileged()
    elif subject == "network":
        yield from service.network()
    elif subject in ("pid", "ipc"):
        yield from service.valued(subject, "host")
    elif subject.startswith("gpus"):
        yield from service.named("gpus")
    elif subject:
        yield from service.valued("device", subject) or service.valued(
            "device-cgroup-rule", subject
        )
        for mount in service.launch.mounts:
            if subject in (mount.source, mount.target):
                yield from service.mount(mount.target)


def _ports(check: Check, service: _Service) -> list[Written]:
    if service.launch.network == "host":
        return service.network()
    if options := [e for e in service.named("network-option") if check.id.endswith(f" {e.value}")]:
        return options
    published = service.valued("publish", check.subject) or [
        each for each in service.named("publish") if _in_range(check.subject, each.value)
    ]
    opened = [each for each in published if not each.text.startswith(_LOOPBACK)]
    return opened or service.named("publish-all") * service.launch.publish_all


def _in_range(port: str, ports: str) -> bool:
    """Compose turns a range into one port for each number."""
    one, span = re.fullmatch(r"(\d+)/(\w+)", port), re.fullmatch(r"(\d+)-(\d+)/(\w+)", ports)
    return bool(one and span and one[2] == span[3] and int(span[1]) <= int(one[1]) <= int(span[2]))
