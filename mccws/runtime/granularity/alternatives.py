"""Scores the alternatives to the best path: their words, and the probability of a boundary.

It uses max-marginals, which need no exponentials, and so take a fraction of the time of marginal probabilities.
"""

import numpy as np

from mccws.features.lexicon import MAX_WORD_LENGTH
from mccws.jit.decorators import jit_inline, jit_no_refcount
from mccws.runtime.granularity.span_set import SpanSet, add_span
from mccws.runtime.lattice import Lattice
from mccws.text.tags import BEGIN, END, MIDDLE, SINGLE

_MAX_SCORE_MARGIN = 1.0  # In log odds. A wider margin trades more tokens for fewer missed queries.
_WINDOW_MARGIN = 4

Scores = tuple[float, float, float, float]  # For each of the tags B, M, E and S.
_AT_WORD_END: Scores = (-np.inf, -np.inf, 0.0, 0.0)


@jit_inline
def _step_forward(lattice: Lattice, transitions: np.ndarray, position: int, previous: Scores) -> Scores:
    """prefix[t, k] = max_j prefix[t - 1, j] + transitions[j, k] + emissions[t, k], over the valid pairs j, k."""
    emissions, (begin, middle, end, single) = lattice[0], previous
    row, matrix = np.uint64(position), np.uint32(lattice[1][position])
    return (
        emissions[row, BEGIN] + max(end + transitions[matrix, END, BEGIN], single + transitions[matrix, SINGLE, BEGIN]),
        emissions[row, MIDDLE]
        + max(begin + transitions[matrix, BEGIN, MIDDLE], middle + transitions[matrix, MIDDLE, MIDDLE]),
        emissions[row, END] + max(begin + transitions[matrix, BEGIN, END], middle + transitions[matrix, MIDDLE, END]),
        emissions[row, SINGLE]
        + max(end + transitions[matrix, END, SINGLE], single + transitions[matrix, SINGLE, SINGLE]),
    )


@jit_inline
def _step_backward(lattice: Lattice, transitions: np.ndarray, position: int, following: Scores) -> Scores:
    """suffix[t - 1, j] = max_k transitions[j, k] + emissions[t, k] + suffix[t, k], over the valid pairs j, k."""
    emissions, row, matrix = lattice[0], np.uint64(position), np.uint32(lattice[1][position])
    begin, middle = following[BEGIN] + emissions[row, BEGIN], following[MIDDLE] + emissions[row, MIDDLE]
    end, single = following[END] + emissions[row, END], following[SINGLE] + emissions[row, SINGLE]
    return (
        max(transitions[matrix, BEGIN, MIDDLE] + middle, transitions[matrix, BEGIN, END] + end),
        max(transitions[matrix, MIDDLE, MIDDLE] + middle, transitions[matrix, MIDDLE, END] + end),
        max(transitions[matrix, END, BEGIN] + begin, transitions[matrix, END, SINGLE] + single),
        max(transitions[matrix, SINGLE, BEGIN] + begin, transitions[matrix, SINGLE, SINGLE] + single),
    )


@jit_no_refcount
def estimate_boundary_probability(lattice: Lattice, transitions: np.ndarray, boundary: int) -> float:
    """Estimate P(boundary before position `boundary`) from the best path with it and the best without it.

    Both are scored in a window of the lattice: distant scores barely change their difference.
    """
    position_count = len(lattice[0])
    if boundary == 0 or boundary == position_count:
        return 1.0
    prefix = suffix = (0.0, 0.0, 0.0, 0.0)
    for position in range(max(boundary - _WINDOW_MARGIN, 0), boundary):
        prefix = _step_forward(lattice, transitions, position, prefix)
    for position in range(min(boundary + _WINDOW_MARGIN, position_count) - 1, boundary - 1, -1):
        suffix = _step_backward(lattice, transitions, position, suffix)
    score_with = max(prefix[END] + suffix[END], prefix[SINGLE] + suffix[SINGLE])
    score_without = max(prefix[BEGIN] + suffix[BEGIN], prefix[MIDDLE] + suffix[MIDDLE])
    return 1 / (1 + np.exp(score_without - score_with))


@jit_no_refcount
def add_alternative_words(lattice: Lattice, transitions: np.ndarray, suffixes: np.ndarray, spans: SpanSet) -> None:
    """Add the words of every path whose score is within _MAX_SCORE_MARGIN of the best.

    `suffixes` is a scratch buffer, float64 [positions, tags].
    """
    emissions, transition_indices, offsets, _ = lattice
    prefix = suffix = _AT_WORD_END
    for position in range(len(offsets) - 1, -1, -1):
        row = np.uint64(position)
        suffixes[row, BEGIN], suffixes[row, MIDDLE], suffixes[row, END], suffixes[row, SINGLE] = suffix
        suffix = _step_backward(lattice, transitions, position, suffix)
    min_score = max(suffix[END], suffix[SINGLE]) - _MAX_SCORE_MARGIN
    for start in range(len(offsets)):
        prefix, word_start = _step_forward(lattice, transitions, start, prefix), np.int64(offsets[start]).item()
        if prefix[SINGLE] + suffixes[start, SINGLE] >= min_score:
            add_span(spans, word_start, word_start + 1)
        score, tag = prefix[BEGIN], BEGIN  # Of the best prefix whose last word starts at `start` and is open.
        for last in range(start + 1, min(start + MAX_WORD_LENGTH, len(offsets))):
            if score + suffixes[last - 1, tag] < min_score:
                break
            matrix = np.uint32(transition_indices[last])
            if score + transitions[matrix, tag, END] + emissions[last, END] + suffixes[last, END] >= min_score:
                add_span(spans, word_start, offsets[last] + 1)
            score, tag = score + transitions[matrix, tag, MIDDLE] + emissions[last, MIDDLE], MIDDLE
