"""Turns the service of one `.container` unit into a launch."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from conformance.base.errors import BadInput
from conformance.launch.quadlet.command import Command, Manager, command_of
from conformance.launch.quadlet.resources import with_resource
from conformance.launch.quadlet.unit import Unit
from conformance.launch.run_line import read_run_line
from conformance.launch.secrecy import hidden
from conformance.model.launch import Flag, Form, Launch, Unreproducible, with_unreproducible
from conformance.model.promises import Promise

_ON_THE_HOST = ("ExecCondition", "ExecStartPre", "ExecStartPost")
_LIMITS = ("MemoryMax", "TasksMax", "LimitNPROC", "IPAddressDeny", "PrivateNetwork")


def read_container(unit: Unit, units: Mapping[str, Unit], manager: Manager) -> Launch:
    """Reads a container's service, with the volumes, networks and build that it needs.

    `units` holds every service of the folder, by name. Raises BadInput."""
    command = _command(unit, manager)
    try:
        launch = read_run_line(["podman", *command.arguments], command.folder, command.environ)
    except BadInput as error:
        raise BadInput(f"{unit.source}: {str(error).removeprefix('the run line: ')}") from None
    for needed in (units[name] for name in dict.fromkeys(unit.needs()) if name in units):
        if needed.source.suffix != ".container":
            launch = with_resource(launch, needed.source.suffix, _command(needed, manager))
    if socket := _socket_of(unit):
        launch = with_unreproducible(launch, _activated_by(socket))
    unset = (f"${name} is not set here, and reads as empty" for name in command.unset)
    return replace(
        launch,
        form=Form.QUADLET,
        project=unit.source.parent,
        origin=str(unit.source),
        service=unit.source.stem,
        files=command.files,
        differences=(*launch.differences, *unset),
        not_measured=(*launch.not_measured, *_not_measured(unit, launch)),
    )


def _command(unit: Unit, manager: Manager) -> Command:
    try:
        return command_of(unit, manager)
    except BadInput as error:
        raise BadInput(hidden(f"{unit.source}: {error}", manager.environ)) from None


def _socket_of(unit: Unit) -> str | None:
    """systemd hands a service the sockets of the `.socket` unit of its own name, unasked."""
    own = unit.name.removesuffix(".service") + ".socket"
    named = [name for each in unit.every("Service", "Sockets") for name in each.split()]
    is_there = own in unit.needs() or (unit.source.parent / own).exists()
    return next(iter(named), own if is_there else None)


def _activated_by(socket: str) -> Unreproducible:
    return Unreproducible(
        f"the unit {socket}",
        f"systemd listens on the host for the container, and {socket} is not read",
        "publish the port with PublishPort=127.0.0.1:..., in place of a socket unit",
        (Promise.LOOPBACK_PORTS, Promise.NO_HOST_SOCKETS),
    )


def _not_measured(unit: Unit, launch: Launch) -> Iterator[str]:
    hooks = [key for key in _ON_THE_HOST if unit.every("Service", key)]
    hooks += ["another ExecStart"] * (len(unit.every("Service", "ExecStart")) > 1)
    for key in hooks:
        yield f"what {key}= does: it would run on the host"
    for key in _LIMITS:
        if unit.every("Service", key):
            yield f"{key}=: systemd applies it, and the sandbox is started without systemd"
    if Flag("--sdnotify", "container") in launch.left_out:
        yield "the socket that Notify=true gives the container, to tell systemd that it is ready"
