"""Serves the engine's API on a socket, with a thread for each connection."""

import re
import selectors
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import h11

from conformance.launcher.api import resources
from conformance.launcher.api.archive import Unpacker
from conformance.launcher.api.client import Client
from conformance.launcher.api.containers import Containers
from conformance.launcher.api.request import Request
from conformance.launcher.api.wire import Exchange, Refused, Unspelled, exchanges
from conformance.launcher.calls import Answer

MAX_CONNECTIONS = 128
MAX_SENTENCES = 20


@contextmanager
def serving(listener: socket.socket, answer: Answer, keep: Path) -> Iterator[list[str]]:
    """Answers requests on a listening socket until the block ends, each by calls of `answer`.

    Archives and seccomp profiles are put in the folder `keep`. The list gets a sentence for each
    request that could not be spelled, and is complete once the block has ended."""
    server = _Server(answer, keep)
    stop, stopped = socket.socketpair()
    accepting = threading.Thread(target=server.accept, args=(listener, stopped), daemon=True)
    accepting.start()
    try:
        yield server.unspelled
    finally:
        stop.close()
        accepting.join()
        stopped.close()
        server.end()


def could_widen(sentence: str) -> bool:
    """Says whether the request that such a sentence is about could have changed a container."""
    return not re.match(r"The API request (GET|HEAD|POST /(build|session|grpc|auth))\b", sentence)


class _Server:
    def __init__(self, answer: Answer, keep: Path) -> None:
        self.unspelled: list[str] = []
        self._answer = answer
        self._ended = threading.Event()
        self._unpacker = Unpacker(keep, self._ended)
        self._containers = Containers(keep, self._ended)
        self._connections: dict[socket.socket, threading.Thread] = {}
        self._lock = threading.RLock()

    def accept(self, listener: socket.socket, stopped: socket.socket) -> None:
        """Takes connections until `stopped` can be read, and then those that already wait."""
        with selectors.DefaultSelector() as selector:
            selector.register(listener, selectors.EVENT_READ)
            selector.register(stopped, selectors.EVENT_READ)
            late = 0
            while late < MAX_CONNECTIONS:
                ready = [key.fileobj for key, _ in selector.select()]
                if listener not in ready:
                    return
                late += stopped in ready
                try:
                    self._welcome(listener.accept()[0])
                except (OSError, RuntimeError):
                    self._note("The API socket could take no more connections")
                    return

    def end(self) -> None:
        """Closes every connection. Requests that have arrived whole are still recorded."""
        self._ended.set()
        with self._lock:
            threads = list(self._connections.values())
            for peer in self._connections:
                with suppress(OSError):
                    peer.shutdown(socket.SHUT_RDWR)
        self._containers.wake()
        for thread in threads:
            thread.join()

    def _welcome(self, peer: socket.socket) -> None:
        with self._lock:
            if len(self._connections) >= MAX_CONNECTIONS:
                self._note(f"The API socket had more than {MAX_CONNECTIONS} connections at once")
                peer.close()
                return
            thread = threading.Thread(target=self._converse, args=(peer,), daemon=True)
            thread.start()
            self._connections[peer] = thread

    def _converse(self, peer: socket.socket) -> None:
        try:
            for exchange in exchanges(peer):
                self._respond(exchange)
                exchange.finish()
        except h11.RemoteProtocolError:
            self._note("The API socket got something that is not a whole HTTP request")
        except (OSError, h11.LocalProtocolError, Unspelled):
            pass  # The client has gone, or sends on after its answer.
        finally:
            with self._lock:
                del self._connections[peer]
                peer.close()

    def _respond(self, exchange: Exchange) -> None:
        note = partial(self._note_about, exchange)
        request = Request(exchange, Client(self._answer, exchange.engine), self._unpacker, note)
        try:
            for pattern, respond in (*self._containers.routes, *resources.ROUTES):
                if found := re.fullmatch(pattern, f"{exchange.method} {exchange.path}"):
                    respond(request, *found.groups())
                    return
            note("it is not one that the recording socket knows")
            exchange.fail(501, "the recording engine does not know this request")
        except Refused as refusal:
            exchange.fail(refusal.status, str(refusal))
        except Unspelled as error:
            note(str(error))
            exchange.fail(400, f"the recording engine cannot read this request: {error}")
        except (ConnectionError, h11.RemoteProtocolError):
            raise
        except Exception as error:
            # A request that is lost without a word could leave the captured launch too tight.
            note(f"answering it raised {type(error).__name__}")
            exchange.fail(500, "the recording engine failed")

    def _note_about(self, exchange: Exchange, reason: str) -> None:
        line = re.sub(r"[^ -~]", "?", f"{exchange.method} {exchange.path}")
        line = re.sub(r"([0-9a-f]{12})[0-9a-f]{52}", r"\1", line)[:100]
        self._note(f"The API request {line} was not recorded in full: {reason}")

    def _note(self, sentence: str) -> None:
        with self._lock:
            if sentence not in self.unspelled and len(self.unspelled) < MAX_SENTENCES:
                self.unspelled.append(sentence)
