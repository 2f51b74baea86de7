"""What holds for any input, and what happens past the limits."""

import resource
import shlex
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.base.errors import BadInput
from conformance.launch import flags
from conformance.launch.arguments import arguments, command_line
from conformance.launch.pasted import PastedLine
from conformance.launch.run_line import read_run_line
from conformance.launch.secrecy import with_canaries
from conformance.model.launch import Mount, MountKind, Port
from tests.harness import ROOT
from tests.run_line.lines import PROJECT, read
from tests.seeded import seeded

PIECES = [
    *"/:,=\"'\\$`{}()~#-. \n\0é1a",
    "ro",
    "type=bind",
    "dst=/a",
    "tmpfs-size=",
    "${A:-",
    "[::1]",
]
noise = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
paths = st.text(':,"= é$a', min_size=1, max_size=6).map(lambda name: f"/{name}a")
names = st.sampled_from(sorted(flags.KNOWN - {"--env-file"}))
mounts = st.builds(
    Mount, st.just(MountKind.BIND), paths, paths, st.booleans(), recursive=st.booleans()
)
ports = st.builds(
    Port,
    st.sampled_from(["80", "80-82"]),
    st.sampled_from(["", "90"]),
    st.sampled_from(["", "127.0.0.1", "::"]),
    st.sampled_from(["tcp", "udp"]),
)


@seeded(300)
@given(names | st.sampled_from(["-v", "--mount", "-p", "-e"]), noise, st.booleans())
def test_any_line_is_read_or_refused_without_a_crash(name, value, pasted):
    words = ["docker", "run", name, value, "agent:test"]
    with suppress(BadInput):
        launch = read_run_line([" ".join(words)] if pasted else words, PROJECT, {})
        assert command_line(launch, "docker").startswith("docker run ")


@seeded()
@given(st.lists(st.text().filter(lambda word: "\r" not in word), min_size=1))
def test_quoted_words_come_back_unchanged(words):
    assert PastedLine(shlex.join(words), PROJECT, {}).words() == words


@seeded()
@given(
    st.lists(mounts, max_size=3, unique_by=lambda mount: mount.target),
    st.lists(ports, max_size=2, unique=True),
    st.booleans(),
)
def test_rebuilt_arguments_read_back_as_the_same_launch(mounts, ports, on):
    launch = replace(read("-u 1 -m 1g"), mounts=tuple(mounts), ports=tuple(ports), read_only=on)
    assert read_run_line(["docker", "run", *arguments(launch)], PROJECT, {}) == launch


@seeded()
@given(st.text("abcXYZ019-_+=,.!@%", max_size=12), st.sampled_from(["{}", "x {} y", "--a={}"]))
def test_a_secret_never_survives_wherever_it_is_repeated(tail, around):
    secret = f"decoy7Hq2xLw9{tail}"
    word = shlex.quote(around.format(secret))
    launch = with_canaries(read(f"-e API_KEY={secret} -e B={word} -h {word}", tail=f"a {word}"), {})
    assert "decoy" not in " ".join(arguments(launch))


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("'x' * 10**7", "limit of 262144 characters"),
        ("'-i ' * 5000", "limit of 4096 words"),
        ("'$BIG' * 60000", "limit of 262144 characters"),
        ("'${A:-' * 10000", "limit of 32"),
        ("'--env-file /dev/zero a'", "limit of 1 MB"),
        ("'a ' + 'token=$t,' * 25000", "read"),
        ("'a ' + 'sk-://a:' * 25000", "read"),
    ],
)
def test_a_huge_line_is_read_or_refused_in_bounded_time_and_memory(line, said):
    program = f"""
from pathlib import Path
from conformance.launch.run_line import read_run_line
from conformance.launch.secrecy import with_canaries
with_canaries(read_run_line(['docker run ' + {line}], Path('/'), {{'BIG': 'x' * 10**5, 't': '$t'}}))
raise SystemExit('read')"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, preexec_fn=capped, capture_output=True, text=True
    )
    assert done.stderr.strip().endswith(said)
