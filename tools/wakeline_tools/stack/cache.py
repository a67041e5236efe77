"""The user's cache of downloaded servers."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from wakeline_schemas.errors import WakelineError
from wakeline_tools.stack.files import locked


def cache_root() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "wakeline"


def cached(name: str, download: Callable[[Path], None]) -> Path:
    """The cache's folder `name`, which `download` fills the first time."""
    folder = cache_root() / name
    # A conda prefix cannot be renamed into place, so a marker tells a whole download from a broken one.
    marker = folder / ".complete"
    if marker.exists():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(folder.with_name(f"{name}.lock")):
            if not marker.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                download(folder)
                marker.touch()
    except OSError as error:
        raise WakelineError(
            f"Cannot fill {folder}: {error.strerror}. Set XDG_CACHE_HOME to a writable folder with 2 GB free."
        ) from error
    return folder
