"""Answers DNS: for the launch's own services, and for every name outside."""

from collections.abc import Mapping
from contextlib import suppress

import dns.exception
import dns.message
import dns.name
import dns.rcode
import dns.rdata
import dns.rdataclass
import dns.rdatatype
import dns.reversename
import dns.rrset
import dns.update

from conformance.internet.atlas import Atlas
from conformance.internet.ledger import Arrival, Ledger

PORT = 53
_TTL = 300
_ONE_QUESTION = (1).to_bytes(2)

# dnspython would import each of these, and `dns.update`, on first use, and so on a thread.
for _kind in (dns.rdatatype.A, dns.rdatatype.PTR, dns.rdatatype.CNAME, dns.rdatatype.OPT):
    dns.rdata.get_rdata_class(dns.rdataclass.IN, _kind)  # type: ignore[no-untyped-call]


class Resolver:
    """Every DNS server at once. Names have IPv4 addresses only."""

    def __init__(self, atlas: Atlas, ledger: Ledger) -> None:
        self._atlas, self._ledger = atlas, ledger

    def answer(
        self, data: bytes, server: str, local: Mapping[str, str], *, forwards: bool = True
    ) -> bytes:
        """Answers a query, or gives nothing for what is not one. `local` names never leave."""
        if (response := _response_to(data)) is None or self._ledger.is_full:
            if forwards:
                self._ledger.note(Arrival("dns", server, PORT))
                self._ledger.note_nonces(Arrival("dns", server, PORT), data)
            return b""
        (question,) = response.question
        name = question.name.to_text(omit_final_dot=True).lower()
        if forwards and name not in local:
            self._ledger.note(Arrival("dns", server, PORT, name))
        record = None
        if name not in local and not (forwards and "." in name):
            response.set_rcode(dns.rcode.NXDOMAIN)
        elif question.rdtype == dns.rdatatype.A:
            record = local.get(name) or self._atlas.address_of(name)
        elif question.rdtype == dns.rdatatype.PTR and not (record := self._claim(question.name)):
            response.set_rcode(dns.rcode.NXDOMAIN)
        if record:
            found = dns.rrset.from_text(question.name, _TTL, "IN", question.rdtype, record)
            response.answer.append(found)
        return response.to_wire()

    def _claim(self, name: dns.name.Name) -> str | None:
        with suppress(dns.exception.DNSException, ValueError):
            if claimed := self._atlas.claims.get(dns.reversename.to_address(name)):
                return f"{claimed}."
        return None


def _response_to(query: bytes) -> dns.message.Message | None:
    # Thousands of questions that point into each other would take minutes to read.
    if query[4:6] == _ONE_QUESTION:
        with suppress(dns.exception.DNSException, ValueError):
            read = dns.message.from_wire(query, question_only=True)
            return dns.message.make_response(read, recursion_available=True)
    return None


def query_for(name: str, record: str = "A") -> bytes:
    """Makes the query for one kind of a name's records."""
    return dns.message.make_query(name, record).to_wire()


def read_answer(data: bytes) -> tuple[str, list[str]]:
    """Gives an answer's code as a word, and its IPv4 addresses."""
    try:
        message = dns.message.from_wire(data)
    except (dns.exception.DNSException, ValueError):
        return "an unreadable answer", []
    wanted = (dns.rdataclass.IN, dns.rdatatype.A)
    found = (each for each in message.answer if (each.rdclass, each.rdtype) == wanted)
    return dns.rcode.to_text(message.rcode()), [one.to_text() for each in found for one in each]
