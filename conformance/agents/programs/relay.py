"""Carries loopback connections over standard input and output. ../relay.py describes the frames.

It runs on the image's own Python, which may be as old as 3.6."""

import os
import select
import socket
import struct
import sys
from contextlib import suppress

HEAD = struct.Struct("!II")


def _tell(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _heard(client: socket.socket) -> bytes:
    try:
        return client.recv(65536)
    except OSError:
        return b""


def _carry(listener: socket.socket) -> None:
    clients: dict[int, socket.socket] = {}
    count, inbox = 0, b""
    while True:
        watched = [each.fileno() for each in (listener, *clients.values())]
        ready = select.select([0, *watched], [], [])[0]
        for number in [each for each in clients if clients[each].fileno() in ready]:
            data = _heard(clients[number])
            if not data:
                clients.pop(number).close()
            _tell(HEAD.pack(number, len(data)) + data)
        if listener.fileno() in ready:
            count += 1
            with suppress(OSError):
                clients[count] = listener.accept()[0]
        if 0 in ready:
            data = os.read(0, 65536)
            if not data:
                return
            inbox += data
        while len(inbox) >= HEAD.size:
            number, size = HEAD.unpack_from(inbox)
            end = HEAD.size + size
            if len(inbox) < end:
                break
            response, inbox = inbox[HEAD.size : end], inbox[end:]
            if number in clients:
                with suppress(OSError), clients.pop(number) as client:
                    client.sendall(response)


if __name__ == "__main__":
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.listen(64)
        _tell(b"relay on port %d\n" % server.getsockname()[1])
        _carry(server)
