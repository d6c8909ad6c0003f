"""Computes the segmenter's posterior probabilities for each occurrence of a candidate word."""

from typing import NamedTuple

import numpy as np

from mccws.crf.confidence import compute_word_probability
from mccws.crf.forward_backward import ForwardBackward, run_forward_backward
from mccws.features.lexicon import MATCH_END, MATCH_ROW, MATCH_START, MAX_WORD_LENGTH, find_lexicon_matches
from mccws.jit.decorators import jit_entry_point
from mccws.runtime.segmenter import Segmenter
from mccws.text.tags import BEGIN, END, SINGLE

_WORD_PROBABILITY, _BOUNDARY_PROBABILITY = range(2)


class Occurrences(NamedTuple):
    """The occurrences of candidates in one text."""

    spans: np.ndarray  # int32 [occurrences, 3]: MATCH_START, MATCH_END, and the 0-based candidate id at MATCH_ROW
    probabilities: np.ndarray  # float64 [occurrences, 2]: P(word), and P(boundary at start) * P(boundary at end)


def score_occurrences(segmenter: Segmenter, criterion: str | None, table: np.ndarray, text: str) -> Occurrences:
    """Find the candidates of the hash `table` in `text`, with their probabilities under `criterion`."""
    decoding = segmenter.decode(text, criterion)
    emissions, transition_indices, offsets, normalized = decoding.lattice
    forward_backward = run_forward_backward(emissions, decoding.transitions, transition_indices)
    return Occurrences(*_score_matches(forward_backward, table, normalized, offsets))


@jit_entry_point
def _score_matches(
    forward_backward: ForwardBackward, table: np.ndarray, normalized: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    matches = np.empty((len(normalized) * MAX_WORD_LENGTH, 3), np.int32)
    matches = matches[: find_lexicon_matches(table, normalized, 0, len(normalized), matches)]
    probabilities, count = np.empty((len(matches), 2)), 0
    for index in range(len(matches)):
        start, last, row = matches[index, MATCH_START], matches[index, MATCH_END] - 1, matches[index, MATCH_ROW]
        if offsets[last] - offsets[start] != last - start:  # The match spans whitespace.
            continue
        start_probability = end_probability = 0.0
        for start_tag, end_tag in ((BEGIN, END), (SINGLE, SINGLE)):
            start_probability += (
                forward_backward.forward[start, start_tag] * forward_backward.backward[start, start_tag]
            )
            end_probability += forward_backward.forward[last, end_tag] * forward_backward.backward[last, end_tag]
        probabilities[count, _WORD_PROBABILITY] = compute_word_probability(forward_backward, start, last + 1)
        probabilities[count, _BOUNDARY_PROBABILITY] = start_probability * end_probability
        matches[count, MATCH_START], matches[count, MATCH_END] = offsets[start], offsets[last] + 1
        matches[count, MATCH_ROW] = row - 1
        count += 1
    return matches[:count], probabilities[:count]
