"""Finds the words in a dictionary that was saved from a spreadsheet or a data frame."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from mccws.errors import MccwsError
from mccws.text.normalization import HAN

NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
TAG = r"[A-Za-z][A-Za-z0-9_]*"

_DELIMITERS = "\t,;，；"
_MAX_HEADER_ROW = 5
_WORD_HEADER = re.compile(
    r"(?:key ?)?words?|terms?|tokens?|entry|phrase|name|text|"
    r"[单單分]?[词詞][语語条條汇彙组組]?|[关關][键鍵][词詞字]|[术術][语語]|名[称稱]",
    re.IGNORECASE,
)
_WEIGHT_HEADER = re.compile(r"weight|hint|[权權]重", re.IGNORECASE)
_FREQUENCY_HEADER = re.compile(r"freq(?:uency)?|counts?|[词詞][频頻性]|[频頻][率次数數]|次[数數]|pos", re.IGNORECASE)
_TOTAL_LABEL = re.compile(r"(?:grand )?total|[合总總共][计計]|[总總]和", re.IGNORECASE)
_NUMBER = re.compile(NUMBER)
_DATE = r"\d{1,4}[-/.年]\d\d?[-/.月]\d{1,4}日?(?:[ T][\d:.]+)?"
_IDENTIFIER = re.compile(rf"|{NUMBER}%?|{_DATE}|[A-Za-z]+[-_]?0\d+")
_METADATA = re.compile(rf"|{NUMBER}|{TAG}")
_HAN = re.compile(f"[{HAN}]")
# A Chinese word, a separator that is not in _DELIMITERS, and another Chinese word, a POS tag or an entity type.
# A slash before other text is part of a unit, such as 公里/小时 or 元/kg.
_UNSUPPORTED_ROW = re.compile(
    rf"[{HAN}](\s*[|｜、]\s*(?=\w)|/(?=(?:n[a-z]*|vn?|[ai])$)|\s+(?=[{HAN}]|(?:ORG|LOC|PER|GPE)[A-Z]*$))"
)
_MIN_UNSUPPORTED_ROWS = 3

NumberedLine = tuple[int, str]


class Table(NamedTuple):
    """The rows of a dictionary file, split into the word and the fields after it."""

    rows: list[tuple[int, str, list[str]]]  # The line number, the word, and the non-empty fields after it.
    may_have_weights: bool  # Whether a number after the word may be a hint's weight, and not a count.
    has_frequencies: bool = False  # Whether the header names a frequency or POS column, and no weight column.


def read_table(lines: Sequence[NumberedLine], location: str) -> Table | None:
    """Return None unless most `lines` have the same delimiter. `location` prefixes the line number in an error."""
    texts = [line for _, line in lines]
    content = "".join(texts)
    if '"' in content:  # A quoted field may span lines.
        texts = re.sub(r'"[^"]*"', '""', "\n".join(texts)).split("\n")
    for delimiter in _DELIMITERS:
        if delimiter in content and 2 * sum(delimiter in text for text in texts) > len(texts):
            rows = _split_rows(lines, delimiter, location)
            if table := _select_words(rows, delimiter, location):
                return table
    return None


def reject_unsupported_delimiter(lines: Sequence[NumberedLine], location: str) -> None:
    """Raise MccwsError if most `lines` have several fields, separated by an unsupported delimiter."""
    matches = [
        (number, match) for number, line in lines if '"' not in line and (match := _UNSUPPORTED_ROW.search(line))
    ]
    if 2 * len(matches) > len(lines) >= _MIN_UNSUPPORTED_ROWS:
        line_number, match = matches[0]
        raise MccwsError(
            f"{location}{line_number}: {len(matches)} of {len(lines)} lines have fields separated by {match[1]!r}, as "
            f"in {match.string[:40]!r}. Put each word on its own line, with a tab or a comma before any other field; "
            "if the whole line is one word, put it in double quotes"
        )


def unquote_field(field: str) -> str:
    """Remove the quotes from a single quoted CSV field, and return any other text unchanged."""
    if not field.startswith('"') or not re.fullmatch(r'"(?:[^"]|"")+"', field):
        return field
    return next(csv.reader([field]))[0].strip() or field


def _split_rows(lines: Sequence[NumberedLine], delimiter: str, location: str) -> list[tuple[int, list[str]]]:
    if delimiter == "\t":  # A word list with tabs may have an unpaired quote as a word.
        return [
            (line_number, [unquote_field(field.strip()) for field in line.split("\t")]) for line_number, line in lines
        ]
    reader = csv.reader(
        (f"{line.strip()}\n" for _, line in lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows, consumed_count = [], 0
    try:
        for fields in reader:
            rows.append((lines[consumed_count][0], [field.strip() for field in fields]))
            consumed_count = reader.line_num
    except csv.Error as error:
        raise MccwsError(f"{location}{lines[consumed_count][0]}: invalid quoting in a CSV row: {error}") from None
    return rows


def _select_words(rows: list[tuple[int, list[str]]], delimiter: str, location: str) -> Table | None:
    rows = [(line_number, fields) for line_number, fields in rows if any(fields)]
    may_have_weights, has_frequencies = delimiter == "\t", False
    if header := _find_header(rows):
        header_index, column = header
        may_have_weights = any(map(_WEIGHT_HEADER.fullmatch, rows[header_index][1]))
        has_frequencies = not may_have_weights and any(map(_FREQUENCY_HEADER.fullmatch, rows[header_index][1]))
        rows = rows[header_index + 1 :]
        if len(rows) > 1 and _TOTAL_LABEL.fullmatch(rows[-1][1][0]) and any(map(_NUMBER.fullmatch, rows[-1][1])):
            rows = rows[:-1]
    elif rows:
        column = _find_word_column([fields for _, fields in rows])
        if delimiter != "\t" and not _has_table_columns(rows, column, delimiter, location):
            return None
        if column and len(rows) > 1 and not rows[0][1][0] and rows[1][1][0]:  # The header of a data frame's index.
            rows = rows[1:]
    selected = []
    for line_number, fields in rows:
        word, *other_fields = [*filter(None, fields[column:] if len(fields) > 1 else fields)] or [""]
        if word and (delimiter == "\t" or len(fields) == 1 or fields[column]):
            selected.append((line_number, word, other_fields))
    if rows and not selected:
        raise MccwsError(f"{location}{rows[0][0]}: the word column, column {column + 1}, is empty in every row")
    return Table(selected, may_have_weights, has_frequencies)


def _find_header(rows: list[tuple[int, list[str]]]) -> tuple[int, int] | None:
    """Return the index of the header row and of its word column. Only titles may precede it.

    A title row has one field or, if it names groups of merged columns, some empty fields and no number.
    """
    for row_index, (_, fields) in enumerate(rows[:-1][:_MAX_HEADER_ROW]):
        columns = [column for column, field in enumerate(fields) if _WORD_HEADER.fullmatch(field)]
        has_other_fields = sum(map(bool, fields)) > 1
        columns = [column for column in columns if not _is_category(rows, fields, column)]
        if columns and (has_other_fields or columns[0]) and not any(map(_NUMBER.fullmatch, fields)):
            return row_index, columns[0]
        if has_other_fields and (all(fields) or any(map(_NUMBER.fullmatch, fields)) or row_index):
            break
    return None


def _is_category(rows: list[tuple[int, list[str]]], fields: list[str], column: int) -> bool:
    """Whether `fields[column]` recurs in its column, as a category such as 术语 does, and so is not a header."""
    repeat_count = sum(other != fields and other[column : column + 1] == [fields[column]] for _, other in rows)
    return repeat_count >= min(2, len(rows) / 20)  # A long word list may hold the header's word once.


def _find_word_column(rows: list[list[str]]) -> int:
    """Return the first column that holds neither identifiers nor, before more varied Chinese text, categories."""
    sample = [fields for fields in rows[:: len(rows) // 1000 + 1] if len(fields) > 1]
    sample = sample[1:] or sample  # The first row may be a header.
    distinct_counts: dict[int, int] = {}
    for column, fields in enumerate(zip(*sample, strict=False)):
        if not all(map(_IDENTIFIER.fullmatch, fields)) and (not distinct_counts or any(map(_HAN.search, fields))):
            distinct_counts[column] = len({*fields})
    max_count = max(distinct_counts.values(), default=0)
    return next((column for column, count in distinct_counts.items() if 2 * count > max_count), 0)


def _has_table_columns(rows: list[tuple[int, list[str]]], column: int, delimiter: str, location: str) -> bool:
    """Whether `delimiter` separates fields, and is not part of entries such as `1,000` or `不入虎穴，焉得虎子`."""
    if not any(_HAN.search(field) for _, fields in rows for field in fields):
        return len(rows) > 2
    other_fields = [field for _, fields in rows for field in (*fields[:column], *fields[column + 1 :])]
    text_fields = [field for field in other_fields if not _METADATA.fullmatch(field)]
    if not delimiter.isascii():
        return not text_fields or len({*other_fields}) < len(other_fields)
    if len(rows) == 1 and len(text_fields) > 1:
        raise MccwsError(
            f"{location}{rows[0][0]}: one CSV row with {len(text_fields) + 1} words; put each on its own line"
        )
    return True
