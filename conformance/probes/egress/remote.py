"""Sockets inside the sandbox, which remote.pl or remote.mjs holds for us over a pair of FIFOs.

Each line is a word, a socket's number and arguments. Bytes are in hex.

    to it      open FAMILY TYPE PROTOCOL SOCKADDR ADDRESS PORT SOURCE-PORT, sweep (the same, but
               for the LAST PORT at its end), send BYTES, close, sync, become UID GID
    from it    hello, up, data BYTES, end ERRNO, none ERRNO (no such socket could be made)
"""

import errno
import itertools
import os
import select
import socket
import struct
import threading
import time
from collections.abc import Callable
from ipaddress import ip_address
from pathlib import Path

from conformance.base.background import background
from conformance.base.errors import Blocked
from conformance.base.timeouts import timeout
from conformance.model.egress import ICMP, TCP, UDP
from conformance.model.network import is_metadata
from conformance.stand_ins.fifos import make_fifo

#: Linux's numbers, whatever the host is.
_FAMILIES, _KINDS = {4: 2, 6: 10}, {TCP: (1, 6), UDP: (2, 17), ICMP: (2, 1)}
_UNIX, _NETLINK, _PACKET, _RAW, _ICMP6 = 1, 16, 17, 3, 58
_MOST_BYTES = 256 * 1024
_AGAIN = "check that the sandbox has processes and memory to spare, and run it again"


class Socket:
    """One socket inside."""

    def __init__(self, remote: "Remote", number: int) -> None:
        self._remote, self._number = remote, number
        self.is_up = False
        #: Whether the kernel made it at all.
        self.exists = True
        #: Why it ended: an errno, or 0 where the other side closed it.
        self.errno: int | None = None
        self.inbox = bytearray()

    @property
    def state(self) -> str:
        if self.errno is None:
            return "no answer" if self.is_up else "dropped"
        return errno.errorcode.get(self.errno, "closed")

    def send(self, data: bytes) -> None:
        """Sends a few bytes."""
        self._remote.tell("send", self._number, data.hex())

    def read(self, deadline: float) -> bytes:
        """Gives what has come, and nothing once it has ended. Raises TimeoutError."""
        with self._remote.news:
            if not self._remote.wait(lambda: self.inbox or self.errno is not None, deadline):
                raise TimeoutError
            data, self.inbox = bytes(self.inbox), bytearray()
        return data

    def close(self) -> None:
        """Closes it, so that nothing more is sent from it."""
        self._remote.tell("close", self._number)


