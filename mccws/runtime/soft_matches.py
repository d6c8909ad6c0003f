"""Accepts or rejects the matches of hints and contextual entries by the model's scores, and constrains the lattice."""

from typing import NamedTuple

import numpy as np

from mccws.constraints.dictionary_trie import CONTEXTUAL, END, HINT, START, TYPE, VALUE, WEIGHT_SCALE
from mccws.constraints.overlaps import CANDIDATE, REJECTED, SELECTED, resolve_overlaps
from mccws.crf.confidence import compute_word_probability
from mccws.crf.forward_backward import ForwardBackward, run_forward_backward
from mccws.crf.viterbi import decode_bmes_viterbi
from mccws.features.lexicon import MAX_WORD_LENGTH
from mccws.jit.decorators import jit_entry_point, jit_no_refcount, jit_with_refcount
from mccws.jit.static_hash_table import EMPTY_STRING_HASH, extend_hash, lookup_value
from mccws.runtime.granularity.alternatives import estimate_boundary_probability
from mccws.runtime.lattice import Lattice
from mccws.text import tags
from mccws.text.boundaries import BOUNDARY, UNKNOWN

# A contextual entry fits where the best path has a boundary at both of its ends, or where P(boundary at its start) *
# P(boundary at its end) reaches the minimum for its length: 0, 1, 2, 3, 4, or more. Short entries occur by chance more
# often. So do entries that cross a run of known words, as 京东 does in 北京|东城区, and the entries of a general word
# list, which a large dictionary is. Chosen on dev sets.
_MIN_FIT = (np.inf, np.inf, 0.01, 0.003, 0.001, 0.0001)
_MIN_FIT_ACROSS_KNOWN_WORDS = (np.inf, np.inf, 0.1, 0.03, 0.003, 0.001)
_LARGE_DICTIONARY_MIN_FIT = (np.inf, np.inf, 0.1, 0.03, 0.01, 0.001)
_STRICT_MIN_FIT = (
    np.inf,
    np.inf,
    0.5,
    0.5,
    0.5,
    0.003,
)  # Inside a known word, or across some if the dictionary is large.
_LARGE_DICTIONARY_SIZE = 50_000


class _BestPath(NamedTuple):
    """The model's best path before any soft match, and what is needed to look its words up in the lexicon."""

    tags: np.ndarray
    normalized: np.ndarray
    words: np.ndarray
    categories: np.ndarray
    criterion: int


@jit_entry_point
def apply_soft_matches(
    matches: np.ndarray,
    lattice: Lattice,
    transitions: np.ndarray,
    words: np.ndarray,
    categories: np.ndarray,
    criterion: int,
    entry_count: int,
) -> np.ndarray:
    """Force each accepted match to be one word in `lattice`, and return the best path after that.

    A hint is accepted if its weight raises the model's log odds for the word above 0, and a contextual entry if it
    fits (see `_MIN_FIT`). `matches` is overwritten. `words` and `categories` are the lexicon's tables, and
    `entry_count` is the size of the dictionary.
    """
    emissions, transition_indices, offsets, normalized = lattice
    path, states = decode_path(emissions, transitions, transition_indices), np.empty(len(matches), np.int8)
    best = _BestPath(path, normalized, words, categories, criterion)
    _convert_to_positions(matches, offsets, states)
    has_hints = False
    for match in range(len(matches)):
        start, end = matches[match, START], matches[match, END]
        if matches[match, TYPE] == HINT:
            has_hints = True
        elif states[match] == CANDIDATE and not (_is_boundary(path, start) and _is_boundary(path, end)):
            min_fit = _get_min_fit(best, start, end, entry_count >= _LARGE_DICTIONARY_SIZE)
            if min_fit > 1 or _compute_fit(lattice, transitions, start, end) < min_fit:
                states[match] = REJECTED
    if has_hints:
        _reject_improbable_hints(matches, run_forward_backward(emissions, transitions, transition_indices), states)
    is_taken, is_changed = np.zeros(len(offsets), np.int8), False
    resolve_overlaps(matches, states, is_taken)
    for match in range(len(matches)):
        start, end = matches[match, START], matches[match, END]
        if states[match] == SELECTED:
            is_changed |= _force_word(emissions, path, start, end)
            if matches[match, TYPE] == CONTEXTUAL:
                _isolate_remainder(emissions, best, is_taken, start, -1)
                _isolate_remainder(emissions, best, is_taken, end, 1)
    return decode_path(emissions, transitions, transition_indices) if is_changed else path


@jit_with_refcount
def decode_path(emissions: np.ndarray, transitions: np.ndarray, transition_indices: np.ndarray) -> np.ndarray:
    """One compiled copy of `decode_bmes_viterbi`, which would otherwise be inlined at each call."""
    return decode_bmes_viterbi(emissions, transitions, transition_indices)


