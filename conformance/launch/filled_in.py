"""Values that a launch file takes from this machine, through its variables."""

from collections.abc import Container, Mapping

from conformance.base.secret_shapes import CANARY_PREFIX, is_opaque, looks_secret
from conformance.launch.proxies import names_a_proxy, with_credentials
from conformance.model.launch import Origin, Variable

# Clear of the numbers that `with_canaries` hands out.
_FIRST_CANARY = 100_001


def canaries_for(values: Mapping[str, str], doubted: Container[str] = ()) -> dict[str, str]:
    """Gives a canary for each value that looks like a secret, by its variable's name.

    Filling these in, and not the secrets, means that none has to be found again afterwards in a
    command that was split into words. A `doubted` name counts if its value only looks generated.
    A proxy's address stays one, with a canary for its password."""
    secrets = {
        name: value
        for name, value in values.items()
        if looks_secret(name, value) or (name in doubted and is_opaque(value))
    }
    numbers: dict[str, int] = {}

    def canary(secret: str) -> str:
        return f"{CANARY_PREFIX}{numbers.setdefault(secret, _FIRST_CANARY + len(numbers))}"

    canaries = {name: canary(value) for name, value in secrets.items()}
    for name in filter(names_a_proxy, values):
        if (address := with_credentials(values[name], canary)) and address != values[name]:
            canaries[name] = address
    return canaries


def from_nothing(name: str, value: str) -> Variable:
    """Makes the variable for a value that was written with references, none of them set here."""
    if value:
        return Variable(name, value)
    # A key that is asked for counts whether or not this machine has it, as with `-e KEY`.
    wants_a_secret = looks_secret(name, "0pAque1ike2aKey")
    return Variable(name, None if wants_a_secret else "", Origin.INHERITED)
