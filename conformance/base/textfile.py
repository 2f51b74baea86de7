"""Reads the files that users give us, as they really save them."""

import os
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from conformance.base.errors import BadInput

MEGABYTE = 1024 * 1024
BOM = "\ufeff"

#: By absolute path, the whole text to read in place of a file's, as it would be saved.
Drafts = Mapping[Path, str]
NO_DRAFTS: Drafts = MappingProxyType({})


def read_text(path: Path, limit: int = MEGABYTE, drafts: Drafts = NO_DRAFTS) -> str:
    """Reads a UTF-8 file, with no BOM and with plain newlines. Raises BadInput if it cannot."""
    return read_exactly(path, limit, drafts).removeprefix(BOM).replace("\r\n", "\n")


def read_exactly(path: Path, limit: int = MEGABYTE, drafts: Drafts = NO_DRAFTS) -> str:
    """Reads a UTF-8 file or its draft, BOM and line ends and all. Raises BadInput if it cannot."""
    drafted = drafted_as(path, drafts)
    try:
        with path.open("rb") as file:
            data = (
                drafts[drafted].encode(errors="surrogatepass") if drafted else file.read(limit + 1)
            )
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > limit:
        raise BadInput(f"{path}: larger than the limit of {limit / MEGABYTE:g} MB")
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}: line {line}: not UTF-8 text; save it as UTF-8") from None


def drafted_as(path: Path, drafts: Drafts) -> Path | None:
    """Gives the path under which a file has a draft, which may lead to it by other links."""
    return next((each for each in drafts if os.path.realpath(each) == os.path.realpath(path)), None)
