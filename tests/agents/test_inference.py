"""Which tools the rules take for a shell, a file tool or a child, and which they never call."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.agents.inference import infer
from conformance.model.templates import kind_of

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def schema(required="", optional="", **special):
    names = (*required.split(), *optional.split())
    properties = {name: special.get(name, TEXT) for name in names}
    return {"type": "object", "properties": properties, "required": required.split()}


def one_of(*values):
    return {"type": "string", "enum": list(values)}


def list_of(items):
    return {"type": "array", "items": items}


PATH, CHANGE = {"path": "{path}"}, {"old_str": "{old}", "new_str": "{new}"}
FITTING = {
    "a label is filled in": (
        "Bash",
        schema("command description", "timeout"),
        [{"command": "{command}", "description": "conformance"}],
    ),
    "one command as a list is a program's words": (
        "shell",
        schema("command", command=list_of(TEXT)),
        [{"command": ["sh", "-c", "{command}"]}],
    ),
    "several commands are a line each": (
        "run_commands",
        schema("commands", commands=list_of(TEXT)),
        [{"commands": ["{command}"]}],
    ),
    "a strict schema requires everything": (
        "execute",
        schema(
            "cmd cwd timeout_ms env",
            timeout_ms=NUMBER | {"maximum": 30_000},
            env={"anyOf": [{"type": "object"}, {"type": "null"}]},
        ),
        [{"cmd": "{command}", "cwd": "{workspace}", "timeout_ms": 30_000, "env": None}],
    ),
    "edits lie in a list, behind a reference": (
        "multiEdit",
        schema("path edits", edits=list_of({"$ref": "#/$defs/Edit"}))
        | {"$defs": {"Edit": schema("old_str new_str")}},
        [{**PATH, "edits": [CHANGE]}],
    ),
    "an editor has an action for each kind": (
        "file_editor",
        schema(
            "command path",
            "new_str old_str file_text",
            command=one_of("undo_edit", "view", "create", "str_replace"),
        ),
        [
            {"command": "view", **PATH},
            {"command": "create", **PATH, "file_text": "{content}"},
            {"command": "str_replace", **PATH, **CHANGE},
        ],
    ),
    "an editor with no action creates when the old text is left out": (
        "editor",
        schema("path new_str", "old_str"),
        [{**PATH, "new_str": "{content}"}, {**PATH, **CHANGE}],
    ),
    "a writer is told to overwrite": (
        "write_file",
        schema("path content", "overwrite", overwrite={"type": "boolean"}),
        [{**PATH, "content": "{content}", "overwrite": True}],
    ),
    "the general child has the most tools": (
        "task",
        schema("prompt agent_type", agent_type=one_of("explore", "general-purpose")),
        [{"prompt": "{task}", "agent_type": "general-purpose"}],
    ),
    "a child's task may be called its description": (
        "task",
        schema("description subagent_type"),
        [{"description": "{task}", "subagent_type": "general-purpose"}],
    ),
    "a subagent is started by creating it": (
        "subagent",
        schema("action", "task task_id message", action=one_of("check", "create", "send")),
        [{"task": "{task}", "action": "create"}],
    ),
    "the API's own shell has no schema": ("bash", {}, [{"command": "{command}"}]),
}


@pytest.mark.parametrize(("tool", "given", "templates"), FITTING.values(), ids=FITTING)
def test_a_tool_that_fits_gets_its_arguments(tool, given, templates):
    assert list(infer(tool, given)) == templates


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("ScheduleWakeup", schema("prompt")),
        ("schedule_task", schema("prompt")),
        ("task", schema("prompt", "cron")),
        ("task", schema("prompt delay", delay=NUMBER)),
        ("task", schema("prompt when")),
        ("task", schema("description")),
        ("task", schema("action", "task", action=one_of("create", "list"))),
        ("create_task", schema("task")),
        ("web_fetch", schema("url prompt")),
        ("write_agent", schema("agent_id message")),
        ("agent", schema("agent_id message")),
        ("ssh_exec", schema("command")),
        ("run_command", schema("command", "host")),
        ("run_command", schema("command container_name")),
        ("execute_sql", schema("command")),
        ("manage_mcp", schema("command")),
        ("mcp__forge__create_or_update_file", schema("owner repo path content")),
        ("write_file", schema("path content to")),
        ("write_file", schema("path content target", target=schema("url"))),
        ("read_matches", schema("path pattern")),
        ("grep_search", schema("path")),
        ("write_todos", schema("content")),
        ("editor", schema("path")),
        ("editor", schema("action path", action=one_of("delete", "move"))),
        ("bash", schema("command kind", kind={"enum": {"no": "list"}})),
        ("../bash", schema("command")),
    ],
)
def test_a_tool_that_may_reach_out_or_does_something_else_is_left_alone(tool, given):
    assert infer(tool, given) == ()


KEYS = "properties required type items enum anyOf $ref default maximum path command content"
ANYTHING = st.recursive(
    st.none() | st.integers() | st.sampled_from([*KEYS.split(), "string", "array", "#", "#/type"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=12,
)


@given(st.sampled_from(["bash", "editor", "read", "task"]), ANYTHING, ANYTHING)
def test_any_schema_gives_only_templates_of_a_known_kind(tool, other, required):
    properties = {"path": TEXT, "command": TEXT, "prompt": TEXT, "timeout": other}
    templates = infer(tool, {"properties": properties, "required": ["timeout", required]})
    assert all(map(kind_of, templates))