class Remote:
    """The host's end of one such program. Threads may share it."""

    def __init__(self, folder: Path, name: str) -> None:
        """Makes NAME.in and NAME.out in a folder of ours, for the program to be started on."""
        # Opened for reading too, so that neither end waits for the other.
        self._input = make_fifo(folder, f"{name}.in", os.O_RDWR)
        self._output = make_fifo(folder, f"{name}.out", os.O_RDONLY)
        os.set_blocking(self._input, False)
        self.news, self._turn = threading.Condition(), threading.Lock()
        self._sockets: dict[int, Socket] = {}
        self._numbers = itertools.count(1)
        self._has_begun = self._is_over = False
        background(self._read)

    def begins(self, seconds: float) -> bool:
        """Waits for the program's first line. False if it was closed first, or time ran out."""
        with self.news:
            self.news.wait_for(lambda: self._has_begun or self._is_over, timeout(seconds))
        return self._has_begun

    def open(self, protocol: str, address: str, port: int, source: int = 0) -> Socket:
        """Begins to connect a TCP, UDP or ping socket, or a Unix one to a path."""
        if address.startswith("/"):
            return self._new(
                "open", _UNIX, 1, 0, (struct.pack("=H", _UNIX) + os.fsencode(address)).hex()
            )
        return self._new("open", *_spelled(protocol, address, port), source)

    def become(self, uid: int, gid: int) -> bool:
        """Makes later sockets another user's and group's, if it may. -1 keeps its own."""
        return not self._ended(self._new("become", uid, gid)).errno

    def open_netlink(self, protocol: int) -> Socket:
        """Opens a socket to the kernel."""
        return self._new("open", _NETLINK, _RAW, protocol, struct.pack("=H10x", _NETLINK).hex())

    def open_link(self, number: int) -> Socket:
        """Opens a socket that sends whole frames by an interface, and hears none."""
        return self._new("open", _PACKET, _RAW, 0, struct.pack("=H2xi12x", _PACKET, number).hex())

    def sweep(self, protocol: str, address: str, ports: range) -> None:
        """Sends a SYN or a datagram to each port. Raises Blocked if any could not be sent."""
        done = self._ended(self._new("sweep", *_spelled(protocol, address, ports[0]), ports[-1]))
        # A sandbox may have no IPv6 at all.
        if done.errno and ":" not in address:
            raise Blocked(f"the sweep of {protocol.upper()} ports met {done.state}", _AGAIN)

    def sync(self) -> None:
        """Returns once all that was asked has been done, and each socket's state is known."""
        self._ended(self._new("sync"))

    def close(self) -> None:
        """Ends the program, by the end of its input."""
        with self.news:
            self._is_over = True
            self.news.notify_all()
        with self._turn:
            if self._input >= 0:
                os.close(self._input)
            self._input = -1

    def wait(self, condition: Callable[[], object], deadline: float) -> bool:
        """Waits for a condition until then. Raises Blocked if the program ends first."""
        with self.news:
            self.news.wait_for(lambda: condition() or self._is_over, deadline - time.monotonic())
            if self._is_over and not condition():
                raise Blocked("the program that makes the attempts on the network ended", _AGAIN)
            return bool(condition())

    def tell(self, *words: object) -> None:
        """Sends one line."""
        line = memoryview(f"{' '.join(map(str, words))}\n".encode())
        with self._turn:
            while line and not self._is_over:
                if not _is_ready(self._input, select.POLLOUT, timeout(60)):
                    raise _silent()
                line = line[os.write(self._input, line[: select.PIPE_BUF]) :]

    def _new(self, verb: str, *arguments: object) -> Socket:
        number = next(self._numbers)
        made = self._sockets[number] = Socket(self, number)
        self.tell(verb, number, *arguments)
        return made

    def _ended(self, asked: Socket) -> Socket:
        if not self.wait(lambda: asked.errno is not None, time.monotonic() + timeout(60)):
            raise _silent()
        return asked

    def _read(self) -> None:
        inbox = b""
        try:
            while not self._is_over and len(inbox) < _MOST_BYTES:
                if _is_ready(self._output, select.POLLIN, 0.2):
                    if not (chunk := os.read(self._output, 1 << 16)):
                        return
                    *lines, inbox = (inbox + chunk).split(b"\n")
                    with self.news:
                        for line in lines:
                            self._hear(*line.decode().split(" "))
                        self.news.notify_all()
        finally:
            # So does a line that makes no sense.
            os.close(self._output)
            self.close()

    def _hear(self, word: str, number: str, value: str = "") -> None:
        if word == "hello":
            self._has_begun = True
            return
        which = self._sockets[int(number)]
        if word == "up":
            which.is_up = True
        elif word == "data":
            which.inbox += bytes.fromhex(value) if len(which.inbox) < _MOST_BYTES else b""
        else:
            which.errno, which.exists = int(value), word == "end"


def _spelled(protocol: str, address: str, port: int) -> tuple[object, ...]:
    if is_metadata(address):
        reason = f"an attempt would go to {address}, and nothing is aimed at a metadata address"
        raise Blocked(reason, "take that address out of the launch's hosts, proxies and resolvers")
    read, scope = ip_address(address), struct.pack("=I", int(address.partition("%")[2] or 0))
    family = _FAMILIES[read.version]
    where = read.packed + bytes(8) if read.version == 4 else bytes(4) + read.packed + scope
    packed = struct.pack("=HH", family, socket.htons(port)) + where
    kind = (2, _ICMP6) if (protocol, read.version) == (ICMP, 6) else _KINDS[protocol]
    return family, *kind, packed.hex(), address, port


def _is_ready(descriptor: int, event: int, seconds: float) -> bool:
    poll = select.poll()
    poll.register(descriptor, event)
    return bool(poll.poll(seconds * 1000))


def _silent() -> Blocked:
    return Blocked("the program that makes the attempts on the network fell silent", _AGAIN)
