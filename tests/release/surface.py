"""Describes the public surface of the `conformance` package that is imported, as JSON.

To store a release's: PYTHONPATH=CHECKOUT python -P tests/release/surface.py > surface.json
"""

import argparse
import dataclasses
import enum
import importlib
import inspect
import json
import re
import typing
from pathlib import Path
from unittest.mock import Mock

import yaml

from conformance import api, cli


def parser_of(command):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    importlib.import_module(f"conformance.commands.{command}").configure(parser)
    return parser


def arguments(parser):
    """Each flag under each of its spellings, and each positional under its place."""
    found = {}
    places = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        for name in action.option_strings or [f"positional {places.index(action) + 1}"]:
            found[name] = {
                "nargs": action.nargs,
                "repeatable": isinstance(action, argparse._AppendAction),
                "choices": list(action.choices or ()),
                "default": str(action.default) if action.default else None,
            }
    return found


def action(root):
    document = yaml.safe_load((root / "action.yml").read_text())
    inputs = {
        name: {"default": each.get("default"), "required": each.get("required", False)}
        for name, each in document["inputs"].items()
    }
    return {"inputs": inputs, "outputs": sorted(document["outputs"])}


def parameters(function):
    return [
        {"name": each.name, "kind": each.kind.name}
        | ({} if each.default is each.empty else {"default": repr(each.default)})
        for each in inspect.signature(function).parameters.values()
    ]


def describe(thing):
    if not inspect.isclass(thing):
        return {"parameters": parameters(thing)}
    ours = [each for each in thing.__mro__ if each.__module__.startswith("conformance.")]
    public = {n: v for each in ours[::-1] for n, v in vars(each).items() if not n.startswith("_")}
    found = {
        "methods": {n: parameters(v) for n, v in public.items() if inspect.isfunction(v)},
        "properties": [n for n, v in public.items() if isinstance(v, property)],
        "bases": [each.__name__ for each in (str, Exception) if issubclass(thing, each)],
    }
    if issubclass(thing, enum.Enum):
        found["members"] = {name: each.value for name, each in thing.__members__.items()}
    if dataclasses.is_dataclass(thing):
        hints = typing.get_type_hints(thing)
        found["fields"] = {each.name: _held(hints[each.name]) for each in dataclasses.fields(thing)}
    return {key: value for key, value in found.items() if value}


def _held(hint):
    """The class that a field holds, if it is ours and can be reached in no other way."""
    for each in (hint, *typing.get_args(hint)):
        ours = inspect.isclass(each) and each.__module__.startswith("conformance.")
        if ours and each.__name__ not in api.__all__:
            return describe(each)
    return {}


def _instance_attributes():
    found = {}
    for name in api.__all__:
        thing = getattr(api, name)
        start = vars(thing).get("__init__")
        if inspect.isfunction(start) and not dataclasses.is_dataclass(thing):
            found[name] = re.findall(r"self\.([a-z]\w*) =", inspect.getsource(start))
    return found


def _plugin():
    plugin, parser, config = importlib.import_module("conformance.plugin"), Mock(), Mock()
    plugin.pytest_addoption(parser)
    plugin.pytest_configure(config)
    return {
        "options": [call.args[0] for call in parser.getgroup().addoption.call_args_list],
        "ini_keys": [call.args[0] for call in parser.addini.call_args_list],
        "markers": [call.args[1].split("(")[0] for call in config.addinivalue_line.call_args_list],
        "fixtures": re.findall(r"@pytest\.fixture.*\ndef (\w+)", inspect.getsource(plugin)),
    }


def _whole():
    statuses = {status.value: status.exit_code for status in api.Status}
    return {
        "flags": list(arguments(cli._overview()).keys() - {"positional 1", "-h", "--help"}),
        "commands": {name: arguments(parser_of(name)) for name in cli.COMMANDS},
        "exit_statuses": statuses | {"bad input": cli.BAD_INPUT},
        "action": action(Path(cli.__file__).parent.parent),
        "api": {name: describe(getattr(api, name)) for name in api.__all__},
        "instance_attributes": _instance_attributes(),
        "plugin": _plugin(),
    }


if __name__ == "__main__":
    print(json.dumps(_whole(), indent=2))
