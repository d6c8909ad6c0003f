"""Reads users' text files."""

import codecs
import gzip
import hashlib
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import cast

from mccws.errors import MccwsError
from mccws.system.escaping import escape_controls

STANDARD_INPUT, STANDARD_OUTPUT = Path("-"), Path("standard output")
MAX_LINE_CHARACTERS = 50_000_000
_BLOCK_BYTES = 1 << 17


def read_blocks(path: Path, encoding: str = "utf-8", option: str | None = None) -> Iterator[str]:
    """Yield a plain or gzipped file in blocks of complete lines, each ending in a line feed, as soon as they arrive.

    CR, CRLF and CRCRLF become a line feed. `option` is the flag or key that sets `encoding`, for the error message.
    """
    name = get_display_name(path)
    try:
        " ".encode(encoding)
    except (LookupError, ValueError):
        raise MccwsError(f"{name}: unknown encoding {encoding!r}; try utf-8, gb18030 or big5") from None
    decoder = codecs.getincrementaldecoder(encoding)()
    line_parts: list[str] = []
    line_number, line_length, pending_returns = 1, 0, ""
    try:
        with _open_bytes(path) as file:
            while data := file.read1(_BLOCK_BYTES):
                text = pending_returns + decoder.decode(data)
                # The next read shows whether the last_line two carriage returns belong to a line feed.
                end = len(text) - text.endswith("\r") - text.endswith("\r\r")
                text, pending_returns = _normalize_line_ends(text[:end]), text[end:]
                complete_lines, line_feed, rest = text.rpartition("\n")
                if line_feed:
                    yield _remove_boms("".join([*line_parts, complete_lines, line_feed]))
                    line_number, line_parts, line_length = line_number + text.count("\n"), [], 0
                line_parts.append(rest)
                line_length += len(rest)
                if line_length > MAX_LINE_CHARACTERS:
                    raise MccwsError(
                        f"{name}:{line_number}: a line may hold at most {MAX_LINE_CHARACTERS:,} characters"
                    )
            tail = _normalize_line_ends(pending_returns + decoder.decode(b"", final=True))
            if last_line := _remove_boms("".join(line_parts) + tail):
                yield last_line.removesuffix("\n") + "\n"
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            decoded = error.object[: error.start].decode(encoding, "ignore")
            valid_text = "".join(line_parts) + _normalize_line_ends(pending_returns + decoded)
            if complete_lines := valid_text[: valid_text.rfind("\n") + 1]:
                yield _remove_boms(complete_lines)
            line_number += valid_text.count("\n")
        hint = f"Name its encoding, such as utf-8, gb18030, big5 or utf-16, with {option}" if option else None
        raise MccwsError(f"{name}:{line_number}: this is not {encoding} text. {hint or 'Save it as UTF-8'}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise MccwsError(f"{name}: cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _normalize_line_ends(text: str) -> str:
    """CRCRLF is what writing CRLF in text mode gives on Windows."""
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _remove_boms(lines: str) -> str:
    """Remove the byte order mark from the start of every line: files joined with `cat` keep one for each part."""
    return lines.removeprefix("\ufeff").replace("\n\ufeff", "\n")


def read_lines(path: Path, encoding: str = "utf-8", option: str | None = None) -> Iterator[tuple[int, str]]:
    """Yield (line number, line without its line end) for a file. The parameters are those of `read_blocks`."""
    lines = (line for block in read_blocks(path, encoding, option) for line in block.split("\n")[:-1])
    return enumerate(lines, 1)


def get_display_name(path: Path) -> str:
    """Return the name of `path` for messages, with control characters escaped."""
    return "standard input" if path == STANDARD_INPUT else escape_controls(str(path))


def _open_bytes(path: Path) -> AbstractContextManager[io.BufferedIOBase]:
    if path == STANDARD_INPUT:
        if sys.stdin is None:
            raise OSError("the stream is closed")
        return nullcontext(cast(io.BufferedIOBase, sys.stdin.buffer))
    return gzip.open(path) if is_gzip(path) else path.open("rb")


def is_gzip(path: Path) -> bool:
    """Whether `path` has the suffix .gz, in any letter case."""
    return path.suffix.lower() == ".gz"


def expand_path(path: str | Path) -> Path:
    """Expand `~` in a path from a config. A name that the locale cannot encode stands for its UTF-8 bytes."""
    name = os.path.expanduser(path)  # noqa: PTH111  # pathlib's raises for a name that only starts with a tilde.
    try:
        os.fsencode(name)
    except UnicodeEncodeError:
        name = os.fsdecode(name.encode("utf-8", "replace"))
    return Path(name)


def hash_file(path: Path) -> str:
    """Compute the SHA-256 of the file at `path`, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
