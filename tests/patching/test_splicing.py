"""One change to a YAML or JSONC text leaves every other byte as it was."""

import pytest

from conformance.patching.splicing import Text
from conformance.patching.unit_text import UnitText

SAVED = {
    "plain": lambda text: text,
    "by Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "with no last line end": lambda text: text.removesuffix("\n"),
}
YAML = [
    ("a: [./x:/y]\n", "put", [("a", 0), "./x:/y:ro"], "a: [./x:/y:ro]\n"),
    ("a: [./x:/y:z]\n", "put", [("a", 0), "./x:/y:z,ro"], 'a: ["./x:/y:z,ro"]\n'),
    ("a:\n- é😀\n- y\n", "remove", [("a", 1)], "a:\n- é😀\n"),
    ("a:\n  - x  # why\n  - y\n", "remove", [("a", 0)], "a:\n  # - x  # why\n  - y\n"),
    ("a:\n  # why\n  - x\n  - y\n", "remove", [("a", 0)], "a:\n  # why\n  # - x\n  - y\n"),
    ("a: !override\n  - x\n", "remove", [("a", 0)], "a: !override []\n"),
    ("a: [x, y, z]\n", "remove", [("a", 1)], "a: [x, z]\n"),
    ("a: [ x, y ]  # all\n", "remove", [("a", 1)], "a: [ x ]  # all\n"),
    ("a: [x, y, # why\n  z]\n", "remove", [("a", 1)], "a: [x, # (removed: y) why\n  z]\n"),
    ("a:\n-   'x' # c\nb: 1\n", "append", [("a",), "y"], "a:\n-   'x' # c\n- 'y'\nb: 1\n"),
    ("a: /run # c\n", "append", [("a",), "/tmp"], "a: # c\n  - /run\n  - /tmp\n"),
    ("a: {b: 1}\n", "put", [("a", "c"), ["${X}"]], 'a: {b: 1, c: ["${X}"]}\n'),
    ("a: &n 'x' # c\n", "put", [("a",), "it's"], "a: &n 'it''s' # c\n"),
    ("a: x\n", "put", [("a",), "22:22"], 'a: "22:22"\n'),
    (
        "a:\n    b:\n    - x\n    # - y\n",
        "put",
        [("a", "c"), ["no"]],
        'a:\n    b:\n    - x\n    # - y\n    c:\n    - "no"\n',
    ),
]
JSON = [
    ('{\n "a": 1\n\n // c\n}\n', "put", [("b",), 2], '{\n "a": 1,\n "b": 2\n\n // c\n}\n'),
    ('{/* c\n */ "a": 1,\n "b": 2}\n', "remove", [("a",)], '{/* c\n */ /* "a": 1 */\n "b": 2}\n'),
    ('{\n\t"a": 1 // c\n}\n', "put", [("b",), 2], '{\n\t"a": 1, // c\n\t"b": 2\n}\n'),
    ('{\n\t"a": "//",\n}\n', "put", [("b",), [1]], '{\n\t"a": "//",\n\t"b": [\n\t\t1\n\t],\n}\n'),
    ('{\n "a": 1, // c\n "b": 2\n}\n', "remove", [("b",)], '{\n "a": 1 // c\n}\n'),
    ('{\n "a": 1,\n "b": 2,\n}\n', "remove", [("b",)], '{\n "a": 1,\n}\n'),
    ('{\n "a": 1, // c\n "b": 2\n}\n', "remove", [("a",)], '{\n // "a": 1, // c\n "b": 2\n}\n'),
    ('{"a": [1 /* c */, 2]}\n', "remove", [("a", 0)], '{"a": [/* 1 */ /* c */ 2]}\n'),
    ('{"a": [\n 1, 2,\n 3, 4\n]}\n', "remove", [("a", 0), 2], '{"a": [\n 3, 4\n]}\n'),
    ('{"a": [\n 1, 2\n]}\n', "append", [("a",), 3, 4], '{"a": [\n 1, 2,\n 3, 4\n]}\n'),
]


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(("before", "action", "arguments", "after"), YAML + JSON)
def test_a_change_follows_the_texts_style(saved, before, action, arguments, after):
    text = Text(saved(before), is_json=before.startswith("{"))
    getattr(text, action)(*arguments)
    assert str(text) == saved(after)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("gone", "left"),
    [
        ([0], "A=-b \\\n  -c\n"),
        ([1], "A=-a \\\n  -c\n"),
        ([2], "A=-a \\\n  -b\n"),
        ([1, 2], "A=-a\n"),
        ([0, 1, 2], ""),
    ],
)
def test_a_continued_line_of_a_unit_loses_only_those_words(end, gone, left):
    text = UnitText("[Container]\nA=-a \\\n  -b \\\n  -c\nB=1\n".replace("\n", end))
    text.change_words(text.assignments()[0], dict.fromkeys(gone))
    assert str(text) == f"[Container]\n{left}B=1\n".replace("\n", end)
