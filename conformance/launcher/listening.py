"""Answers on the sockets of a launcher's machine: that of our shims, and a decoy SSH agent."""

import marshal
import os
import select
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from conformance.base.textfile import MEGABYTE
from conformance.launcher.calls import Call, Reply

#: Is given the program's name, and its call. That call's engine is not known yet.
OnCall = Callable[[str, Call], Reply]
_LIST_KEYS, _KEYS, _FAILURE = b"\x0b", b"\x0c", b"\x05"


@contextmanager
def listening(shims: socket.socket, on_call: OnCall, agent: socket.socket) -> Iterator[None]:
    """Serves both sockets until the block ends."""
    handlers: dict[socket.socket, Callable[[socket.socket], None]] = {
        shims: lambda client: _take_call(client, on_call),
        agent: _list_a_key,
    }
    ours, theirs = socket.socketpair()

    def accept() -> None:
        while theirs not in (ready := select.select([theirs, *handlers], [], [])[0]):
            work = (handlers[ready[0]], ready[0].accept()[0])
            threading.Thread(target=_serve, args=work, daemon=True).start()

    thread = threading.Thread(target=accept, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ours.close()
        thread.join()
        theirs.close()


def _serve(handler: Callable[[socket.socket], None], client: socket.socket) -> None:
    with client, suppress(OSError, ValueError):
        handler(client)


def _take_call(client: socket.socket, on_call: OnCall) -> None:
    with client.makefile("rb") as request:
        cwd, how, count, *rest = os.fsdecode(request.read(4 * MEGABYTE)).split("\0")
    environ = dict(each.partition("=")[::2] for each in rest[int(count) :])
    program, *words = rest[: int(count)]
    reply = on_call(program, Call("", tuple(words), cwd, environ, "t" in how, "&" in how))
    answer = (
        reply.out,
        reply.err,
        reply.status,
        dict(reply.files),
        reply.reads_input,
        reply.input_goes_to,
    )
    client.sendall(marshal.dumps(answer))


def _list_a_key(client: socket.socket) -> None:
    """Speaks SSH's agent protocol: it has one public key, and refuses all else."""

    def framed(data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + data

    key = framed(framed(b"ssh-ed25519") + framed(bytes(32))) + framed(b"decoy")
    while request := client.recv(MEGABYTE):
        if len(request) > 4 or (request := request + client.recv(MEGABYTE)):
            listed = _KEYS + struct.pack(">I", 1) + key
            client.sendall(framed(listed if request[4:5] == _LIST_KEYS else _FAILURE))
