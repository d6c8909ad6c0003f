"""Reads a file in any corpus format of `registry.CORPUS_FORMATS`, or a word list (the format `lexicon`)."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mccws.corpora.formats.registry import CORPUS_FORMATS
from mccws.corpora.formats.sentence import FileFormat, Lines, OnInvalidRow, ParseError, Sentences
from mccws.corpora.formats.words import read_word_list
from mccws.errors import MccwsError
from mccws.system.text_files import get_display_name, read_lines

_ENCODING_OPTION = "`encoding:` in a manifest, or --encoding for `mccws score` and `mccws convert`"


def read_file(path: Path, format: str, encoding: str = "utf-8", *, check_format: bool = True) -> Sentences:
    """Yield every sentence of `path`. In a line-based format, a blank line is an empty sentence."""
    with open_numbered_lines(path, encoding) as lines:
        yield from parse_lines(lines, FileFormat(format, encoding, check_format=check_format))


def read_sentences(
    path: Path, format: str, encoding: str = "utf-8", *, check_format: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the words of each non-empty sentence of `path`."""
    sentences = read_file(path, format, encoding, check_format=check_format)
    return ((sentence.line, sentence.words) for sentence in sentences if sentence.words)


def parse_lines(lines: Lines, file_format: FileFormat, on_repair: OnInvalidRow | None = None) -> Sentences:
    """Parse `lines` with the reader of `file_format`. With `on_repair`, invalid rows are repaired and reported."""
    if file_format.name == "lexicon":
        return read_word_list(lines)
    return CORPUS_FORMATS[file_format.name].read(lines, file_format, on_repair)


@contextmanager
def open_numbered_lines(path: Path, encoding: str) -> Iterator[Lines]:
    """Provide the lines of `path`, and convert a `ParseError` to an `MccwsError` that names the file and line."""
    try:
        yield read_lines(path, encoding, _ENCODING_OPTION)
    except ParseError as error:
        raise MccwsError(f"{get_display_name(path)}:{error.line_number}: {error.message}") from None
