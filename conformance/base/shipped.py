"""Finds the data folders, which lie inside a wheel and beside the package in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def shipped(relative: str) -> Path:
    """Gives the path of a data file or folder, in the wheel or else in the checkout."""
    in_wheel = _PACKAGE / "data" / relative
    return in_wheel if in_wheel.exists() else _PACKAGE.parent / relative
