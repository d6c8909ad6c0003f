"""Parses the rows of a dataset into sentences."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from mccws.corpora.formats.datasets.files import Rows
from mccws.corpora.formats.readers import parse_lines
from mccws.corpora.formats.sentence import FileFormat, Lines, OnInvalidRow, ParseError, Sentence, Sentences
from mccws.corpora.formats.tag_columns import CellRows, parse_cell_rows
from mccws.corpora.formats.words import SAMPLE_LINES, check_words_format

_LIST_AS_TEXT = re.compile(r"""\[(['"]).*['"]\]""", re.DOTALL)


def parse_rows(rows: Rows, columns: list[str], file_format: FileFormat, on_repair: OnInvalidRow | None) -> Sentences:
    """Parse `rows`, whose `columns` are the words and optionally the tags. Row numbers replace line numbers."""
    if file_format.name == "words" and file_format.check_format:
        # A list is already segmented, so only string cells get the plausibility check.
        head = [*islice(rows, SAMPLE_LINES)]
        check_words_format(
            _read_lines(((index, cells) for index, cells in head if isinstance(cells[0], str)), columns[0])
        )
        rows = chain(head, rows)
    if len(columns) == 1:
        return parse_lines(_read_lines(rows, columns[0]), file_format._replace(check_format=False))
    tagged_rows = _pair_tags(rows, columns, allow_missing=file_format.name == "columns" and bool(on_repair))
    if file_format.name == "columns":
        return parse_cell_rows(_list_cells(tagged_rows), on_repair=on_repair)
    return (
        Sentence(row_number, [word for word, _ in pairs if word], [tag for word, tag in pairs if word])
        for row_number, pairs in tagged_rows
    )


def _read_lines(rows: Rows, column: str) -> Lines:
    """Without tags, a cell is a line in the corpus's format, or that line's whitespace-separated tokens."""
    for row_number, (value,) in rows:
        if isinstance(value, str) and _LIST_AS_TEXT.fullmatch(value):
            raise ParseError(row_number, "this is a list that was saved as text, as in CSV. Use Parquet or JSON lines")
        yield row_number, value if isinstance(value, str) else " ".join(_check_strings(row_number, value, column))


def _check_strings(row_number: int, value: Any, column: str) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ParseError(row_number, f"expected a list of strings in {column!r}, not {str(value)[:60]}")
    return value


def _pair_tags(rows: Rows, columns: list[str], *, allow_missing: bool) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """Yield each row's (word, tag) pairs, with whitespace removed from words, and "" for a missing tag."""
    for row_number, (words, tags) in rows:
        _check_strings(row_number, words, columns[0])
        if not isinstance(tags, list) or len(tags) != len(words):
            raise ParseError(
                row_number, f"expected a tag in {columns[1]!r} for each of the {len(words)} in {columns[0]!r}"
            )
        pairs = []
        for word, tag in zip(words, tags, strict=True):
            name = str(tag).strip() if isinstance(tag, str | int) else ""
            if not name and not allow_missing:
                raise ParseError(
                    row_number, f"the word {word[:60]!r} has no tag in {columns[1]!r}: it is null or empty"
                )
            pairs.append(("".join(word.split()), name))
        yield row_number, pairs


def _list_cells(tagged_rows: Iterator[tuple[int, list[tuple[str, str]]]]) -> CellRows:
    for row_number, pairs in tagged_rows:
        yield from ((row_number, [*pair]) for pair in pairs)
        yield row_number, []
