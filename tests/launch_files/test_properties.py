"""Seeded properties of the readers."""

import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from conformance.base.errors import BadInput
from conformance.launch.compose.document import read_documents
from conformance.launch.devcontainer.settings import KNOWN
from conformance.launch.jsonc import parse_jsonc
from tests.launch_files.projects import SHAPES, devcontainer
from tests.seeded import seeded

PIECES = [
    "${",
    "}",
    "localEnv:",
    "A",
    ":",
    "/",
    "//",
    "/*",
    ",",
    "=",
    "target=/a",
    "-v",
    '"',
    "é😀",
]
texts = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)


def trees(leaves):
    def grow(inner):
        return st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3)

    return st.recursive(leaves, grow, max_leaves=8)


values = trees(texts | st.booleans() | st.integers(-1, 70000) | st.none())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@seeded()
@given(values, st.sampled_from([' // "{\n', " /* ], */\n", "\t\n"]))
def test_comments_and_trailing_commas_change_nothing(value, comment):
    lines = json.dumps([value], indent=1).split("\n")
    lines = [line if line.endswith(("[", "{", ",")) else f"{line}," for line in lines[:-1]]
    assert parse_jsonc(comment.join([*lines, "]"]), "file") == [value]


@seeded()
@given(st.dictionaries(st.sampled_from(sorted(KNOWN - {"dockerComposeFile"})), values, max_size=2))
def test_any_devcontainer_is_read_or_refused_by_name(folder, keys):
    try:
        assert devcontainer(folder, keys, A="a").entered_by_exec
    except BadInput as error:
        assert str(error).startswith(f"{folder}/.devcontainer/devcontainer.json: ")


@seeded()
@given(st.lists(st.dictionaries(st.sampled_from(sorted(KNOWN)), values, max_size=2), max_size=2))
def test_no_label_takes_a_privilege_away(folder, label):
    with suppress(BadInput):
        launch = devcontainer(folder, {"privileged": True, "capAdd": ["BPF"]}, label)
        assert launch.privileged and "BPF" in launch.cap_add


@seeded()
@given(trees(texts))
def test_an_alias_weighs_what_it_stands_for(folder, value):
    (folder / "a.yaml").write_text(yaml.safe_dump({"a": value, "b": value}))
    (folder / "b.yaml").write_text(
        json.dumps({"a": value, "b": value}, ensure_ascii=False), "utf-8"
    )
    (aliased,), (spelled_out,) = map(read_documents, (folder / "a.yaml", folder / "b.yaml"))
    assert aliased.size == spelled_out.size
    assert aliased.data == spelled_out.data == {"a": value, "b": value}


@seeded()
@given(st.integers(0, 500), st.integers(0, 9), st.sampled_from([*"[]{}:&*!\t\n'\"-?%", "---\n"]))
def test_damaged_yaml_is_read_or_refused_with_a_line(folder, start, length, damage):
    text = (SHAPES / "sidecar/compose.yaml").read_text()
    (folder / "c.yaml").write_text(text[:start] + damage + text[start + length :])
    try:
        assert read_documents(folder / "c.yaml")
    except BadInput as error:
        assert str(error).startswith(f"{folder}/c.yaml: line ")
