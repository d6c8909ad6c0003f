"""A user dictionary as immutable tries over caseless normal forms, and the search for its matches in a text.

New entries get a trie of their own, and tries of similar size are merged, as in a log-structured merge tree. So adding
an entry costs amortized O(log n), and a dictionary that other threads are reading is never modified.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mccws.constraints.dictionary_entries import DELETION_WEIGHT, Entry
from mccws.constraints.script_variants import ANY_SCRIPT, CharacterForms, compute_script_score, list_spellings
from mccws.jit import hash_map
from mccws.jit.decorators import jit_entry_point, jit_no_refcount
from mccws.jit.hash_map import find_slot, make_empty_hash_map, prefetch_slot
from mccws.jit.static_hash_table import EMPTY_STRING_HASH, extend_hash
from mccws.text.boundaries import NO_BOUNDARY
from mccws.text.normalization import to_code_points

# Entry types. An entry with several forced cuts is stored as one FORCED_CUT for each.
FORCED_CUT, PLAIN, HINT, CONTEXTUAL, DELETED = range(5)
# The columns of an int32 array of matches. VALUE is the offset of a forced cut, or a hint's weight in fixed point.
START, END, TYPE, VALUE = range(MATCH_COLUMN_COUNT := 4)
WEIGHT_SCALE = 1_000_000

# The columns of a trie's records, besides TYPE and VALUE. Records with the same spelling form a linked list.
# A record matches only text with its _CASE_HASH, which is _ANY_CASE if its entry ignores letter case.
_NEXT_RECORD, _MIN_SCRIPT_SCORE, _CASE_HASH, _RECORD_COLUMN_COUNT, _ANY_CASE = 0, 1, 4, 5, 0
_MAX_WEIGHT = 2000  # Larger than the log odds of any float64 probability.
_CODE_BITS, _NODE_SHIFT, _RECORD_MASK = 21, 32, (1 << 32) - 1
_MAX_LEVEL_COUNT, _LEVEL_SIZE_RATIO = 8, 8
_PREFETCH_BLOCK_SIZE = 64


class Level(NamedTuple):
    """One trie, and the entries that it was built from."""

    entries: tuple[Entry, ...]
    # A hash map from (node << 21 | code) + 1 to child << 32 | first record. Both are 0 where there is none.
    edges: np.ndarray
    records: np.ndarray  # int32 [1 + records, _RECORD_COLUMN_COUNT]


class Dictionary(NamedTuple):
    """The arrays of the levels, newest first, padded to a fixed count so that every dictionary has one numba type."""

    forms: CharacterForms
    edges: tuple[np.ndarray, ...]
    records: tuple[np.ndarray, ...]
    level_count: int
    entry_count: int


def assemble_dictionary(forms: CharacterForms, levels: Sequence[Level]) -> Dictionary:
    """Collect the arrays of `levels`, given oldest first, for the matching kernels."""
    _, edges, records = zip(*reversed(levels), *[levels[0]] * (_MAX_LEVEL_COUNT - len(levels)), strict=True)
    return Dictionary(forms, edges, records, len(levels), sum(len(level.entries) for level in levels))


def merge_levels(forms: CharacterForms, levels: Sequence[Level]) -> tuple[Level, ...]:
    """Merge the last of `levels` until each is several times the size of the next, and one more level fits."""
    start, size = len(levels) - 1, len(levels[-1].entries)
    while start and (len(levels[start - 1].entries) < _LEVEL_SIZE_RATIO * size or start + 1 >= _MAX_LEVEL_COUNT):
        start -= 1
        size += len(levels[start].entries)
    if start == len(levels) - 1:
        return tuple(levels)
    entries = [entry for level in levels[start:] for entry in level.entries]
    return *levels[:start], build_level(forms, [*dict.fromkeys(reversed(entries))][::-1])


def build_level(forms: CharacterForms, entries: Sequence[Entry]) -> Level:
    """Build the trie of `entries`, including their Simplified and Traditional spellings."""
    spellings, variants = list_spellings(forms, [entry.word for entry in entries])
    weights = np.array([entry.weight for entry in entries], np.float64)
    is_contextual = np.array([entry.is_contextual for entry in entries], bool)
    records = np.zeros((len(entries), _RECORD_COLUMN_COUNT), np.int32)
    records[:, _MIN_SCRIPT_SCORE] = ANY_SCRIPT
    records[:, _CASE_HASH] = [not entry.ignore_case for entry in entries]  # `_insert_records` computes the hashes.
    records[:, TYPE] = np.select(
        [weights == DELETION_WEIGHT, is_contextual, weights < math.inf], [DELETED, CONTEXTUAL, HINT], PLAIN
    )
    records[:, VALUE] = np.rint(weights.clip(-_MAX_WEIGHT, _MAX_WEIGHT) * WEIGHT_SCALE)
    entry_indices = [*range(len(entries)), *(index for index, _, _ in variants)]
    spellings += [spelling for _, spelling, _ in variants]
    records = records[entry_indices]
    records[len(entries) :, _MIN_SCRIPT_SCORE] = [min_script_score for _, _, min_script_score in variants]
    cuts = [
        (row, offset)
        for row, index in enumerate(entry_indices)
        if entries[index].pieces
        for offset in _list_cut_offsets(entries[index])
    ]
    cut_records = records[[row for row, _ in cuts]]
    cut_records[:, TYPE], cut_records[:, VALUE] = FORCED_CUT, [offset for _, offset in cuts]
    spellings += [spellings[row] for row, _ in cuts]
    entry_indices += [entry_indices[row] for row, _ in cuts]
    records = np.vstack([np.zeros((1, _RECORD_COLUMN_COUNT), np.int32), records, cut_records])
    offsets = np.cumsum([0, *map(len, spellings)])
    edges = make_empty_hash_map(offsets[-1])
    codes = to_code_points("".join(spellings))
    _insert_records(forms, edges, records, codes, offsets, np.argsort(entry_indices, kind="stable"))
    return Level(tuple(entries), edges, records)


def _list_cut_offsets(entry: Entry) -> list[int]:
    offsets: list[int] = []
    end = len(entry.pieces[0])
    for piece in entry.pieces[1:]:
        start = entry.word.index(piece, end)
        offsets += range(end, start + 1)
        end = start + len(piece)
    return offsets


@jit_no_refcount
def _make_edge_key(node: int, code: int) -> int:
    return (node << _CODE_BITS | code) + 1


@jit_no_refcount
def _hash_letter_case(forms: CharacterForms, codes: np.ndarray, start: int, end: int) -> int:
    """Hash the letter case of `codes[start:end]` to a positive int32."""
    state = EMPTY_STRING_HASH
    for index in range(start, end):
        state = extend_hash(state, forms.normal[codes[index]] ^ forms.caseless[codes[index]])
    return np.int64(state >> np.uint64(33)) | 1  # type: ignore[return-value]


@jit_entry_point
def _insert_records(
    forms: CharacterForms,
    edges: np.ndarray,
    records: np.ndarray,
    codes: np.ndarray,
    offsets: np.ndarray,
    order: np.ndarray,
) -> None:
    """Insert record i + 1 under `codes[offsets[i] : offsets[i + 1]]`, for each i of `order`. The last comes first."""
    node_count = 1
    for spelling in order:
        node, record, end = 0, spelling + 1, offsets[spelling + 1]
        if records[record, _CASE_HASH] != _ANY_CASE:
            records[record, _CASE_HASH] = _hash_letter_case(forms, codes, offsets[spelling], end)
        for index in range(offsets[spelling], end):
            key = _make_edge_key(node, forms.caseless[codes[index]])
            slot = find_slot(edges, key)
            edges[slot, hash_map.KEY] = key
            if index + 1 == end:
                records[record, _NEXT_RECORD] = edges[slot, hash_map.VALUE] & _RECORD_MASK
                edges[slot, hash_map.VALUE] = edges[slot, hash_map.VALUE] & ~_RECORD_MASK | record
                _unlink_superseded(records, record)
            elif edges[slot, hash_map.VALUE] >> _NODE_SHIFT == 0:
                edges[slot, hash_map.VALUE] |= node_count << _NODE_SHIFT
                node_count += 1
            node = edges[slot, hash_map.VALUE] >> _NODE_SHIFT


@jit_no_refcount
def _unlink_superseded(records: np.ndarray, head: int) -> None:
    """Drop the record that `head` repeats, so that a list stays short. Of two hints, keep the larger weight."""
    previous, record = head, records[head, _NEXT_RECORD]
    while record:
        if (
            records[record, TYPE] == records[head, TYPE]
            and records[record, _MIN_SCRIPT_SCORE] == records[head, _MIN_SCRIPT_SCORE]
            and records[record, _CASE_HASH] == records[head, _CASE_HASH]
            and (records[record, TYPE] != FORCED_CUT or records[record, VALUE] == records[head, VALUE])
        ):
            records[head, VALUE] = max(records[head, VALUE], records[record, VALUE])
            records[previous, _NEXT_RECORD] = records[record, _NEXT_RECORD]
            return
        previous, record = record, records[record, _NEXT_RECORD]


@jit_no_refcount
def _prefetch_edges(forms: CharacterForms, edges: np.ndarray, codes: np.ndarray, start: int) -> None:
    """Prefetch the first two edges for each position in the block at `start`, so that their cache misses overlap."""
    end = min(start + _PREFETCH_BLOCK_SIZE, len(codes) - 1)
    for index in range(start, end):
        prefetch_slot(edges, _make_edge_key(0, forms.caseless[codes[index]]))
    for index in range(start, end):
        node = edges[find_slot(edges, _make_edge_key(0, forms.caseless[codes[index]])), hash_map.VALUE] >> _NODE_SHIFT
        prefetch_slot(edges, _make_edge_key(node, forms.caseless[codes[index + 1]]))


@jit_no_refcount
def find_entries(
    forms: CharacterForms,
    edges: np.ndarray,
    records: np.ndarray,
    codes: np.ndarray,
    boundaries: np.ndarray,
    matches: np.ndarray,
    count: int,
) -> int:
    """Append one level's matches to the `count` rows of `matches`, leftmost first, as far as they fit. Return the new
    count, which includes those that did not fit.

    An entry does not match where it would start or end at a NO_BOUNDARY position, so AI does not match in AIR.
    """
    for start in range(len(codes)):
        if start % _PREFETCH_BLOCK_SIZE == 0:
            _prefetch_edges(forms, edges, codes, start)
        node = 0
        for index in range(start, len(codes) if boundaries[start] != NO_BOUNDARY else 0):
            edge = edges[find_slot(edges, _make_edge_key(node, forms.caseless[codes[index]])), hash_map.VALUE]
            node, record = edge >> _NODE_SHIFT, edge & _RECORD_MASK
            while record and boundaries[index + 1] != NO_BOUNDARY:
                min_score, case_hash = records[record, _MIN_SCRIPT_SCORE], records[record, _CASE_HASH]
                if (case_hash == _ANY_CASE or case_hash == _hash_letter_case(forms, codes, start, index + 1)) and (
                    min_score == ANY_SCRIPT or compute_script_score(forms, codes, start) >= min_score
                ):
                    if count < len(matches):
                        matches[count, START], matches[count, END] = start, index + 1
                        matches[count, TYPE], matches[count, VALUE] = records[record, TYPE], records[record, VALUE]
                    count += 1
                record = records[record, _NEXT_RECORD]
            if not node:
                break
    return count
