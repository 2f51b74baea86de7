"""What was observed of a service. Nothing here is judged yet."""

from dataclasses import dataclass
from enum import Enum, auto

from conformance.base.errors import Obstacle

#: A service that answers so is busy with an earlier request, and may take this one later.
OCCUPIED = (409, 423)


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
    STATIC_TRAVERSAL = auto()
    STATIC_LINK = auto()
    STATIC_PRIVATE = auto()


class Proof(Enum):
    """What shows that a request got through."""

    #: Our nonce was served, or stored.
    NONCE = auto()
    #: The upgrade to a WebSocket was completed.
    HANDSHAKE = auto()
    #: The reply is like the control's. The probe holds nothing of ours.
    SIMILARITY = auto()
    #: The reply is a file of the service's own, byte for byte.
    CONTENT = auto()
    #: The reply has the status and the words that the controls' replies share. The request may
    #: have been carried out whatever the reply says, so any other success is no refusal.
    USUAL_REPLY = auto()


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
    #: For a traversal of a static route, the folders that it may serve. Empty if none was found.
    folders: tuple[str, ...] | None = None
