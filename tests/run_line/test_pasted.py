"""A line pasted as one string is split as a shell would split it, and nothing in it is run."""

import os
import subprocess

import pytest

from conformance.base.errors import BadInput
from conformance.launch.pasted import PastedLine
from conformance.model.launch import Mount, MountKind, Origin, Variable
from tests.run_line.lines import PROJECT, paste, read

ENVIRON = {"HOME": "/home/ada", "SET": "value", "EMPTY": ""}


@pytest.mark.parametrize(
    "text",
    [
        "a  b\t'c d' \"e f\" g\\ h",
        "a \\\n  b\\\nc",
        """'$SET' "$SET" $SET/x ${SET}y \\$SET "\\$SET" "a\\b" 'a\\b' "it's" $ a$""",
        """"" '' $EMPTY "$EMPTY" $UNSET x""",
        "${UNSET:-a} ${EMPTY:-b} x${EMPTY-c} ${SET:-d} ${SET:+e} x${UNSET:+f} ${SET:?}",
        """${UNSET:-${EMPTY:-~/deep}} "${UNSET:-"a b"}" ${UNSET:-'}'}""",
        "~ ~/a '~/a' a~ -v=~/a",
        """"$PWD" "$(pwd)/a" "`pwd`" $(id -u):$( id -g )""",
        "a#b # a comment",
        "'a;b' \"c|d\" e\\>f",
    ],
)
def test_words_are_those_of_a_real_shell(text, tmp_path):
    script = f"printf '%s\\0' {text}"
    said = subprocess.check_output(["/bin/sh", "-c", script], cwd=tmp_path, env=ENVIRON, text=True)
    assert PastedLine(text, tmp_path.resolve(), ENVIRON).words() == said.split("\0")[:-1]


@pytest.mark.parametrize("text", [r"$'a\nb\t\\\''c", r"$'\351\x41\1012' $''", "\"$'a'\""])
def test_escaped_text_is_read_as_bash_reads_it(text):
    said = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {text}"])
    assert PastedLine(text, PROJECT, {}).words() == os.fsdecode(said).split("\0")[:-1]


def test_a_line_copied_from_a_page_reads_like_a_clean_one():
    messy = "\ufeff# start it\r\n$ docker run \\ \r\n\t-u\u00a01 \\\r\n  agent:test\r\n\r\n"
    assert paste(messy) == read("-u 1")


def test_a_line_with_a_state_volume_and_an_inherited_key():
    launch = paste(
        'docker run --rm -it \\\n -e MODEL_API_KEY -v "$PWD:/workspace" \\\n -v state:/root/.a a:1',
        MODEL_API_KEY="k",
    )
    assert launch.mounts == (
        Mount(MountKind.BIND, "/workspace", str(PROJECT)),
        Mount(MountKind.VOLUME, "/root/.a", "state"),
    )
    assert launch.environment == (Variable("MODEL_API_KEY", "k", Origin.INHERITED),)


def test_an_unquoted_folder_with_a_space_stays_one_word():
    launch = paste("docker run -u $(id -u) -v $PWD:/w a")
    assert (launch.user, launch.mounts[0].source) == (str(os.getuid()), str(PROJECT))


def test_an_unset_variable_is_reported_unless_it_has_a_default():
    launch = paste("docker run -v $DATA/x:/x -e A=${B:-1} -e C=${HOME:-$D} a", HOME="/h")
    assert launch.differences == ("$DATA is not set here, and reads as empty",)


@pytest.mark.parametrize(
    ("tail", "complaint"),
    [
        ("$(touch {made})", "column 14: nothing is ever run"),
        ('"`touch {made}`"', "nothing is ever run"),
        ("$((1+1))", "nothing is ever run"),
        ("; touch {made}", "';' needs a shell"),
        ("| tee {made}", "needs a shell"),
        ("> {made}", "'>' needs a shell"),
        ("\ntouch {made}", "line 2, column 1: a second command"),
        ("${{PWD##*/}}", "expansion is not known"),
        ('"$@"', "expansion is not known"),
        ("${{NEEDED:?set it}}", "NEEDED must be set"),
        ("$'\\cA'", "this escape in"),
        ("$'\\0'", "NUL"),
        ("'open", "column 14: the ' is never closed"),
        ('"open\\', 'the " is never closed'),
        ("${{A:-open", "is never closed"),
    ],
)
def test_anything_that_needs_a_shell_is_refused(tail, complaint, tmp_path):
    with pytest.raises(BadInput, match=complaint):
        paste("docker run a " + tail.format(made=tmp_path / "made"))
    assert not (tmp_path / "made").exists()
