"""Answers the requests that concern containers, their streams and their events."""

import base64
import json
import secrets
import struct
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conformance.launcher.api.client import read_filters
from conformance.launcher.api.create import create_words
from conformance.launcher.api.fields import flags, operand
from conformance.launcher.api.libpod import libpod_words
from conformance.launcher.api.request import Request, Route
from conformance.launcher.api.wire import Refused, Unspelled
from conformance.launcher.calls import Reply

MAX_EXECS = 10_000
#: How often to look for a start that did not come through this socket, and how long events last.
_PATIENCE = 1.0
_FOLDER_MODE = 1 << 31 | 0o755


@dataclass
class _Exec:
    container: str
    options: list[str]
    command: list[str]
    #: None until it has been started.
    status: int | None = None


class Containers:
    """The requests for containers, with the execs and streams that wait for a start."""

    def __init__(self, keep: Path, ended: threading.Event) -> None:
        self._keep, self._ended = keep, ended
        self._execs: dict[str, _Exec] = {}
        self._attaching: list[str] = []
        self._changed = threading.Condition()
        one = "/containers/([^/]+)"
        self.routes: tuple[Route, ...] = (
            ("GET /containers/json", _list),
            ("POST /containers/create", self._create),
            (f"POST {one}/(?:start|restart)", self._start),
            (f"POST {one}/attach", self._attach),
            (f"POST {one}/wait", self._wait),
            (f"POST {one}/(stop|kill)", _stop),
            (f"POST {one}/shouldrestart", lambda request, name: request.reply(404)),
            (f"DELETE {one}", _remove),
            (f"GET {one}/logs", _logs),
            (f"HEAD {one}/archive", _describe_path),
            (f"PUT {one}/archive", _copy),
            (f"POST {one}/exec", self._create_exec),
            ("POST /exec/([^/]+)/start", self._start_exec),
            ("GET /exec/([^/]+)/json", self._inspect_exec),
            ("POST /(?:containers|exec)/[^/]+/resize", lambda request: request.reply(200)),
            ("GET /events", self._events),
        )

    def wake(self) -> None:
        """Has each stream that waits look again."""
        with self._changed:
            self._changed.notify_all()

    def _create(self, request: Request) -> None:
        query, body = request.http, request.fields()
        words = flags("name", [query.value("name").lstrip("/")])
        words += flags("platform", [query.value("platform")])
        if request.is_libpod:
            words += libpod_words(body)
        else:
            words += create_words(body, query.version, self._keep)
        request.reply(201, {"Id": request.client.run("create", *words), "Warnings": []})

    def _start(self, request: Request, name: str) -> None:
        request.client.run("start", operand(name))
        self.wake()
        request.reply(204)

    def _has_started(self, request: Request, container: str) -> bool:
        found = request.client.find("container", container)
        return found is None or found["State"]["Status"] != "created"

    def _await_start(self, request: Request, container: str) -> bool:
        """Clients attach and wait before they start a container. False if no start came."""
        with self._changed:
            while not self._has_started(request, container):
                if self._ended.is_set():
                    return False
                self._changed.wait(_PATIENCE)
        return True

    def _attach(self, request: Request, name: str) -> None:
        found = request.client.inspect("container", name)
        container, on_terminal = found["Id"], bool(found["Config"].get("Tty"))
        self._attaching.append(container)
        try:
            request.http.take_over(on_terminal)
            # Without input, it only follows the logs, as launchers do for a sidecar too.
            if self._await_start(request, container) and request.http.is_on("stdin"):
                reply = request.client.call("attach", container)
                request.http.write(_output(reply, on_terminal))
        finally:
            self._attaching.remove(container)
            self.wake()

    def _wait(self, request: Request, name: str) -> None:
        found = request.client.inspect("container", name)
        container = found["Id"]
        # Docker's client starts the container only once it has the head of this response.
        request.http.begin(200, "application/json")
        if not self._await_start(request, container):
            return
        with self._changed:
            self._changed.wait_for(lambda: container not in self._attaching)
        printed = request.client.call("wait", container).out.strip()
        status = int(printed) if printed.isdecimal() else 0
        content = status if request.is_libpod else {"StatusCode": status, "Error": None}
        request.http.write(json.dumps(content).encode() + b"\n")

    def _create_exec(self, request: Request, name: str) -> None:
        body = request.fields()
        # dockerode also sends here what only its own `start` reads.
        body.ignore("AttachStdout AttachStderr ConsoleSize DetachKeys Detach Container id")
        body.ignore("hijack stdin stream")
        switches = (("AttachStdin", "-i"), ("Tty", "-t"), ("Privileged", "--privileged"))
        options = [flag for field, flag in switches if body.is_on(field)]
        for field, flag in (("User", "-u"), ("WorkingDir", "-w"), ("Env", "-e")):
            options += [word for value in body.texts(field) if value for word in (flag, value)]
        command = body.texts("Cmd")
        body.check_all_read()
        if len(self._execs) >= MAX_EXECS:
            raise Unspelled(f"there are more execs than the limit of {MAX_EXECS}")
        container = request.client.inspect("container", name)["Id"]
        self._execs[key := secrets.token_hex(32)] = _Exec(container, options, command)
        request.reply(201, {"Id": key})

    def _exec(self, key: str) -> _Exec:
        if key not in self._execs:
            raise Refused(404, f"No such exec instance: {key}")
        return self._execs[key]

    def _start_exec(self, request: Request, key: str) -> None:
        pending, body = self._exec(key), request.fields()
        options = pending.options + ["-d"] * body.is_on("Detach")
        reply = request.client.call("exec", *options, pending.container, *pending.command)
        pending.status = reply.status
        if body.is_on("Detach"):
            request.reply(200)
        else:
            request.http.take_over(body.is_on("Tty"))
            request.http.write(_output(reply, body.is_on("Tty")))

    def _inspect_exec(self, request: Request, key: str) -> None:
        found = self._exec(key)
        process = {"tty": "-t" in found.options, "arguments": found.command[1:]}
        state = {"Running": False, "ExitCode": found.status, "ProcessConfig": process}
        request.reply(200, {"ID": key, "ContainerID": found.container, **state})

    def _events(self, request: Request) -> None:
        """Tells that each container has started and is healthy. The stream ends after a second."""
        filters = read_filters(request.http.value("filters"))
        wanted = {"label": filters.get("label", [])}
        request.http.begin(200, "application/json")
        told: set[str] = set()
        deadline = time.monotonic() + _PATIENCE * (not request.http.value("until"))
        while True:
            for found in request.client.listed("container", ["ps", "-q", "--no-trunc"], wanted):
                if found["Id"] not in told:
                    told.add(found["Id"])
                    request.http.write(_events_of(found, filters))
            with self._changed:
                if self._ended.is_set() or time.monotonic() >= deadline:
                    return
                self._changed.wait(deadline - time.monotonic())


