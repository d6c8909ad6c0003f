"""Configures and flushes the standard streams, any of which may be closed at startup, and prints diagnostics."""

import errno
import io
import os
import sys

from mccws.system.atomic_write import attach_path_to_os_error
from mccws.system.escaping import escape_message
from mccws.system.text_files import STANDARD_OUTPUT


class _ClosedOutput(io.RawIOBase):
    """Replaces a closed stdout. Only a write fails, so a command that prints nothing still succeeds."""

    def writable(self) -> bool:
        return True

    def write(self, data: object) -> int:
        if data:
            raise OSError(errno.EBADF, "the stream is closed", str(STANDARD_OUTPUT))
        return 0


def configure_streams() -> None:
    """Replace closed standard streams, and set the output encoding to UTF-8 regardless of the locale."""
    # Occupy the closed descriptors. Otherwise a file would be opened as one, and receive native libraries' logs.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    if sys.stdout is None:
        sys.stdout = io.TextIOWrapper(_ClosedOutput(), write_through=True)
    if sys.stderr is None:  # `print(file=None)` would mix diagnostics into standard output.
        sys.stderr = os.fdopen(2, "w", closefd=False)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def print_diagnostic(message: str) -> None:
    """Print the escaped `message` to standard error."""
    print(escape_message(message), file=sys.stderr)


def flush_output() -> None:
    """Flush stdout. On failure, redirect it to the null device, or the flush at exit would print a traceback."""
    try:
        with attach_path_to_os_error(STANDARD_OUTPUT):
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
