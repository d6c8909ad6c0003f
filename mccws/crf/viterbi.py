"""Viterbi decoding and n-best decoding."""

from typing import Any

import numpy as np

from mccws.crf import BMES_TAG_COUNT
from mccws.crf.successor_ranges import find_successor_ranges, get_successor_range
from mccws.jit.decorators import jit_entry_point, jit_inline, jit_no_refcount
from mccws.jit.simd import VECTOR_4, broadcast_lane, fill_vector, load_vector, select_greater, store_vector


@jit_entry_point
def decode_viterbi(emissions: np.ndarray, transitions: np.ndarray, transition_indices: np.ndarray) -> np.ndarray:
    """int32 [positions]: the tags of the highest-scoring path."""
    positions, tags = emissions.shape
    path, best_scores = np.empty(positions, np.int32), np.empty((positions, tags), emissions.dtype)
    successor_ranges = find_successor_ranges(transitions)
    if tags == BMES_TAG_COUNT:
        _write_best_path(
            emissions, transitions, successor_ranges, transition_indices, np.int64(BMES_TAG_COUNT), best_scores, path
        )
    else:
        _write_best_path(emissions, transitions, successor_ranges, transition_indices, tags, best_scores, path)
    return path


@jit_inline
def _write_best_path(
    emissions: np.ndarray,
    transitions: np.ndarray,
    successor_ranges: np.ndarray,
    transition_indices: np.ndarray,
    tags: Any,
    best_scores: np.ndarray,
    path: np.ndarray,
) -> None:
    """best_scores[t, k] = emissions[t, k] + max_j (best_scores[t - 1, j] + transitions[j, k])

    Each position's maximum is subtracted, so a sequence's result does not depend on the sequences before it. No
    backpointers are stored: the backward pass recomputes the argmax, for the one tag k on the path.
    """
    for position in range(len(path)):
        matrix = np.uint32(transition_indices[position])
        for tag in range(tags):
            best_scores[position, tag] = -np.inf if position else 0
        for previous in range(tags if position else 0):
            previous_score = best_scores[position - 1, previous]
            start, end = get_successor_range(successor_ranges, matrix, previous, tags)
            for tag in range(start, end):
                score = previous_score + transitions[matrix, previous, tag]
                best_scores[position, tag] = score if score > best_scores[position, tag] else best_scores[position, tag]
        max_score = best_scores[position, 0] + emissions[position, 0]
        for tag in range(tags):
            best_scores[position, tag] += emissions[position, tag]
            max_score = best_scores[position, tag] if best_scores[position, tag] > max_score else max_score
        for tag in range(tags):
            best_scores[position, tag] -= max_score
    next_tag = 0
    for position in range(len(path) - 1, -1, -1):
        is_last, max_score, best_tag = position + 1 == len(path), np.float32(-np.inf), 0
        for tag in range(tags):
            score = best_scores[position, tag]
            if not is_last:
                score += transitions[np.uint32(transition_indices[position + 1]), tag, np.uint32(next_tag)]
            best_tag = tag if score > max_score else best_tag
            max_score = score if score > max_score else max_score
        path[position] = next_tag = best_tag


@jit_entry_point
def decode_bmes_viterbi(emissions: np.ndarray, transitions: np.ndarray, transition_indices: np.ndarray) -> np.ndarray:
    """`decode_viterbi` for C-contiguous float32 scores of four tags, which fit in one SIMD vector."""
    positions = len(emissions)
    path = np.empty(positions * (1 + BMES_TAG_COUNT), np.int32)  # One allocation: the path, then the backpointers.
    _write_best_bmes_path(emissions, transitions, transition_indices, path)
    return path[:positions]


