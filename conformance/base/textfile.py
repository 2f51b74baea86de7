"""Reads the files that users give us, as they really save them."""

from pathlib import Path

from conformance.base.errors import BadInput

MEGABYTE = 1024 * 1024


def read_text(path: Path, limit: int = MEGABYTE) -> str:
    """Reads a UTF-8 file, with no BOM and with plain newlines. Raises BadInput if it cannot."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > limit:
        raise BadInput(f"{path}: larger than the limit of {limit / MEGABYTE:g} MB")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}: line {line}: not UTF-8 text; save it as UTF-8") from None
