"""Coarse words: joins the runs of words that are established terms or names, as if they were dictionary entries."""

import numpy as np

from mccws.constraints.dictionary_trie import CONTEXTUAL, END, MATCH_COLUMN_COUNT, START, TYPE
from mccws.constraints.overlaps import CANDIDATE, SELECTED, resolve_overlaps
from mccws.features.lexicon import MAX_WORD_LENGTH
from mccws.jit.decorators import jit_entry_point, jit_no_refcount
from mccws.runtime.granularity.alternatives import estimate_boundary_probability
from mccws.runtime.granularity.word_runs import KNOWN, RUN_COLUMN_COUNT, TERM, find_word_runs
from mccws.runtime.lattice import Lattice
from mccws.text import tags
from mccws.text.boundaries import BOUNDARY

_MIN_EDGE_PROBABILITY, _SHORT_TERM_MIN_EDGE_PROBABILITY = 0.9, 0.98  # Chosen on dev sets.


@jit_entry_point
def join_terms(
    words: np.ndarray,
    categories: np.ndarray,
    criterion: int,
    lattice: Lattice,
    transitions: np.ndarray,
    boundaries: np.ndarray,
    path: np.ndarray,
) -> None:
    """Make each term one word, in `lattice` and in its best `path`. The other words of `path` do not change.

    No term spans a BOUNDARY of `boundaries`, the hard constraints, which may be empty.
    """
    runs = np.zeros((len(path), RUN_COLUMN_COUNT), np.int16)
    term_count = find_word_runs(words, categories, criterion, lattice, path, runs)
    if term_count:
        matches, flags = np.empty((term_count, MATCH_COLUMN_COUNT), np.int32), np.zeros(term_count + len(path), np.int8)
        states = flags[: _list_candidates(runs, lattice, transitions, boundaries, path, matches, flags)]
        resolve_overlaps(matches, states, flags[term_count:])
        for match in range(len(states)):
            if states[match] == SELECTED:
                _join_words(lattice, transitions, path, matches[match, START], matches[match, END])


@jit_no_refcount
def _list_candidates(
    runs: np.ndarray,
    lattice: Lattice,
    transitions: np.ndarray,
    boundaries: np.ndarray,
    path: np.ndarray,
    matches: np.ndarray,
    states: np.ndarray,
) -> int:
    """Write the terms that may be joined to `matches` and `states`, and return their count."""
    offsets, count = lattice[2], 0
    for start in range(len(path)):
        end = start + 1
        while runs[start, TERM] >> (end + 1 - start):
            if len(boundaries) and boundaries[offsets[end]] == BOUNDARY:
                break
            end += 1
            if (
                runs[start, TERM] >> (end - start) & 1
                and not _has_ambiguous_edge(runs, path, start, end)
                and _has_confident_edges(lattice, transitions, start, end)
            ):
                matches[count, START], matches[count, END], matches[count, TYPE] = start, end, CONTEXTUAL
                states[count], count = CANDIDATE, count + 1
    return count


@jit_no_refcount
def _has_confident_edges(lattice: Lattice, transitions: np.ndarray, start: int, end: int) -> bool:
    """Whether both edges are almost certainly boundaries. A term with an incorrect edge would cross a word."""
    min_probability = _MIN_EDGE_PROBABILITY if end - start > 3 else _SHORT_TERM_MIN_EDGE_PROBABILITY
    return (
        estimate_boundary_probability(lattice, transitions, start) >= min_probability
        and estimate_boundary_probability(lattice, transitions, end) >= min_probability
    )


@jit_no_refcount
def _has_ambiguous_edge(runs: np.ndarray, path: np.ndarray, start: int, end: int) -> bool:
    """Whether another run crosses an edge of `start:end` next to a single character, which may be that run's affix.

    南|太平洋|地区 has the runs 南太平洋 and 太平洋地区, and joining the second would cross a word.
    """
    for other_start in range(max(start - MAX_WORD_LENGTH + 1, 0), end):
        other_end = other_start + 1
        while runs[other_start, KNOWN] >> (other_end + 1 - other_start):
            other_end += 1
            if not runs[other_start, KNOWN] >> (other_end - other_start) & 1:
                continue
            if other_start < start < other_end < end and (other_start == start - 1 or path[start] == tags.SINGLE):
                return True
            if start < other_start and other_end > end and (other_end == end + 1 or path[end - 1] == tags.SINGLE):
                return True
    return False


@jit_no_refcount
def _join_words(lattice: Lattice, transitions: np.ndarray, path: np.ndarray, start: int, end: int) -> None:
    """Allow only the tags of one word over `start:end`.

    The neighbors' emissions absorb the change in the two outer transitions, so the best path outside stays the same.
    """
    emissions, transition_indices, _, _ = lattice
    if start:
        matrix = transition_indices[start]
        for tag in (tags.END, tags.SINGLE):
            emissions[start - 1, tag] += transitions[matrix, tag, path[start]] - transitions[matrix, tag, tags.BEGIN]
    if end < len(path):
        matrix = transition_indices[end]
        for tag in (tags.BEGIN, tags.SINGLE):
            emissions[end, tag] += transitions[matrix, path[end - 1], tag] - transitions[matrix, tags.END, tag]
    for position in range(start, end):
        path[position] = tags.get_position_tag(position, start, end)
        for tag in range(emissions.shape[1]):
            emissions[position, tag] = 0 if tag == path[position] else -np.inf
