"""Indexes a user dictionary, finds its matches in a text, and writes the hard ones to the boundary constraints.

`soft_matches` handles those that depend on the model's scores.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mccws.constraints.dictionary_entries import Entry
from mccws.constraints.dictionary_trie import (
    CONTEXTUAL,
    DELETED,
    END,
    FORCED_CUT,
    MATCH_COLUMN_COUNT,
    PLAIN,
    START,
    TYPE,
    VALUE,
    Dictionary,
    Level,
    assemble_dictionary,
    build_level,
    find_entries,
    merge_levels,
)
from mccws.constraints.overlaps import CANDIDATE, REJECTED, SELECTED, is_any_taken, resolve_overlaps
from mccws.constraints.script_variants import CharacterForms, build_character_forms
from mccws.jit.decorators import jit_entry_point, jit_no_refcount, jit_with_refcount
from mccws.jit.struct_ref import StructRef, make_struct_ref
from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY
from mccws.text.normalization import CharacterTable


class DictionaryIndex:
    """An immutable trie of dictionary entries. `handle`, which kernels take, is None if there are no entries."""

    def __init__(
        self, character_table: CharacterTable, levels: tuple[Level, ...] = (), forms: CharacterForms | None = None
    ) -> None:
        self._character_table, self._levels, self._forms = character_table, levels, forms
        self.handle = make_struct_ref(assemble_dictionary(forms, levels)) if forms else None

    def add_entries(self, entries: Sequence[Entry]) -> "DictionaryIndex":
        """Return an index that also has `entries`."""
        if not entries:
            return self
        forms, levels = self._merged
        return DictionaryIndex(self._character_table, (*levels, build_level(forms, entries)), forms)

    def list_entries(self) -> tuple[Entry, ...]:
        """Return all entries, level by level."""
        return tuple(entry for level in self._levels for entry in level.entries)

    @cached_property
    def _merged(self) -> tuple[CharacterForms, tuple[Level, ...]]:
        """Cached, so that deriving many indexes from this one merges its levels only once."""
        if self._forms is None:
            return build_character_forms(self._character_table), ()
        return self._forms, merge_levels(self._forms, self._levels)


@jit_entry_point
def list_matches(handle: StructRef[Dictionary], text: bytes, boundaries: np.ndarray) -> np.ndarray:
    """int32 [matches, MATCH_COLUMN_COUNT]: every match in `text`, UTF-32 bytes, ordered by start and end."""
    code_points = np.frombuffer(text, np.uint32)
    matches = np.empty((len(code_points), MATCH_COLUMN_COUNT), np.int32)
    count = _find_in_levels(handle.content, code_points, boundaries, matches)
    if count > len(matches):
        matches = np.empty((count, MATCH_COLUMN_COUNT), np.int32)
        _find_in_levels(handle.content, code_points, boundaries, matches)
    matches = matches[:count]
    if handle.content.level_count > 1 and count > 1:
        matches = _sort_matches(matches, len(code_points))
    return matches[: _remove_deleted(matches)]


@jit_no_refcount
def _find_in_levels(
    dictionary: Dictionary, code_points: np.ndarray, boundaries: np.ndarray, matches: np.ndarray
) -> int:
    count = 0
    for level in range(dictionary.level_count):
        edges, records = dictionary.edges[level], dictionary.records[level]
        count = find_entries(dictionary.forms, edges, records, code_points, boundaries, matches, count)
    return count


@jit_with_refcount
def _sort_matches(matches: np.ndarray, text_length: int) -> np.ndarray:
    """Stable radix sort: a counting sort by end, then one by start."""
    for key_column in (END, START):
        next_row, ordered = np.zeros(text_length + 2, np.int32), np.empty_like(matches)
        for match in range(len(matches)):
            next_row[matches[match, key_column] + 1] += 1
        for key in range(text_length):
            next_row[key + 1] += next_row[key]
        for match in range(len(matches)):
            key = matches[match, key_column]
            for column in range(MATCH_COLUMN_COUNT):
                ordered[next_row[key], column] = matches[match, column]
            next_row[key] += 1
        matches = ordered
    return matches


@jit_no_refcount
def _remove_deleted(matches: np.ndarray) -> int:
    """Compact `matches` in place and return their count. A deletion hides the older contextual entries of its span."""
    count = deleted_start = deleted_end = 0
    for match in range(len(matches)):
        start, end, entry_type = matches[match, START], matches[match, END], matches[match, TYPE]
        if entry_type == DELETED:
            deleted_start, deleted_end = start, end
        elif entry_type != CONTEXTUAL or start != deleted_start or end != deleted_end:
            for column in range(MATCH_COLUMN_COUNT):
                matches[count, column] = matches[match, column]
            count += 1
    return count


@jit_entry_point
def apply_entries(handle: StructRef[Dictionary], text: bytes, boundaries: np.ndarray) -> np.ndarray | None:
    """Write the plain entries and forced cuts that overlap resolution selects to `boundaries`.

    Return the soft matches (hints and contextual entries) that overlap none of them, or None if there are none.
    """
    matches = list_matches(handle, text, boundaries)
    if not len(matches):
        return None
    states, is_taken = np.empty(len(matches), np.int8), np.zeros(len(boundaries), np.int8)
    for match in range(len(matches)):
        states[match] = CANDIDATE if matches[match, TYPE] <= PLAIN else REJECTED
    resolve_overlaps(matches, states, is_taken)
    soft_count = _write_selected(matches, states, is_taken, boundaries)
    return matches[:soft_count] if soft_count else None


@jit_no_refcount
def _write_selected(matches: np.ndarray, states: np.ndarray, is_taken: np.ndarray, boundaries: np.ndarray) -> int:
    """Write the selected matches to `boundaries`.

    Move the soft matches that overlap none of them to the front of `matches`, and return their count.
    """
    soft_count = selected_start = selected_end = 0
    for match in range(len(matches)):
        start, end, entry_type = matches[match, START], matches[match, END], matches[match, TYPE]
        if states[match] == SELECTED:
            selected_start, selected_end = start, end
            for index in range(start + 1, end):
                boundaries[index] = NO_BOUNDARY
            boundaries[start] = boundaries[end] = BOUNDARY
        if entry_type == FORCED_CUT and start == selected_start and end == selected_end:
            boundaries[start + matches[match, VALUE]] = BOUNDARY
        elif entry_type > PLAIN and not is_any_taken(is_taken, start, end):
            for column in range(MATCH_COLUMN_COUNT):
                matches[soft_count, column] = matches[match, column]
            soft_count += 1
    return soft_count
