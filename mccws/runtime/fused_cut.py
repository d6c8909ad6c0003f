"""Calls of `Segmenter` as one kernel each: on a short text, returning to Python between steps adds a third to the time.

`text` is UTF-32 bytes that hold no URL or email address. If `dictionary` is None, numba prunes the branches that test
it, so no dictionary code is compiled.
"""

import numpy as np

from mccws.constraints.dictionary_trie import MATCH_COLUMN_COUNT, Dictionary
from mccws.jit.decorators import jit_entry_point, jit_with_refcount
from mccws.jit.string_list import make_string_list
from mccws.jit.struct_ref import StructRef
from mccws.runtime.dictionary_matching import apply_entries, list_matches
from mccws.runtime.granularity.coarse_words import join_terms
from mccws.runtime.granularity.search import find_search_spans
from mccws.runtime.lattice import CompiledModel, Lattice, build_lattice, get_word_spans, make_default_boundaries
from mccws.runtime.soft_matches import apply_soft_matches, decode_path

_CARRIAGE_RETURN, _LINE_FEED = ord("\r"), ord("\n")


@jit_entry_point
def cut_text(
    model: StructRef[CompiledModel], dictionary: StructRef[Dictionary] | None, text: bytes, criterion: int
) -> list[str]:
    """Return the words of `text`."""
    _, lattice, path = _decode_text(model, dictionary, text, criterion)
    return make_string_list(np.frombuffer(text, np.uint32), get_word_spans(path, lattice[2]))


@jit_entry_point
def cut_text_with_options(
    model: StructRef[CompiledModel],
    dictionary: StructRef[Dictionary] | None,
    text: bytes,
    criterion: int,
    is_coarse: bool,
    keeps_space_characters: bool,
) -> list[str]:
    """`cut_text`, optionally with `join_terms` and `insert_space_characters`."""
    boundaries, lattice, path = _decode_text(model, dictionary, text, criterion)
    if is_coarse:
        tables, transitions = model.content.tables, model.content.transitions
        join_terms(tables.words, tables.categories, criterion, lattice, transitions, boundaries, path)
    spans = get_word_spans(path, lattice[2])
    if keeps_space_characters and len(path) < len(boundaries) - 1:
        spans = insert_space_characters(text, spans)
    return make_string_list(np.frombuffer(text, np.uint32), spans)


@jit_entry_point
def search_text(
    model: StructRef[CompiledModel], dictionary: StructRef[Dictionary] | None, text: bytes, criterion: int
) -> np.ndarray:
    """int32 [spans, 2]: the search tokens of `text`."""
    _, lattice, path = _decode_text(model, dictionary, text, criterion)
    if dictionary is None:
        matches = np.empty((0, MATCH_COLUMN_COUNT), np.int32)
    else:
        matches = list_matches(dictionary, text, make_default_boundaries(model, text))
    return find_search_spans(model, text, criterion, lattice, path, matches)


@jit_with_refcount
def _decode_text(
    model: StructRef[CompiledModel], dictionary: StructRef[Dictionary] | None, text: bytes, criterion: int
) -> tuple[np.ndarray, Lattice, np.ndarray]:
    """Return the hard boundary constraints of `text`, its lattice and the best path."""
    boundaries, soft_matches = make_default_boundaries(model, text), None
    if dictionary is not None:
        soft_matches = apply_entries(dictionary, text, boundaries)
    emissions, transition_indices, _, _ = lattice = build_lattice(model, text, boundaries, criterion)
    tables, transitions = model.content.tables, model.content.transitions
    if dictionary is not None and soft_matches is not None:
        entry_count = dictionary.content.entry_count
        path = apply_soft_matches(
            soft_matches, lattice, transitions, tables.words, tables.categories, criterion, entry_count
        )
    else:
        path = decode_path(emissions, transitions, transition_indices)
    return boundaries, lattice, path


@jit_entry_point
def insert_space_characters(text: bytes, word_spans: np.ndarray) -> np.ndarray:
    """int32 [spans, 2]: `word_spans`, and a span for each character or CRLF between them."""
    codes = np.frombuffer(text, np.uint32)
    spans = np.empty((len(codes), 2), np.int32)
    count = word = start = 0
    while start < len(codes):
        end = start + 1
        if word < len(word_spans) and word_spans[word, 0] == start:
            end, word = word_spans[word, 1], word + 1
        elif codes[start] == _CARRIAGE_RETURN and end < len(codes) and codes[end] == _LINE_FEED:
            end += 1
        spans[count, 0], spans[count, 1] = start, end
        count, start = count + 1, end
    return spans[:count]
