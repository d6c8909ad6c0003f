"""Writes files atomically: a file gets its name only once it is complete."""

import gzip
import io
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from mccws.errors import MccwsError
from mccws.system.text_files import is_gzip

_temporary_paths: set[Path] = set()
_DESCRIPTOR_PATH = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/[^/]+/fd/\d+")


@contextmanager
def attach_path_to_os_error(path: Path) -> Iterator[None]:
    """Set `filename=path` on an OSError that lacks one, such as ENOSPC."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
        raise


def is_stream(path: Path) -> bool:
    """Whether `path` is a FIFO, a device or an open descriptor, which a rename would destroy or bypass."""
    return bool(_DESCRIPTOR_PATH.fullmatch(str(path.absolute()))) or (path.exists() and not path.is_file())


@contextmanager
def open_atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block finishes.

    A symlink's target is replaced, and its permissions are kept. A FIFO or a device is yielded itself.
    """
    if is_stream(path):
        with attach_path_to_os_error(path):
            yield path
        return
    target = Path(os.path.realpath(path))
    if target.is_symlink():
        raise MccwsError(f"{path}: the symbolic links form a loop")
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target.with_name(f".{target.name}.{uuid.uuid4().hex}.partial")
    _temporary_paths.add(temporary_path)
    try:
        with attach_path_to_os_error(path):
            yield temporary_path
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())
        with suppress(OSError):  # The target is new, or the file system has no permissions.
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)
        _temporary_paths.discard(temporary_path)


@contextmanager
def open_output(path: Path) -> Iterator[io.BufferedIOBase]:
    """Open `path` for writing through `open_atomic_path`, with gzip compression if its suffix is .gz."""
    with (
        open_atomic_path(path) as destination,
        destination.open("ab" if destination == path else "wb") as file,  # /dev/stdout may be a log file.
        gzip.GzipFile("", "wb", fileobj=file, mtime=0) if is_gzip(path) else nullcontext(file) as output,
    ):
        yield output


def remove_temporary_files() -> None:
    """Remove the temporary files of open `open_atomic_path` blocks, before an exit that skips their cleanup."""
    for temporary_path in [*_temporary_paths]:
        with suppress(OSError):
            temporary_path.unlink()


def remove_stale_temporary_files(directory: Path, pattern: str) -> None:
    """Remove the temporary files that a killed process left in `directory` for the names that match `pattern`."""
    for temporary_path in directory.glob(f".{pattern}.*.partial"):
        temporary_path.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write `content` to `path` through `open_output`. A str is encoded as UTF-8."""
    with open_output(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
