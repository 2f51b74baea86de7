"""Adds acceptances to a policy's text, and leaves the rest of it as it is."""

from collections.abc import Sequence

import tomlkit
from tomlkit.items import Array

from conformance.base.textfile import BOM
from conformance.model.policy import Acceptance


def with_acceptances(text: str, acceptances: Sequence[Acceptance]) -> str:
    """Gives a policy's text, which may be empty, with an entry for each acceptance."""
    entries = [
        {"promise": each.promise.value, "path": each.path, "reason": each.reason}
        for each in acceptances
    ]
    newline = "\r\n" if "\r\n" in text else "\n"
    document = tomlkit.parse(text.removeprefix(BOM))
    if isinstance(listed := document.get("accept"), Array):
        for entry in entries:
            table = tomlkit.inline_table()
            table.update(entry)
            listed.append(table)
        return BOM * text.startswith(BOM) + tomlkit.dumps(document)
    gap = "" if not text else newline * (1 if text.endswith("\n") else 2)
    return text + gap + tomlkit.dumps({"accept": entries}).replace("\n", newline)
