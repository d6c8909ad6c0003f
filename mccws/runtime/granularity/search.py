"""Search mode: the words of the best path, and the other spans that a query may be cut into."""

import numpy as np

from mccws.constraints.dictionary_trie import CONTEXTUAL, END, START, TYPE
from mccws.crf import BMES_TAG_COUNT
from mccws.jit.decorators import jit_entry_point, jit_no_refcount
from mccws.jit.static_hash_table import EMPTY_STRING_HASH, extend_hash, lookup_value
from mccws.jit.struct_ref import StructRef
from mccws.runtime.granularity.alternatives import add_alternative_words
from mccws.runtime.granularity.span_set import SpanSet, add_span, count_spans, list_spans, make_span_set
from mccws.runtime.granularity.word_parts import SearchText, add_whole_clusters, add_word_parts
from mccws.runtime.granularity.word_runs import LIKELY, RUN_COLUMN_COUNT, find_word_runs
from mccws.runtime.lattice import CompiledModel, Lattice
from mccws.text import tags
from mccws.text.normalization import is_han

_MAX_SUBSTRING_LENGTH = 3  # Of the readings of an unknown word.


@jit_entry_point
def find_search_spans(
    model: StructRef[CompiledModel],
    text: bytes,
    criterion: int,
    lattice: Lattice,
    path: np.ndarray,
    matches: np.ndarray,
) -> np.ndarray:
    """int32 [spans, 2], sorted: the search tokens of `text`, UTF-32 bytes, whose best path is `path`.

    `matches` are those of the dictionary.
    """
    character_table, tables = model.content.character_table, model.content.tables
    codes = np.frombuffer(text, np.uint32)
    search_text = SearchText(
        codes, character_table.classes, character_table.normal, tables.words, tables.categories, criterion
    )
    suffix_scores = np.empty((len(path), BMES_TAG_COUNT))
    runs = np.zeros((len(path), RUN_COLUMN_COUNT), np.int16)
    find_word_runs(tables.words, tables.categories, criterion, lattice, path, runs)
    capacity = 2 * len(codes)
    while True:
        spans = make_span_set(len(codes), capacity)
        _add_words(search_text, lattice, path, runs, spans)
        add_alternative_words(lattice, model.content.transitions, suffix_scores, spans)
        _add_matches(matches, lattice, path, spans)
        if count_spans(spans) <= capacity:
            return list_spans(spans)
        capacity = count_spans(spans)


@jit_no_refcount
def _add_words(text: SearchText, lattice: Lattice, path: np.ndarray, runs: np.ndarray, spans: SpanSet) -> None:
    """Add the words of `path`, their parts, the runs that are likely words, and the readings of unknown words."""
    emissions, _, offsets, normalized = lattice
    start, state, is_all_han = 0, EMPTY_STRING_HASH, True
    for last in range(len(path)):
        state, is_all_han = extend_hash(state, normalized[last]), is_all_han & is_han(normalized[last])
        if path[last] < tags.END:
            continue
        word_start, word_end = np.int64(offsets[start]).item(), offsets[last] + 1  # int32 would recompile callees.
        add_span(spans, word_start, word_end)
        if last - start > is_all_han:
            add_word_parts(text, word_start, word_end, spans)
        is_predicted = is_all_han and last > start and emissions[start, tags.SINGLE] > -np.inf  # And not an entry.
        if is_predicted and text.categories[lookup_value(text.words, state) >> 1, text.criterion] == 0:
            left, right = _is_single_han(lattice, path, start, start - 1), _is_single_han(lattice, path, last, last + 1)
            is_short = word_end - word_start < _MAX_SUBSTRING_LENGTH
            _add_substrings(text, word_start - (left & is_short), word_end + (right & is_short), spans)
        length = 2
        while runs[start, LIKELY] >> length:
            if runs[start, LIKELY] >> length & 1:
                add_span(spans, word_start, word_start + length)
            length += 1
        start, state, is_all_han = last + 1, EMPTY_STRING_HASH, True


@jit_no_refcount
def _is_single_han(lattice: Lattice, path: np.ndarray, position: int, neighbor: int) -> bool:
    """Whether `neighbor` touches `position` and is a word of one Han character, which may belong to a name."""
    _, _, offsets, normalized = lattice
    is_adjacent = 0 <= neighbor < len(path) and abs(offsets[neighbor] - offsets[position]) == 1
    return is_adjacent and path[neighbor] == tags.SINGLE and is_han(normalized[neighbor])


@jit_no_refcount
def _add_substrings(text: SearchText, start: int, end: int, spans: SpanSet) -> None:
    for first in range(start, end):
        for length in range(1, min(_MAX_SUBSTRING_LENGTH, end - first) + 1):
            add_whole_clusters(text, first, first + length, spans)


@jit_no_refcount
def _add_matches(matches: np.ndarray, lattice: Lattice, path: np.ndarray, spans: SpanSet) -> None:
    """Add `matches`. A contextual one must have several characters, and lie inside a word or consist of several."""
    offsets, first = lattice[2], 0
    for match in range(len(matches)):
        start, end = np.int64(matches[match, START]).item(), np.int64(matches[match, END]).item()
        while first < len(offsets) - 1 and offsets[first] < start:
            first += 1
        last, is_inside_word = first, True
        while last < len(offsets) - 1 and offsets[last] < end - 1:
            is_inside_word &= path[last] < tags.END
            last += 1
        is_run = (first == 0 or path[first - 1] >= tags.END) and last < len(path) and path[last] >= tags.END
        if matches[match, TYPE] != CONTEXTUAL or (end - start > 1 and (is_inside_word or is_run)):
            add_span(spans, start, end)
