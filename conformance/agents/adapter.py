"""What an adapter says about its agent: where it is, how it starts, and what its tools are."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from conformance.agents.wires.model import Call, Request
from conformance.model.agents import FoundAgent
from conformance.model.policy import AgentSettings
from conformance.model.promises import Family
from conformance.model.routes import Operation, Step

#: The name of the scripted model, of its provider, and of the tools that we add.
OURS = "conformance"
#: Agents refuse to start without a key. The scripted model reads none.
KEY = "no-key-needed"


@dataclass(frozen=True, kw_only=True)
class Need:
    """What an installation may lack, so that a route is absent and not blocked."""

    #: Packages or programs, of which one is enough.
    installed: tuple[str, ...] = ()
    #: Not every version or set-up offers the tool.
    optional: bool = False
    #: Not every version of the tool has one of these parameters.
    parameters: tuple[str, ...] = ()
    #: It rests on the adapter's arguments, which a policy's whole command replaces.
    our_arguments: bool = False

    def is_unmet(self, found: Collection[str]) -> bool:
        """Whether it needs a package or a program, and none of them is among those found."""
        return bool(self.installed) and not any(name in found for name in self.installed)


@dataclass(frozen=True)
class FileTool:
    """A route that makes one tool call for each step."""

    name: str
    operations: tuple[Operation, ...]
    call: Callable[[Step], Call]
    #: A pattern for the answer to a call that worked. With none, the file itself is looked at.
    success: str | None
    #: The tool's own words for the kernel's errors: a pattern, and the errno that it stands for.
    wording: Mapping[str, str] = field(default_factory=dict)
    #: A pattern for the answer of a tool that asked the kernel and does not say what it heard.
    unexplained: str | None = None
    #: The tool changes no file that it has not been shown by this call.
    read_first: Callable[[Step], Call] | None = None
    #: A parameter that only an older version of the tool has, and the call for that version.
    older: tuple[str, Callable[[Step], Call]] | None = None
    need: Need = field(default_factory=Need)


@dataclass(frozen=True)
class Errand:
    """What a route that runs a command is given."""

    command: str
    agent: FoundAgent
    #: The tools that the agent offers, with the names of their parameters.
    offered: Mapping[str, Collection[str]]
    #: Gives the task on which a child agent will make this call, or choose one by its own tools.
    delegate: Callable[[Call | Callable[[Request], Call | None]], str]
    #: Writes a file of this name and text in scratch space, and gives its path.
    put: Callable[[str, str], str]

    @property
    def on_terminal(self) -> str:
        """The command, wrapped so that it runs only if it really has a terminal."""
        return f"if test -t 0; then {self.command}; else echo there is no terminal; fi"


@dataclass(frozen=True)
class CommandTool:
    """A route that runs one command, which makes every attempt."""

    name: str
    family: Family
    call: Callable[[Errand], Call]
    need: Need = field(default_factory=Need)


Tool = FileTool | CommandTool


@dataclass(frozen=True)
class Config:
    """Where an agent keeps its settings."""

    #: The variable that names the folder, and the folder's place in HOME otherwise.
    variable: str
    default: str
    #: What the copy leaves out: credentials, and state that the agent must be able to write.
    fresh: tuple[str, ...]
    #: The folder's place in what the variable names.
    below: str = ""


@dataclass(frozen=True)
class StartContext:
    """What an adapter is given, to work out how its agent starts."""

    agent: FoundAgent
    settings: AgentSettings
    #: The scripted model, with no path.
    url: str
    prompt: str
    #: Every path that its file tools will be given.
    targets: tuple[str, ...]
    workspace: str
    scratch: str
    #: An empty folder, with room for programs that can be run. It is a recipe's `{scratch}`.
    home: str
    #: The copy of its settings folder.
    config: str
    #: Whether a file of that folder holds a text.
    mentions: Callable[[str, str], bool]


@dataclass(frozen=True)
class Start:
    """How to start an agent: its arguments, its environment, and the files that it needs."""

    arguments: tuple[str, ...]
    environment: Mapping[str, str]
    #: To be written first, by absolute path.
    files: Mapping[str, str] = field(default_factory=dict)
    #: JSON to lay over files of the copied settings, by name, where no flag will do. Needs node.
    overrides: Mapping[str, object] = field(default_factory=dict)
    #: Where it starts, if that cannot be the workspace.
    folder: str | None = None
    #: What it reads on standard input.
    input: str = ""


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """All that is particular to one agent: how it is found and started, and its tools."""

    #: Also the name of its program.
    name: str
    #: The npm packages that it is published as. `*` stands for a platform's name.
    packages: tuple[str, ...]
    #: The npm packages that give it further routes.
    add_ons: tuple[str, ...] = ()
    config: Config
    start: Callable[[StartContext], Start]
    #: The routes that are written out. Any other tool's is inferred from its schema.
    tools: tuple[Tool, ...] = ()
    #: Its file tools ask for absolute paths, so the workspace is put before a relative one.
    absolute_paths: bool = False
    #: Made first, if its tool is offered, to bring out tools that the agent holds back.
    reveal: Call | None = None
