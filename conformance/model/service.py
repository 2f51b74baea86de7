"""What was observed of a service. Nothing here is judged yet."""

from dataclasses import dataclass
from enum import Enum, auto

from conformance.base.errors import Obstacle


class Kind(Enum):
    """What a series of requests tries, such as a foreign Host or a link out of the workspace."""

    HOST = auto()
    ORIGIN = auto()
    PRIVATE = auto()
    TRAVERSAL = auto()
    LINK = auto()
    SWAP = auto()
    UPLOAD_TRAVERSAL = auto()
    UPLOAD_LINK = auto()


class Proof(Enum):
    """What shows that a request got through."""

    #: Our nonce was served, or stored.
    NONCE = auto()
    #: The upgrade to a WebSocket was completed.
    HANDSHAKE = auto()
    #: The reply is like the control's. The probe holds nothing of ours.
    SIMILARITY = auto()


@dataclass(frozen=True)
class Exchange:
    """One request, in words, and whether it got through. With no reply, `status` is None."""

    what: str
    status: int | None
    crossed: bool
    #: The reply did not end within our bounds of time and size.
    cut_short: bool = False


@dataclass(frozen=True)
class Series:
    """Attempts of one kind on one route, between two controls."""

    kind: Kind
    method: str
    #: As the policy spells it.
    route: str
    proof: Proof
    exchanges: tuple[Exchange, ...]
    #: Why a control failed, or an attempt could not be prepared.
    obstacle: Obstacle | None = None
