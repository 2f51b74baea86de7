"""True and false, as the engines' own parser reads them."""

from conformance.base.errors import BadInput

_TRUE = ("1", "t", "true")
_FALSE = ("0", "f", "false")


def is_on(name: str, value: str | None) -> bool:
    """Reads a switch's value as true or false, or raises BadInput. With no value, it is on."""
    if value is not None and value.lower() not in _TRUE + _FALSE:
        raise BadInput(f"{name} takes true or false, not {value!r}")
    return value is None or value.lower() in _TRUE
