"""The search tokens inside one word, which do not depend on its context.

An atom is a run of Han characters, a number, or a run of letters up to a change of case as in camelCase. A segment is a
sequence of other atoms than Han, each linked to the next directly or by one of `.-_`: www.example.org, GPT-4o.
"""

from typing import NamedTuple

import numpy as np

from mccws.features.lexicon import IS_PREFIX, MAX_WORD_LENGTH
from mccws.jit.decorators import jit_no_refcount
from mccws.jit.static_hash_table import EMPTY_STRING_HASH, extend_hash, lookup_value
from mccws.runtime.granularity.span_set import SpanSet, add_span
from mccws.runtime.granularity.word_runs import IS_LIKELY_WORD
from mccws.text.normalization import CAPITAL, DIGIT, EXTENDER, JOINER, LETTER, OTHER, is_han

_CONNECTORS, _NUMBER_SEPARATORS, _APOSTROPHES = (tuple(map(ord, characters)) for characters in (".-_", ".,", "'’"))
_MAX_ATOM_COUNT = 3  # Of a token that is only a part of its segment.
_MAX_REMAINDER_LENGTH = 4


class SearchText(NamedTuple):
    """A text, and the tables that classify its characters and look up its words."""

    codes: np.ndarray  # uint32 [characters]
    classes: np.ndarray  # The two arrays of the character table.
    normal: np.ndarray
    words: np.ndarray  # The two tables of the lexicon.
    categories: np.ndarray
    criterion: int


@jit_no_refcount
def add_word_parts(text: SearchText, start: int, end: int, spans: SpanSet) -> None:
    """Add the parts of the word `start:end`."""
    while start < end:
        part_end = start + 1
        if _is_han_at(text, start):
            while part_end < end and _is_han_at(text, part_end):
                part_end += 1
            _add_han_parts(text, start, part_end, spans)
        elif _is_alphanumeric(text, start):
            part_end = _add_segment_parts(text, start, end, spans)
        start = part_end


@jit_no_refcount
def add_whole_clusters(text: SearchText, start: int, end: int, spans: SpanSet) -> None:
    """Add a span, with the combining marks and variation selectors that follow it."""
    while end < len(text.codes) and _is_extender(text, end):
        end += 1
    add_span(spans, start, end)


@jit_no_refcount
def _add_han_parts(text: SearchText, start: int, end: int, spans: SpanSet) -> None:
    """Add a Han atom, the likely words inside it, and the remainder beside each that is a prefix or a suffix."""
    add_whole_clusters(text, start, end, spans)
    for first in range(start, end - 1 if end - start > 2 else start):
        state = extend_hash(EMPTY_STRING_HASH, text.normal[text.codes[first]])
        for last in range(first + 1, min(first + MAX_WORD_LENGTH, end)):
            state = extend_hash(state, text.normal[text.codes[last]])
            value = lookup_value(text.words, state)
            if IS_LIKELY_WORD[text.categories[value >> 1, text.criterion]]:
                add_whole_clusters(text, first, last + 1, spans)
                if first == start and last + 1 < end:
                    _add_remainder(text, last + 1, end, spans)
                elif first > start and last + 1 == end:
                    _add_remainder(text, start, first, spans)
            if not value & IS_PREFIX:
                break


@jit_no_refcount
def _add_remainder(text: SearchText, start: int, end: int, spans: SpanSet) -> None:
    if end - start <= _MAX_REMAINDER_LENGTH:
        add_whole_clusters(text, start, end, spans)


@jit_no_refcount
def _add_segment_parts(text: SearchText, start: int, word_end: int, spans: SpanSet) -> int:
    """Add the segment at `start`, its runs of a few atoms, and the runs between its connectors. Return its end."""
    atom_start = run_start = start
    while True:
        end = last_end = _find_atom_end(text, atom_start, word_end)
        next_start = last_start = _find_next_atom(text, end, word_end)
        add_span(spans, atom_start, end)
        for _ in range(_MAX_ATOM_COUNT - 1):
            if last_start < 0:
                break
            last_end = _find_atom_end(text, last_start, word_end)
            add_span(spans, atom_start, last_end)
            last_start = _find_next_atom(text, last_end, word_end)
        if next_start != end:
            add_span(spans, run_start, end)
            run_start = next_start
        if next_start < 0:
            add_span(spans, start, end)
            return end
        atom_start = next_start


@jit_no_refcount
def _find_next_atom(text: SearchText, end: int, word_end: int) -> int:
    """Return the start of the atom that is linked to the one that ends at `end`, or -1."""
    start = end + (end < word_end and text.normal[text.codes[end]] in _CONNECTORS)
    return start if start < word_end and _is_alphanumeric(text, start) else -1


@jit_no_refcount
def _find_atom_end(text: SearchText, start: int, word_end: int) -> int:
    previous = text.classes[text.codes[start]]
    for index in range(start + 1, word_end):
        code, current = text.codes[index], text.classes[text.codes[index]]
        following = text.classes[text.codes[index + 1]] if index + 1 < word_end else OTHER
        if _is_extender(text, index):
            continue
        if previous == DIGIT:
            if current != DIGIT and not (following == DIGIT and text.normal[code] in _NUMBER_SEPARATORS):
                return index
        elif current in (LETTER, CAPITAL):
            if current == CAPITAL and (previous == LETTER or following == LETTER):  # userName, HTMLParser
                return index
            previous = current
        elif not (following in (LETTER, CAPITAL) and code in _APOSTROPHES):
            return index
    return word_end


@jit_no_refcount
def _is_han_at(text: SearchText, index: int) -> bool:
    return is_han(text.normal[text.codes[index]])


@jit_no_refcount
def _is_alphanumeric(text: SearchText, index: int) -> bool:
    return DIGIT <= text.classes[text.codes[index]] <= CAPITAL


@jit_no_refcount
def _is_extender(text: SearchText, index: int) -> bool:
    return EXTENDER <= text.classes[text.codes[index]] <= JOINER
