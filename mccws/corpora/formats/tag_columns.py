"""The `columns` corpus format (BMES, BIO): one token per row, its tag last, and a blank line per sentence.

The first tag determines the task: O or a typed tag such as B-PER means named entities, and any other means words.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, repeat
from typing import NamedTuple

import numpy as np

from mccws.corpora.formats.sentence import FileFormat, Lines, OnInvalidRow, ParseError, Sentence, Sentences
from mccws.text.normalization import HAN, decode_utf32, to_code_points
from mccws.text.tags import word_to_tags

_TAG = re.compile(r"([BMIELSU])(?:[-_](.+))?|O", re.IGNORECASE | re.ASCII)
_POSITION_TAGS = {"B": "B", "M": "M", "I": "I", "E": "E", "L": "E", "S": "S", "U": "S"}
_SENTENCES_TO_CHECK = 200
_TAG_HINTS = {
    None: "words have B, M (or I), E and S, and entities O and tags such as B-PER",
    False: "by its first tag this is a file of words, whose tags are B, M (or I), E and S",
    True: "by its first tag this is a file of entities, whose tags are O and such as B-PER",
}

# Each tag scheme's letters for B, M, E and S.
_SCHEMES = {"bmes": "BMES", "bioes": "BIES", "bies": "BIES", "bio": "BIIB", "bi": "BIIB", "bilou": "BILU"}
OUTSIDE_TAG = "O"
_ROWS_TO_CHECK = 1000
_PLACEHOLDER = "\r"  # Stands for the character in a row template. No line, and so no label, contains it.
_INDEXED_TOKEN = re.compile(r"([^0-9]+|[0-9])[0-9]+")  # A character and its index in its word, as in Weibo NER.
_INDEXED_HAN = re.compile(f"([{HAN}])[0-9]+")
REPAIR_HINT = "; `repair_rows: true` in the manifest, or --repair-rows for `mccws convert`, repairs such rows"

CellRows = Iterator[tuple[int, list[str]]]  # Each row's line number and cells. An empty row ends a sentence.


class _Row(NamedTuple):
    line: int
    cells: list[str]  # All but the tag.
    tag: str  # Verbatim.
    position_tag: str  # B, M, I, E, S or O
    label: str


class _Segment(NamedTuple):
    """A word, an entity, or one token outside any entity."""

    rows: list[_Row]
    label: str | None  # None in a file of words, and "" outside.


def read_columns(lines: Lines, file_format: FileFormat, on_repair: OnInvalidRow | None) -> Sentences:
    """Yield the words or entities of each sentence. With `on_repair`, invalid rows are repaired and reported."""
    return parse_cell_rows(split_rows(lines, allow_untagged=bool(on_repair)), on_repair=on_repair)


def parse_cell_rows(
    cell_rows: CellRows, on_misplaced: OnInvalidRow | None = None, on_repair: OnInvalidRow | None = None
) -> Sentences:
    """Yield a sentence for each group of rows. See `_read_segments` for the callbacks."""
    for segments, joined in _read_segments(cell_rows, on_misplaced, on_repair):
        line_number = segments[0].rows[0].line
        texts = ["".join([row.cells[0] for row in segment.rows]) for segment in segments]
        if segments[0].label is None:  # Whitespace splits a word, but not an entity.
            yield Sentence(line_number, " ".join(texts).split(), None, joined)
        else:
            labels = [segment.label or "" for segment, text in zip(segments, texts, strict=True) if text.strip()]
            yield Sentence(line_number, ["".join(text.split()) for text in texts if text.strip()], labels, joined)


def _read_segments(
    cell_rows: CellRows, on_misplaced: OnInvalidRow | None = None, on_repair: OnInvalidRow | None = None
) -> Iterator[tuple[list[_Segment], list[int]]]:
    """Yield each sentence's segments, and the line numbers at which an entity continued after a sentence break.

    A misplaced tag is an error. With `on_misplaced` or `on_repair`, it is reported instead and starts a new segment.
    With `on_repair`, a token with an empty tag is also a separate segment, and index suffixes are removed.
    """
    if on_repair:
        on_misplaced = lambda line, _: on_repair(line, "misplaced tags start a new span")  # noqa: E731
    sentences = _join_split_entities(_read_rows(strip_token_indices(cell_rows, on_repair), on_repair))
    head = [*islice(sentences, _SENTENCES_TO_CHECK)]
    first_tagged = next((row for rows, _ in head for row in rows if row.tag), None)
    if head and not first_tagged:
        raise ParseError(head[0][0][0].line, "expected a character and its tag, but no row has a tag")
    has_entities = first_tagged is not None and _is_entity_tag(first_tagged)
    # An M or E tag shows that spans must end in E. Entities are sparse, so look for one in the whole sample.
    file_end_row = _find_end_row(row for rows, _ in head for row in rows) if has_entities else None
    for rows, joined in chain(head, sentences):
        yield (
            _group_rows(rows, has_entities, file_end_row or _find_end_row(rows), on_misplaced or _raise_misplaced),
            joined,
        )


def strip_token_indices(cell_rows: CellRows, on_repair: OnInvalidRow | None) -> CellRows:
    """Turn tokens such as 口0 and 腔1 into characters. Without `on_repair`, a file of such tokens is an error."""
    head = [*islice(cell_rows, _ROWS_TO_CHECK)]
    tokens = [cells[0] for _, cells in head if cells]
    indexed_han = [(line, cells[0]) for line, cells in head if cells and _INDEXED_HAN.fullmatch(cells[0])]
    is_indexed = indexed_han and 2 * sum(bool(_INDEXED_TOKEN.fullmatch(token)) for token in tokens) > len(tokens)
    if is_indexed and not on_repair:
        line, token = indexed_han[0]
        raise ParseError(line, f"most tokens are a character followed by an index, such as {token!r}{REPAIR_HINT}")
    # Among multi-character tokens, one such as 歼20 is a word.
    is_character_level = sum(len(token) > 1 for token in tokens) == len(indexed_han)
    pattern = _INDEXED_TOKEN if is_indexed else _INDEXED_HAN if is_character_level else None
    for line, cells in chain(head, cell_rows):
        if on_repair and pattern and cells and (match := pattern.fullmatch(cells[0])):
            on_repair(line, "tokens lose their index suffix")
            cells[0] = match[1]
        yield line, cells


def describe_repairs(repair_counts: Counter[str]) -> str:
    """Summarize the repair counts in one line."""
    details = "; ".join(f"{count:,} {description}" for description, count in sorted(repair_counts.items()))
    return f"{repair_counts.total():,} repairs: {details}"


def format_columns(sentence: Sentence, sentence_id: int, file_format: FileFormat) -> str:
    """Format a sentence as one row per character. Either all words or none must have a label."""
    words, labels = sentence.words, sentence.labels or []
    if any(labels) and not all(labels):
        word = words[labels.index("")]
        raise ParseError(sentence.line, f"the word {word[:60]!r} has no tag to write; --no-tags omits all tags")
    templates = map(make_row_template, map(len, words), repeat(file_format.scheme), labels or repeat(""))
    return fill_row_templates(templates, to_code_points("".join(words))) + "\n"


@lru_cache(1 << 12)
def make_row_template(length: int, scheme: str = "bmes", label: str = "") -> str:
    """Return the rows of a word of `length` characters, with a placeholder for each. Length 0 gives a blank line."""
    tags = _make_tags(scheme, length, "" if label == OUTSIDE_TAG else label or None)
    return f"{_PLACEHOLDER}\t" + f"\n{_PLACEHOLDER}\t".join(tags) + "\n" if length else "\n"


def fill_row_templates(templates: Iterable[str], code_points: np.ndarray) -> str:
    """Concatenate `templates`, and replace their placeholders with `code_points`."""
    rows = to_code_points("".join(templates)).copy()
    rows[np.flatnonzero(rows == ord(_PLACEHOLDER))] = code_points
    return decode_utf32(rows)


def format_untagged_rows(text: str) -> str:
    """Format raw text as one row per non-whitespace character, for `crf test`."""
    characters = "".join(text.split())
    return "\n".join(characters) + "\n\n" if characters else ""


def convert_tag_scheme(
    cell_rows: CellRows, scheme: str, on_repair: OnInvalidRow | None, *, keep_labels: bool
) -> Iterator[str]:
    """Yield each sentence with its tags in `scheme`, and its tokens and other columns unchanged."""
    for segments, _ in _read_segments(cell_rows, on_repair=on_repair):
        lines = (
            "\t".join([*row.cells, tag]) + "\n"
            for rows, label in segments
            for row, tag in zip(rows, _make_tags(scheme, len(rows), label if keep_labels else None), strict=True)
        )
        yield "".join(lines) + "\n"


@lru_cache(1 << 12)
def _make_tags(scheme: str, length: int, label: str | None) -> Sequence[str]:
    """Return the tags of a segment of `length` tokens. `label` is as in `_Segment`."""
    if label == "":
        return [OUTSIDE_TAG] * length
    position_tags = word_to_tags(length).translate(str.maketrans("BMES", _SCHEMES[scheme]))
    return [f"{position_tag}-{label}" for position_tag in position_tags] if label else position_tags


def _find_end_row(rows: Iterable[_Row]) -> _Row | None:
    return next((row for row in rows if row.position_tag in "ME"), None)


def _raise_misplaced(line_number: int, message: str) -> None:
    raise ParseError(line_number, message + REPAIR_HINT)


def _is_entity_tag(row: _Row) -> bool:
    return bool(row.label) or row.position_tag == "O"


@lru_cache(1 << 12)
def _parse_tag(tag: str) -> tuple[str, str] | None:
    """Return (position tag, label), or None if invalid. An all-lowercase tag is uppercased; B-address is not."""
    match = _TAG.fullmatch(tag.upper() if tag[0].islower() else tag)
    return ((_POSITION_TAGS[match[1]], match[2] or "") if match[1] else ("O", "")) if match else None


def split_rows(lines: Lines, *, allow_untagged: bool = False) -> CellRows:
    """Split each line into cells. All rows of a sentence have the same column count, and a token may be a space.

    With `allow_untagged`, a row that lacks only its tag gets an empty one.
    """
    column_count, is_first = 0, True
    for line_number, line in lines:
        cells = line.split()
        if not cells or cells[0] == "-DOCSTART-":
            is_first = True
            yield line_number, []
            continue
        is_untagged = allow_untagged and not _parse_tag(cells[-1])
        if line[0].isspace() and not is_untagged and (len(cells) in (1, column_count - 1) or line[0] not in " \t"):
            cells.insert(0, " " if line[0] == "\t" else line[0])
        if allow_untagged and (len(cells) == 1 or (len(cells) == column_count - 1 and is_untagged)):
            yield line_number, [*cells, ""]
            continue
        column_count, is_first = len(cells) if is_first else column_count, False
        if len(cells) != column_count:
            expected = {1: "a token alone", 2: "a character and its tag"}.get(column_count, f"{column_count} columns")
            hint = REPAIR_HINT if column_count in (1, len(cells) + 1) else ""
            raise ParseError(line_number, f"expected {expected}, as in the previous row, not {line[:60]!r}{hint}")
        yield line_number, cells


def _read_rows(cell_rows: CellRows, on_repair: OnInvalidRow | None) -> Iterator[list[_Row]]:
    rows: list[_Row] = []
    has_entities = None
    for line_number, cells in cell_rows:
        if len(cells) == 1:
            raise ParseError(line_number, f"expected a character and its tag, not {cells[0][:60]!r}{REPAIR_HINT}")
        if cells and not cells[-1] and on_repair:
            on_repair(line_number, "rows with no tag are outside any span")
            rows.append(_Row(line_number, cells[:-1], "", "O", ""))
        elif cells:
            tag = cells.pop()
            row = _Row(line_number, cells, tag, *parsed) if (parsed := _parse_tag(tag)) else None
            if row and has_entities is None:
                has_entities = _is_entity_tag(row)
            if not row or _is_entity_tag(row) != has_entities:
                hint = REPAIR_HINT if cells[0].isspace() and not row else ""
                raise ParseError(line_number, f"unknown tag {tag[:60]!r}; {_TAG_HINTS[has_entities]}{hint}")
            rows.append(row)
        elif rows:
            yield rows
            rows = []
    if rows:
        yield rows


def _join_split_entities(sentences: Iterator[list[_Row]]) -> Iterator[tuple[list[_Row], list[int]]]:
    pending: list[_Row] = []
    joined: list[int] = []
    for rows in sentences:
        if (
            pending
            and pending[-1].position_tag in "BMI"
            and rows[0].position_tag in "MIE"
            and pending[-1].label == rows[0].label != ""
        ):
            pending += rows
            joined.append(rows[0].line)
            continue
        if pending:
            yield pending, joined
        pending, joined = rows, []
    if pending:
        yield pending, joined


def _group_rows(
    rows: list[_Row], has_entities: bool, end_row: _Row | None, on_misplaced: OnInvalidRow
) -> list[_Segment]:
    unit = "entity" if has_entities else "word"
    unit_with_article = f"an {unit}" if has_entities else f"a {unit}"
    reason = f" (line {end_row.line} has {end_row.tag}, so ends are marked)" if end_row else ""
    segments: list[_Segment] = []
    is_open = False
    for row in rows:
        label = row.label if has_entities else None
        if row.position_tag in "BSO":
            if is_open and end_row:
                action = "is outside" if row.position_tag == "O" else f"starts {unit_with_article}"
                on_misplaced(row.line, f"the tag {row.tag} {action}, but the {unit} before it has no E{reason}")
        elif not is_open:
            on_misplaced(row.line, f"the tag {row.tag} continues {unit_with_article}, but no B has started one")
        elif label != segments[-1].label:
            on_misplaced(row.line, f"the tag {row.tag} continues an entity of the type {segments[-1].label}")
        if row.position_tag in "BSO" or not is_open or label != segments[-1].label:
            segments.append(_Segment([], label))
        segments[-1].rows.append(row)
        is_open = row.position_tag in "BMI"
    if is_open and end_row:
        on_misplaced(
            rows[-1].line, f"the sentence ends inside {unit_with_article}: the last tag should be E or S{reason}"
        )
    return segments
