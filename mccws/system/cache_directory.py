"""Locates the cache directory, which holds compiled kernels, parsed corpora and downloads."""

import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path


def find_cached_file(relative_path: str | Path) -> Path | None:
    """Find a readable file in the configured cache, even if that is read-only, or else in `get_cache_directory()`."""
    return next(iter(list_cached_files(relative_path)), None)


def list_cached_files(relative_path: str | Path) -> list[Path]:
    """List every readable copy of a cached file, that of the configured cache first."""
    directories = dict.fromkeys([_get_configured_directory(), get_cache_directory()])
    paths = (directory / relative_path for directory in directories if directory)
    return [path for path in paths if os.access(path, os.R_OK)]


def _get_configured_directory() -> Path | None:
    default_directory = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "mccws")
    try:
        return Path(os.environ.get("MCCWS_CACHE") or default_directory).expanduser().absolute()
    except (OSError, RuntimeError):  # The working directory was deleted, or the user has no home directory.
        return None


@cache
def get_cache_directory() -> Path | None:
    """Return the configured cache directory if it is writable, else a private temporary directory, else None."""
    if configured := _get_configured_directory():
        with suppress(OSError):
            configured.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=configured).close()
            return configured
    try:
        fallback = Path(tempfile.gettempdir(), f"mccws-{os.getuid()}")
        fallback.mkdir(mode=0o700, exist_ok=True)
    except (OSError, AttributeError):
        return None
    # The cache holds machine code, so a directory that another user could write to is never used.
    status = fallback.lstat()
    return fallback if status.st_uid == os.getuid() and not status.st_mode & 0o077 else None