@jit_no_refcount
def _convert_to_positions(matches: np.ndarray, offsets: np.ndarray, states: np.ndarray) -> None:
    """Replace the text offsets in `matches` with lattice positions, which skip whitespace, and initialize `states`."""
    start = 0
    for match in range(len(matches)):
        while start < len(offsets) and offsets[start] < matches[match, START]:
            start += 1
        end = start
        while end < len(offsets) and offsets[end] < matches[match, END]:
            end += 1
        has_space = end - start < matches[match, END] - matches[match, START]
        states[match] = REJECTED if end == start or (has_space and matches[match, TYPE] == HINT) else CANDIDATE
        matches[match, START], matches[match, END] = start, end


@jit_no_refcount
def _is_boundary(path: np.ndarray, position: int) -> bool:
    return position == 0 or position == len(path) or path[position - 1] >= tags.END


@jit_no_refcount
def _find_boundary(path: np.ndarray, position: int, step: int) -> int:
    """Return the first boundary from `position` in direction `step`, or stop after MAX_WORD_LENGTH + 1 steps."""
    for _ in range(MAX_WORD_LENGTH + 1):
        if _is_boundary(path, position):
            break
        position += step
    return position


@jit_no_refcount
def _get_min_fit(best: _BestPath, start: int, end: int, is_large_dictionary: bool) -> float:
    if not _are_words_known(best, start, end):
        min_fits = _LARGE_DICTIONARY_MIN_FIT if is_large_dictionary else _MIN_FIT
    elif is_large_dictionary or _find_boundary(best.tags, start + 1, 1) >= end:
        min_fits = _STRICT_MIN_FIT
    else:
        min_fits = _MIN_FIT_ACROSS_KNOWN_WORDS
    return min_fits[min(end - start, len(min_fits) - 1)]


@jit_no_refcount
def _is_known_word(best: _BestPath, start: int, end: int) -> bool:
    word_hash = EMPTY_STRING_HASH
    for position in range(start, end):
        word_hash = extend_hash(word_hash, best.normalized[position])
    return end == start + 1 or best.categories[lookup_value(best.words, word_hash) >> 1, best.criterion] != 0


@jit_no_refcount
def _are_words_known(best: _BestPath, start: int, end: int) -> bool:
    """Whether each word of `best` that overlaps `start:end` is a single character or is in the model's lexicon."""
    start = _find_boundary(best.tags, start, -1)
    while start < end:
        word_end = _find_boundary(best.tags, start + 1, 1)
        if not _is_known_word(best, start, word_end):
            return False
        start = word_end
    return True


@jit_no_refcount
def _isolate_remainder(
    emissions: np.ndarray, best: _BestPath, is_taken: np.ndarray, split_position: int, step: int
) -> None:
    """Where an entry splits a word of `best` at `split_position`, keep the remainder, in direction `step`, separate.

    It may join the next word only to form a known word. Entry 连线 turns 连线版|上 into 连线|版|上, not 连线|版上.
    """
    boundary = _find_boundary(best.tags, split_position, step)
    is_interior = 0 < boundary < len(best.tags)
    if boundary == split_position or not is_interior or not _is_boundary(best.tags, boundary) or is_taken[boundary]:
        return
    next_boundary = _find_boundary(best.tags, boundary + step, step)
    if not is_taken[boundary - 1] and not _is_known_word(
        best, min(split_position, next_boundary), max(split_position, next_boundary)
    ):
        tags.mask_tags(emissions, boundary - 1, UNKNOWN, BOUNDARY)


@jit_no_refcount
def _compute_fit(lattice: Lattice, transitions: np.ndarray, start: int, end: int) -> float:
    """P(boundary at `start`) * P(boundary at `end`)."""
    return estimate_boundary_probability(lattice, transitions, start) * estimate_boundary_probability(
        lattice, transitions, end
    )


@jit_no_refcount
def _reject_improbable_hints(matches: np.ndarray, sums: ForwardBackward, states: np.ndarray) -> None:
    for match in range(len(matches)):
        if states[match] == CANDIDATE and matches[match, TYPE] == HINT:
            probability = compute_word_probability(sums, matches[match, START], matches[match, END])
            is_accepted = np.log(probability) - np.log(1 - probability) + matches[match, VALUE] / WEIGHT_SCALE > 0
            states[match] = CANDIDATE if is_accepted else REJECTED


@jit_no_refcount
def _force_word(emissions: np.ndarray, path: np.ndarray, start: int, end: int) -> bool:
    """Allow only the tags of one word over `start:end`, overriding default rules. Return whether `path` differs."""
    is_violated = False
    if start:
        tags.mask_tags(emissions, start - 1, UNKNOWN, BOUNDARY)
        is_violated = path[start - 1] < tags.END
    for position in range(start, end):
        word_tag = tags.get_position_tag(position, start, end)
        is_violated |= path[position] != word_tag
        for tag in range(emissions.shape[1]):
            emissions[position, tag] = 0 if tag == word_tag else -np.inf
    return is_violated
