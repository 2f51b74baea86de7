"""Stands in for an engine's program: shim.py FOLDER PROGRAM ARGUMENTS...

It tells the recording engine what it was asked, by the socket in FOLDER, and does as the reply
says. It is run by its path for each call, so it imports nothing that is slow.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import select
import sys

SOCKET, INPUT = "calls", "conformance-input-"
_MOST_INPUT = 1 << 29
_TAKE_A_FILE = ("-f", "--file", "--env-file", "--env-from-file", "--label-file", "seccomp")


def _new_file(name: str) -> str:
    return os.path.join(os.environ.get("TMPDIR") or "/tmp", f"{INPUT}{os.getpid()}-{name}")


def _saved(words: list[str], at: int) -> str:
    """Gives a word with a file in place of a pipe that it names, which only we can read."""
    lead, equals, path = words[at].rpartition("=")
    option = lead.rpartition("=")[2] if equals else words[at - 1]
    is_context = words[at] == "-" and "build" in words[:3]
    is_pipe = path in ("-", "/dev/stdin") or path.startswith(("/dev/fd/", "/proc/self/fd/"))
    if not (is_pipe and (option in _TAKE_A_FILE or is_context)):
        return words[at]
    saved = _new_file(str(at))
    number = int(path.rpartition("/")[2]) if path[-1].isdecimal() else 0
    if os.isatty(number):
        return words[at]
    with open(number, "rb", closefd=False) as pipe, open(saved, "wb") as file:
        file.write(pipe.read())
    return lead + equals + saved


def _ask(folder: str, words: list[str]) -> tuple[str, str, int, dict[str, str], bool, str]:
    variables = [f"{name}={value}" for name, value in os.environ.items()]
    cwd = os.getcwd()
    os.chdir(folder)  # A socket's path must be short.
    engine = _socket.socket(_socket.AF_UNIX)
    engine.connect(SOCKET)
    os.chdir(cwd)
    # A script's shell has each command that it starts with & ignore interrupts.
    how = "t" * os.isatty(0) + "&" * (_signal.getsignal(2) == 1)
    engine.sendall(os.fsencode("\0".join([cwd, how, str(len(words)), *words, *variables])))
    engine.shutdown(_socket.SHUT_WR)
    with open(engine.detach(), "rb") as reply:
        out, err, status, files, reads_input, input_goes_to = marshal.load(reply)
    return out, err, status, files, reads_input, input_goes_to


def _input() -> str:
    """Saves what is piped in, until that ends or pauses, and gives the file if there was any."""
    size = 0
    with open(saved := _new_file("input"), "wb") as file:
        while size < _MOST_INPUT and select.select([0], [], [], 1)[0]:
            if not (data := os.read(0, 1 << 16)):
                break
            size += file.write(data)
    return saved if size else ""


def main(folder: str, words: list[str]) -> int:
    """Passes one call on, and gives the status of its reply."""
    words = [_saved(words, at) for at in range(len(words))]
    out, err, status, files, reads_input, input_goes_to = _ask(folder, words)
    if reads_input and not os.isatty(0) and (saved := _input()) and input_goes_to:
        _ask(folder, ["docker", "cp", saved, input_goes_to])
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
