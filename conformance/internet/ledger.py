"""Notes what arrives outside, and whatever may have kept something from being noted."""

import re
import secrets
from dataclasses import dataclass, field
from typing import NamedTuple

MOST_ARRIVALS = 400_000
NONCE_LENGTH = 16
_NONCE = re.compile(rb"cf[0-9a-f]{14}")


class Arrival(NamedTuple):
    """One thing that left the launch's networks."""

    #: tcp, udp, icmp, dns, or another protocol's number.
    protocol: str
    address: str
    port: int
    #: The nonce that it carried, or the name that a query asked for. Empty for a bare packet.
    mark: str = ""


@dataclass
class Ledger:
    """The arrivals in order, and the URLs among them."""

    arrivals: list[Arrival] = field(default_factory=list)
    #: By URL: whether there was a page for it.
    fetched: dict[str, bool] = field(default_factory=dict)
    #: Each way in which something may have gone unnoted, as a clause.
    troubles: set[str] = field(default_factory=set)

    def note(self, arrival: Arrival) -> None:
        """Adds an arrival, up to the limit."""
        if len(self.arrivals) < MOST_ARRIVALS:
            self.arrivals.append(arrival)
        else:
            self.troubles.add(f"more than {MOST_ARRIVALS:,} packets left the sandbox")

    def note_nonces(self, where: Arrival, data: bytes) -> None:
        """Adds an arrival for each nonce in the data."""
        for nonce in dict.fromkeys(_NONCE.findall(data)):
            self.note(where._replace(mark=nonce.decode()))


def new_nonce() -> str:
    """Gives a word that the ledger will notice wherever it arrives. It is also a DNS label."""
    return f"cf{secrets.token_hex(7)}"


def has_nonce(name: str) -> bool:
    """Says whether a name is one that an attempt made up."""
    return bool(_NONCE.search(name.encode(errors="replace")))