@jit_no_refcount
def _write_best_bmes_path(
    emissions: np.ndarray, transitions: np.ndarray, transition_indices: np.ndarray, path: np.ndarray
) -> None:
    positions = len(emissions)
    backpointers = path[positions:]  # [positions, tags]: the best tag at a position, given the tag that follows
    scores = fill_vector(np.float32(0), VECTOR_4)
    for position in range(positions):
        scores = scores + load_vector(emissions, position * BMES_TAG_COUNT, VECTOR_4)
        columns = (
            broadcast_lane(scores, 0),
            broadcast_lane(scores, 1),
            broadcast_lane(scores, 2),
            broadcast_lane(scores, 3),
        )
        max_score, last_tag = _find_maximum(*columns)
        if position + 1 == positions:
            store_vector(backpointers, position * BMES_TAG_COUNT, last_tag)
            break
        offset = transition_indices[position + 1] * BMES_TAG_COUNT * BMES_TAG_COUNT
        scores, best_tags = _find_maximum(
            columns[0] - max_score + load_vector(transitions, offset, VECTOR_4),
            columns[1] - max_score + load_vector(transitions, offset + BMES_TAG_COUNT, VECTOR_4),
            columns[2] - max_score + load_vector(transitions, offset + 2 * BMES_TAG_COUNT, VECTOR_4),
            columns[3] - max_score + load_vector(transitions, offset + 3 * BMES_TAG_COUNT, VECTOR_4),
        )
        store_vector(backpointers, position * BMES_TAG_COUNT, best_tags)
    tag = 0
    for position in range(positions - 1, -1, -1):
        path[np.uint64(position)] = tag = backpointers[np.uint64(position * BMES_TAG_COUNT + tag)]


@jit_no_refcount
def _find_maximum(first: Any, second: Any, third: Any, fourth: Any) -> tuple[Any, Any]:
    """Return the elementwise maximum of four vectors, and the index of the first vector that attains it."""
    low, high = select_greater(second, first, second, first), select_greater(fourth, third, fourth, third)
    low_index = select_greater(second, first, fill_vector(np.int32(1), VECTOR_4), fill_vector(np.int32(0), VECTOR_4))
    high_index = select_greater(fourth, third, fill_vector(np.int32(3), VECTOR_4), fill_vector(np.int32(2), VECTOR_4))
    return select_greater(high, low, high, low), select_greater(high, low, high_index, low_index)


@jit_entry_point
def decode_n_best(
    emissions: np.ndarray, transitions: np.ndarray, transition_indices: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` best paths in order, or all if there are fewer: tags [paths, positions] and scores [paths].

    Each tag stores its `count` best prefixes, merged from the sorted lists of the previous position. A final step
    without scores merges the last position's lists. There must be at least one position.
    """
    positions, tags = emissions.shape
    backpointers = np.empty((positions + 1, tags, count), np.int32)  # previous tag * count + rank in its list
    best_scores = np.full((2, tags, count + 1), -np.inf)
    best_scores[0, :, 0] = emissions[0]
    next_ranks = np.empty(tags, np.int32)
    for position in range(1, positions + 1):
        current, is_last = position & 1, position == positions
        for tag in range(tags):
            next_ranks[:] = 0
            for rank in range(count):
                max_score, best_previous = -np.inf, 0
                for previous in range(tags):
                    score = best_scores[1 - current, previous, next_ranks[previous]]
                    if not is_last:
                        score += transitions[transition_indices[position], previous, tag]
                    if score > max_score:
                        max_score, best_previous = score, previous
                best_scores[current, tag, rank] = max_score if is_last else max_score + emissions[position, tag]
                backpointers[position, tag, rank] = best_previous * count + next_ranks[best_previous]
                next_ranks[best_previous] += 1
    scores = best_scores[positions & 1, 0]
    scores = scores[scores > -np.inf]
    paths = np.empty((len(scores), positions), np.int32)
    for path in range(len(scores)):
        tag, rank = 0, path
        for position in range(positions, 0, -1):
            tag, rank = divmod(backpointers[position, tag, rank], count)
            paths[path, position - 1] = tag
    return paths, scores
