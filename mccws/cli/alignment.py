"""Aligns several segmentations of one text in columns, for a terminal."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np
from rich.cells import cached_cell_len, set_cell_size

from mccws.runtime.words import slice_words
from mccws.system.escaping import escape_controls
from mccws.text.normalization import decode_utf32, encode_utf32, to_code_points

_SPACE, _BAR, _CARET, _LINE_FEED = map(ord, " |^\n")


def align_segmentations(text: str, word_ends: Mapping[str, np.ndarray], max_width: int) -> Iterator[str]:
    """For each line of `text`, yield one row per criterion in `word_ends` and a row of ^ signs where they differ.

    Every row has a separator column at each boundary of any criterion, so the characters align vertically. Rows wrap
    at `max_width` terminal columns.
    """
    names = [*map(escape_controls, word_ends), ""]
    margin = max(map(cached_cell_len, names)) + 2
    labels = [set_cell_size(name, margin) for name in names]
    is_word_end = np.zeros((len(word_ends), len(text) + 1), np.bool_)
    for row, criterion_ends in zip(is_word_end, word_ends.values(), strict=True):
        row[criterion_ends] = True
    ends = np.flatnonzero(is_word_end.any(axis=0)).astype(np.int32)
    if not len(ends):
        return
    is_word_end = is_word_end[:, ends]
    segments = slice_words(encode_utf32(text), np.column_stack([np.r_[np.int32(0), ends[:-1]], ends]))
    segments = escape_controls("\n".join(map(" ".join, map(str.split, segments)))).split("\n")
    widths = np.fromiter(map(cached_cell_len, segments), np.int64, len(segments))
    line_numbers = np.flatnonzero(to_code_points(text) == _LINE_FEED).searchsorted(ends)
    is_line_end = np.r_[line_numbers[1:] != line_numbers[:-1], True]

    # Each segment is followed by a separator. The offsets count characters in the rows, and columns in the ^ row.
    offsets, columns = (
        np.r_[0, np.cumsum([*map(len, segments)]) + np.arange(1, len(ends) + 1)],
        np.r_[0, (widths + 1).cumsum()],
    )
    code_points, rows = to_code_points(" ".join([*segments, ""])).copy(), []
    for is_separated in is_word_end:
        code_points[offsets[1:] - 1] = np.where(is_separated & ~is_line_end, _BAR, _SPACE)
        rows.append(decode_utf32(code_points))
    carets = np.full(columns[-1], _SPACE, np.uint32)
    carets[columns[1:][~is_word_end.all(axis=0)] - 1] = _CARET
    caret_row = decode_utf32(carets)

    for start, line_end in pairwise([0, *(np.flatnonzero(is_line_end) + 1).tolist()]):
        while start < line_end:
            end = min(
                line_end, max(start + 1, int(columns.searchsorted(columns[start] + max_width - margin, "right")) - 1)
            )
            characters = slice(*offsets[[start, end]].tolist())
            yield from [(label + row[characters]).rstrip() for label, row in zip(labels, rows, strict=False)]
            yield (labels[-1] + caret_row[columns[start] : columns[end]]).rstrip()
            start = end
