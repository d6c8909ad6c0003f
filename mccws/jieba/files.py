"""The paths that programs pass to jieba."""

import errno
import os
from pathlib import Path

from mccws.errors import MccwsError

type FilePath = str | os.PathLike[str]


class MissingFileError(FileNotFoundError, MccwsError):
    """A missing file. Programs that were written for jieba catch FileNotFoundError."""


def resolve_existing_path(path: FilePath) -> Path:
    """Return `path` as an absolute path. Raise MissingFileError if it does not exist."""
    if not Path(path).exists():
        raise MissingFileError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
    return Path(os.path.abspath(path))  # noqa: PTH100  jieba does not resolve symbolic links.
