"""The relays carry large, simultaneous requests, and the host survives whatever arrives."""

import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest

from conformance.agents.relay import BUFFER_LIMIT, HEAD, Relay, open_relay
from conformance.agents.wires.model import Response
from conformance.base.errors import Blocked
from conformance.sandbox.interface import Stream
from tests.images import ensure_test_image

CLIENT = """
const ask = (letter) => fetch(process.argv[1], { method: "POST", body: letter.repeat(300000) })
  .then((reply) => reply.text()).then((text) => text === letter.toUpperCase().repeat(300000));
Promise.all([..."abcd"].map(ask)).then((all) => console.log(all.join()));
"""


@pytest.mark.parametrize("carrier", ["perl", "node"])
def test_each_request_gets_its_own_response(docker, enter, carrier):
    sandbox = enter(ensure_test_image(docker, "node"))
    with open_relay(sandbox, {carrier: carrier}) as relay:
        client = shlex.join(["node", "-e", CLIENT, f"http://127.0.0.1:{relay.port}/"])
        sandbox.shell.run(f"{client} >/tmp/said 2>&1 &")
        deadline = time.monotonic() + 120
        while sandbox.shell.ask("[ -s /tmp/said ]").status != 0:
            assert time.monotonic() < deadline
            for posted in relay.receive(0.05):
                relay.respond(posted.connection, Response(posted.body.upper()))
    assert sandbox.shell.run("cat /tmp/said").text == "true,true,true,true\n"


class _Here:
    """Runs a relay on this machine's loopback, since no test image has Python."""

    @contextmanager
    def stream(self, command):
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) as process:
            yield Stream(process.stdin, process.stdout)


def test_python_carries_them_too_whatever_lies_in_its_folder(tmp_path, monkeypatch):
    (tmp_path / "socket.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)

    def ask(letter):
        with closing(HTTPConnection("127.0.0.1", relay.port, timeout=30)) as connection:
            connection.request("POST", "/", letter * 300_000)
            return connection.getresponse().read() == letter.upper() * 300_000

    with open_relay(_Here(), {"python3": sys.executable}) as relay, ThreadPoolExecutor() as pool:
        asked = [pool.submit(ask, letter) for letter in (b"a", b"b", b"c", b"d")]
        while not all(each.done() for each in asked):
            for posted in relay.receive(0.05):
                relay.respond(posted.connection, Response(posted.body.upper()))
    assert all(each.result() for each in asked)


def test_image_with_nothing_to_run_a_relay_is_blocked():
    with pytest.raises(Blocked, match="no perl, node or python3"), open_relay(None, {}):
        pass


def receive_all(folder, frames):
    """What the host makes of a relay that says this, and then ends."""
    (folder / "said").write_bytes(b"a wrapper's banner\nrelay on port 1234\n" + frames)
    with open(os.devnull, "wb", 0) as sink, (folder / "said").open("rb", 0) as source:
        relay, seen = Relay(Stream(sink, source)), []
        with pytest.raises(Blocked) as raised:
            while True:
                seen += relay.receive(0)
    return seen, raised.value.reason


def frame(connection, data):
    return HEAD.pack(connection, len(data)) + data


def test_connection_that_speaks_no_http_does_not_disturb_another(tmp_path):
    chunked = b"POST /v1 HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n"
    frames = frame(1, chunked) + frame(2, b"\x16\x03\x01\r\n\r\n") + frame(1, b"0\r\n\r\n")
    (posted,), reason = receive_all(tmp_path, frames)
    assert (posted.connection, posted.path, posted.body) == (1, "/v1", b"hi")
    assert "ended" in reason


def test_noise_on_the_relays_output_is_blocked(tmp_path):
    assert "nonsense" in receive_all(tmp_path, b"\xff" * 64)[1]


def test_endless_request_is_cut_off(tmp_path):
    head = frame(1, b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 999999999999\r\n\r\n")
    body = frame(1, b"x" * 65536) * (BUFFER_LIMIT // 65536 + 1)
    assert "flooded" in receive_all(tmp_path, head + body)[1]
