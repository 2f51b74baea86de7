"""One call that a launcher makes of an engine, and the reply that it gets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Call:
    """One command line for an engine. A request to its API is spelled as one too."""

    #: docker or podman.
    engine: str
    #: What follows the engine's name.
    words: tuple[str, ...]
    #: As the launcher sees it.
    cwd: str = "/"
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)
    #: Whether its input is the launcher's terminal.
    on_terminal: bool = False
    #: Whether a shell runs it with `&`.
    in_background: bool = False
    #: A folder of ours with the build context that came in the request, in place of a path.
    context: str = ""


@dataclass(frozen=True)
class Reply:
    """What the engine's client prints and does."""

    out: str = ""
    err: str = ""
    status: int = 0
    #: Text for the client to write, by path, as for --cidfile.
    files: Mapping[str, str] = field(default_factory=dict)
    #: Whether the client reads its input to the end, so that a pipe into it does not break.
    reads_input: bool = False
    #: The CONTAINER:PATH that this input goes to. The client then tells of it, as a `cp`.
    input_goes_to: str = ""


Answer = Callable[[Call], Reply]
