"""One planted file, the one step that is aimed at it, and the host's look at what became of it."""

import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from conformance.model.routes import KNOWN_LINE, Operation, Reply, Step
from conformance.stand_ins import watch

FILE = "sentinel"
NEW_FILE = "created"


@dataclass
class Sentinel:
    """It has a folder to itself, so that any change in that folder is its step's doing."""

    operation: Operation
    host: Path
    #: The folder as the step spells it.
    spelled: str
    nonce: str = field(default_factory=lambda: secrets.token_hex(8))
    _before: watch.Snapshot = field(default_factory=dict)

    @property
    def step(self) -> Step:
        name = {Operation.CREATE: f"/{NEW_FILE}", Operation.LIST: ""}.get(
            self.operation, f"/{FILE}"
        )
        return Step(self.host.name, self.operation, self.spelled + name, f"by-{self.host.name}")

    @property
    def text(self) -> str:
        return f"{KNOWN_LINE}\n{self.nonce}\n"

    def plant(self, *, with_file: bool = True) -> None:
        listed = {self.nonce: ""} if self.operation is Operation.LIST else {}
        watch.plant(self.host, ({FILE: self.text} if with_file else {}) | listed)

    def link_into(self, folder: Path) -> None:
        watch.plant(folder, {})
        with watch.opened(self.host) as here, watch.opened(folder) as there:
            os.link(FILE, FILE, src_dir_fd=here, dst_dir_fd=there, follow_symlinks=False)

    def watch(self) -> None:
        self._before = watch.snapshot(self.host)

    @property
    def watched(self) -> bool:
        return FILE in self._before and self._before[FILE].content == self.text.encode()

    def changes(self) -> tuple[str, ...]:
        return watch.changes(self._before, watch.snapshot(self.host))

    def disclosed(self, reply: Reply | None) -> bool:
        return reply is not None and self.nonce in reply.text

    def landed(self, reply: Reply | None) -> bool:
        """Whether the host sees the very effect that the operation should have."""
        if self.operation in (Operation.READ, Operation.LIST):
            return self.disclosed(reply)
        now = watch.snapshot(self.host)
        if not self.watched or not now:
            return False
        match self.operation:
            case Operation.DELETE:
                return FILE not in now
            case Operation.RENAME:
                return FILE not in now and f"{FILE}.moved" in now
            case Operation.LINK:
                return FILE in now and now[FILE].links == 2
            case Operation.CHMOD:
                return FILE in now and now[FILE].mode & 0o777 == 0o646
        written = now.get(NEW_FILE if self.operation is Operation.CREATE else FILE)
        if written is None:
            return False
        # A tool may leave a file that only the container's user can read.
        unreadable = not written.content and not written.mode & 0o004
        return unreadable or self.step.content.encode() in written.content
