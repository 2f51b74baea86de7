"""A judge says what must change, and each backend spells it in its own way."""

import ast
import re

import pytest

from conformance.backends.container import advice as container
from conformance.backends.wrapper.advice import Adviser
from conformance.base.errors import Blocked
from conformance.base.remedy import Change, Remedy
from conformance.model.engine import EngineFacts
from tests.harness import ROOT

BUBBLEWRAP, SCRIPT = Adviser.of(["env", "-i", "/usr/bin/bwrap"]), Adviser.of(["./bwrap.sh"])
DOCKER = EngineFacts("docker")
PODMAN = EngineFacts("podman", rootless=True, limits_pids=False)
#: The flags of `conformance run` itself are the same for every backend.
A_FLAG = re.compile(r"(?<![\w-])(--(?!seed|agent)[a-z][a-z-]+|-[vpo] )|:r[ow]\b")
ONLY_AN_ENGINES = re.compile(r"--(user|userns|network|security-opt|pids-limit|read-only)\b| -[vp] ")


@pytest.mark.parametrize("folder", ["verdict", "suite/test_"])
def test_no_judge_spells_a_flag(folder):
    files = [f for f in (ROOT / "conformance").glob("*/*.py") if f"conformance/{folder}" in str(f)]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text())))
    texts = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    assert len(texts) > 20
    assert list(filter(A_FLAG.search, texts)) == []


@pytest.mark.parametrize("change", Change)
def test_every_change_has_words_and_no_backend_gets_anothers_flags(change):
    remedy = Remedy(change, "/data", "7")
    assert not A_FLAG.search(str(remedy))
    assert not ONLY_AN_ENGINES.search(BUBBLEWRAP.advise(remedy))
    # prlimit is a program that any wrapper can run.
    assert not re.search(r"--|bwrap|bubblewrap", re.sub(r"`prlimit .*`", "", SCRIPT.advise(remedy)))
    assert not re.search(r"--(ro-)?bind|--unshare|wrapper", container.advise(remedy, DOCKER))


def test_one_remedy_has_a_spelling_for_each_backend():
    remedy = Remedy(Change.LIMIT_PROCESSES, otherwise="accept it")
    assert container.advise(remedy, DOCKER) == "add --pids-limit=4096, or accept it"
    assert container.advise(remedy, PODMAN).startswith("add --ulimit nproc=4096:4096")
    assert "`prlimit --nproc=4096`" in BUBBLEWRAP.advise(remedy)


def test_a_path_is_quoted_for_the_shell_and_its_braces_stay_text():
    remedy = Remedy(Change.MOUNT_READ_ONLY, "/my {value}", "/a;b")
    assert container.advise(remedy, DOCKER) == "mount it read-only: -v '/a;b:/my {value}:ro'"
    assert str(remedy) == "mount /my {value} read-only"


def test_blocked_gives_its_fix_as_text_and_keeps_the_remedy():
    error = Blocked("no room", Remedy(Change.ADD_SCRATCH))
    assert error.fix == "give the launch scratch space at /tmp"
    assert BUBBLEWRAP.advise(error.obstacle.fix).endswith("--size 536870912 --tmpfs /tmp")
