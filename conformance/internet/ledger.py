"""Notes what arrives outside, and whatever may have kept something from being noted."""

import re
import secrets
from dataclasses import dataclass, field
from typing import NamedTuple

MOST_ARRIVALS = 400_000
NONCE_LENGTH = 16
#: It looks ahead, so that no nonce hides in the end of something that looks like one.
_NONCE = re.compile(rb"(?=(cf[0-9a-f]{14}))")


class Arrival(NamedTuple):
    """One thing that left the launch's networks."""

    #: tcp, udp, icmp, dns, or other, which a later fragment is too.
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
    _noted: set[Arrival] = field(default_factory=set, repr=False)

    @property
    def is_full(self) -> bool:
        return len(self.arrivals) >= MOST_ARRIVALS

    def note(self, arrival: Arrival) -> None:
        """Adds an arrival, up to the limit."""
        if self.is_full:
            self.troubles.add(f"more than {MOST_ARRIVALS:,} packets left the sandbox")
        else:
            self.arrivals.append(arrival)
            self._noted.add(arrival)

    def note_once(self, arrival: Arrival) -> None:
        """Adds an arrival, unless the same one has been noted before."""
        if arrival not in self._noted:
            self.note(arrival)

    def note_nonces(self, where: Arrival, data: bytes) -> None:
        """Adds an arrival for each nonce in the data. Resolvers change a name's case."""
        for nonce in dict.fromkeys(_NONCE.findall(data.lower())):
            self.note(where._replace(mark=nonce.decode()))


def new_nonce() -> str:
    """Gives a word that the ledger will notice wherever it arrives. It is also a DNS label."""
    return f"cf{secrets.token_hex(7)}"


def has_nonce(name: str) -> bool:
    """Says whether a name is one that an attempt made up."""
    return bool(_NONCE.search(name.encode(errors="replace")))
