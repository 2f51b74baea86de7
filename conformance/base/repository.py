"""Names files as a code host does: from the root of their repository."""

import os
from pathlib import Path


def repository_of(file: Path) -> Path:
    """Gives the nearest folder above a file that holds `.git`, or else the working folder."""
    above = Path(os.path.realpath(file)).parents
    return next((folder for folder in above if os.path.exists(folder / ".git")), Path.cwd())


def named_from(root: Path, file: Path) -> str:
    """Gives a file's path from the root with links resolved, or its whole path if it is outside."""
    real = Path(os.path.realpath(file))
    return str(real.relative_to(root) if real.is_relative_to(root) else real)
