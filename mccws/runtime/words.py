"""Converts spans to strings. `text` is UTF-32 bytes, and `spans` is int32 [words, 2]: each start and end."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from mccws.jit.decorators import bind_first_signature, jit_entry_point
from mccws.jit.string_list import make_string_list
from mccws.text.normalization import decode_utf32

_LINE_FEED, _SPACE = ord("\n"), ord(" ")


@jit_entry_point
def _join_words(text: bytes, spans: np.ndarray) -> np.ndarray:
    """uint32: the lines of `text` with spaces between their words."""
    code_points = np.frombuffer(text, np.uint32)
    capacity = len(code_points) + 1
    for word in range(len(spans)):
        capacity += spans[word, 1] - spans[word, 0] + 1  # Words may overlap.
    joined = np.empty(capacity, np.uint32)
    length = previous_end = 0
    for word in range(len(spans) + 1):
        start, length_before = spans[word, 0] if word < len(spans) else len(code_points), length
        for offset in range(previous_end, start):
            joined[length] = _LINE_FEED
            length += code_points[offset] == _LINE_FEED
        if word < len(spans):
            if word and length == length_before:
                joined[length] = _SPACE
                length += 1
            previous_end = spans[word, 1]
            for offset in range(start, previous_end):
                joined[length] = code_points[offset]
                length += 1
    return joined[:length]


@jit_entry_point
def _slice_words(text: bytes, spans: np.ndarray) -> list[str]:
    """Return the substring of each span."""
    return make_string_list(np.frombuffer(text, np.uint32), spans)


slice_words, _join_words_bound = bind_first_signature(_slice_words), bind_first_signature(_join_words)


def format_spaced_lines(text: bytes, spans: np.ndarray) -> str:
    """Return the lines of `text` with one space between adjacent words."""
    return decode_utf32(_join_words_bound(text, spans))


def find_offsets(text: str, words: list[str]) -> tuple[list[int], list[int]]:
    """Return the starts and the ends of `words`, which make up `text` except for its whitespace."""
    starts = [0, *accumulate(map(len, words))]
    if starts[-1] == len(text):
        return starts[:-1], starts[1:]
    starts, ends, end = [], [], 0
    for word in words:
        starts.append(start := text.find(word, end))
        ends.append(end := start + len(word))
    return starts, ends


def insert_whitespace(text: str, words: list[str]) -> list[str]:
    """Return `words` together with the runs of whitespace that `text` has around them."""
    if len("".join(words)) == len(text):
        return words
    items, end = [], 0
    for word in words:
        if (start := text.find(word, end)) > end:
            items.append(text[end:start])
        items.append(word)
        end = start + len(word)
    return [*items, text[end:]] if end < len(text) else items


def split_words_by_line(words: list[str], spans: np.ndarray, lines: Sequence[str]) -> list[list[str]]:
    """Split the `words` of `lines` joined by line feeds, given their `spans`."""
    ends = spans[:, 0].searchsorted(np.cumsum([len(line) + 1 for line in lines])).tolist()
    return [words[start:end] for start, end in pairwise([0, *ends])]


def split_spans_by_line(spans: np.ndarray, lines: Sequence[str]) -> tuple[np.ndarray, list[int]]:
    """Split the `spans` of `lines` joined by line feeds.

    Return the spans relative to their lines, and the index of each line's first span followed by the span count.
    """
    line_starts = np.cumsum([0, *(len(line) + 1 for line in lines)])
    span_offsets = spans[:, 0].searchsorted(line_starts)
    return spans[:, :2] - line_starts[:-1].repeat(np.diff(span_offsets))[:, None], span_offsets.tolist()
