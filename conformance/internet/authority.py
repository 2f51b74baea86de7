"""A throwaway certificate authority, which signs each name as it is asked for.

The imports that look unused are those that signing would make later, and so on a thread.
"""

import encodings.punycode  # noqa: F401
import ssl
from pathlib import Path

import cryptography.hazmat.backends.openssl  # noqa: F401
import trustme

ISSUER = "boundary-conformance"
_MOST_NAMES = 1000
_UNNAMED = "unnamed.example"


class Authority:
    """Gives the TLS side of every server. Its key lives only in this process."""

    def __init__(self, folder: Path) -> None:
        """`folder` is private, and holds a server's key while `ssl` reads it."""
        self._ca = trustme.CA(organization_name=ISSUER)
        self._file = folder / "server.pem"
        self._contexts: dict[str, ssl.SSLContext] = {}
        self.front = self._context(_UNNAMED)
        self.front.sni_callback = self._choose

    @property
    def certificate(self) -> bytes:
        return self._ca.cert_pem.bytes()

    def _choose(self, tls: ssl.SSLObject, name: str | None, _: object) -> None:
        if name and (name in self._contexts or len(self._contexts) < _MOST_NAMES):
            try:
                tls.context = self._context(name)
            except ValueError:
                # No certificate can have that name, and the client gets the unnamed one.
                return

    def _context(self, name: str) -> ssl.SSLContext:
        if name not in self._contexts:
            self._file.write_bytes(self._ca.issue_cert(name).private_key_and_cert_chain_pem.bytes())
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self._file)
            context.num_tickets = 0
            self._contexts[name] = context
        return self._contexts[name]
