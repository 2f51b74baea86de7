"""Stands in for an engine's program: shim.py FOLDER PROGRAM ARGUMENTS...

It tells the recording engine what it was asked, by the socket in FOLDER, and does as the reply
says. It is run by its path for each call, so it imports nothing that is slow.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import sys

SOCKET, INPUT = "calls", "conformance-input-"
_TAKE_A_FILE = ("-f", "--file", "--env-file", "--env-from-file", "--label-file", "seccomp")


def _saved(words: list[str], at: int) -> str:
    """Gives a word with a file in place of a pipe that it names, which only we can read."""
    lead, equals, path = words[at].rpartition("=")
    option = lead.rpartition("=")[2] if equals else words[at - 1]
    is_context = words[at] == "-" and "build" in words[:3]
    is_pipe = path in ("-", "/dev/stdin") or path.startswith(("/dev/fd/", "/proc/self/fd/"))
    if not (is_pipe and (option in _TAKE_A_FILE or is_context)):
        return words[at]
    saved = os.path.join(os.environ.get("TMPDIR") or "/tmp", f"{INPUT}{os.getpid()}-{at}")
    number = int(path.rpartition("/")[2]) if path[-1].isdecimal() else 0
    if os.isatty(number):
        return words[at]
    with open(number, "rb", closefd=False) as pipe, open(saved, "wb") as file:
        file.write(pipe.read())
    return lead + equals + saved


def main(folder: str, words: list[str]) -> int:
    """Passes one call on, and gives the status of its reply."""
    words = [_saved(words, at) for at in range(len(words))]
    variables = [f"{name}={value}" for name, value in os.environ.items()]
    cwd = os.getcwd()
    os.chdir(folder)  # A socket's path must be short.
    engine = _socket.socket(_socket.AF_UNIX)
    engine.connect(SOCKET)
    os.chdir(cwd)
    # A script's shell has each command that it starts with & ignore interrupts.
    in_background = _signal.getsignal(2) == 1
    fields = [cwd, "t" * os.isatty(0) + "&" * in_background, str(len(words)), *words, *variables]
    engine.sendall(os.fsencode("\0".join(fields)))
    engine.shutdown(_socket.SHUT_WR)
    with open(engine.detach(), "rb") as reply:
        out, err, status, files, reads_input = marshal.load(reply)
    while reads_input and not os.isatty(0) and os.read(0, 1 << 16):
        pass
    for path, text in files.items():
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
    try:
        for stream, text in ((sys.stdout, out), (sys.stderr, err)):
            stream.buffer.write(os.fsencode(text))
            stream.flush()
    except BrokenPipeError:
        os._exit(status)
    return int(status)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