def _events_of(found: Any, filters: dict[str, list[str]]) -> bytes:
    container, name, image = found["Id"], found["Name"].lstrip("/"), found["Config"]["Image"]
    attributes = {**(found["Config"].get("Labels") or {}), "name": name, "image": image}
    lines = ""
    for action in ("start", "health_status: healthy"):
        facts = {
            "type": ["container"],
            "container": [container, container[:12], name],
            "event": [action, action.partition(":")[0]],
        }
        if all(set(facts[key]) & set(filters.get(key) or facts[key]) for key in facts):
            actor = {"ID": container, "Attributes": attributes}
            older = {"status": action, "id": container, "from": image, "time": int(time.time())}
            lines += json.dumps({"Type": "container", "Action": action, "Actor": actor, **older})
            lines += "\n"
    return lines.encode()


def _output(reply: Reply, on_terminal: bool) -> bytes:
    """Without a terminal, each piece has a head that gives its stream and its length."""
    pieces = ((1, reply.out.encode(errors="replace")), (2, reply.err.encode(errors="replace")))
    return b"".join(
        data if on_terminal else struct.pack(">BxxxI", stream, len(data)) + data
        for stream, data in pieces
        if data
    )


def _list(request: Request) -> None:
    words = ["ps", *["-a"] * request.http.is_on("all"), "-q", "--no-trunc"]
    found = request.client.listed("container", words, read_filters(request.http.value("filters")))
    request.reply(200, [_summary(each, request.is_libpod) for each in found])


def _summary(found: Any, is_libpod: bool) -> dict[str, object]:
    config, state = found["Config"], found["State"]["Status"]
    return {
        "Id": found["Id"],
        "Names": [found["Name"].lstrip("/") if is_libpod else found["Name"]],
        "Image": config["Image"],
        "ImageID": found.get("Image", ""),
        "Labels": config.get("Labels") or {},
        "State": state,
        "Status": "Up 1 second (healthy)" if state == "running" else state.title(),
        "Ports": [],
        "Mounts": [] if is_libpod else found.get("Mounts", []),
        "HostConfig": {"NetworkMode": found.get("HostConfig", {}).get("NetworkMode", "")},
        "NetworkSettings": {"Networks": found.get("NetworkSettings", {}).get("Networks", {})},
        **({} if is_libpod else {"Created": int(time.time()), "Command": ""}),
    }


def _stop(request: Request, name: str, verb: str) -> None:
    request.client.run(verb, operand(name))
    request.reply(204)


def _remove(request: Request, name: str) -> None:
    request.client.inspect("container", name)
    request.client.run("rm", "-f", name)
    request.reply(*((200, [{"Id": name}]) if request.is_libpod else (204, None)))


def _logs(request: Request, name: str) -> None:
    request.client.inspect("container", name)
    request.http.begin(200, "application/vnd.docker.multiplexed-stream")


def _describe_path(request: Request, name: str) -> None:
    """Only a path that ends in a slash is known to be a folder."""
    request.client.inspect("container", name)
    if not (path := request.http.value("path")).endswith("/"):
        raise Refused(404, "No such path")
    stat = base64.b64encode(json.dumps({"name": path, "mode": _FOLDER_MODE}).encode())
    request.http.reply(200, None, ("X-Docker-Container-Path-Stat", stat.decode()))


def _copy(request: Request, name: str) -> None:
    target = f"{request.client.inspect('container', name)['Id']}:{request.http.value('path')}"
    request.client.run("cp", ".", target, context=request.unpacked())
    request.reply(200)
