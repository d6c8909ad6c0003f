"""Scores that are sums of feature weights, as in CRF++, and the counts that are their gradient.

A unigram feature has a row of weights, one for each tag, and a bigram feature a matrix. Row 0 of each stands for
no feature, and its weights stay 0.
"""

from typing import Any, NamedTuple

import numpy as np

from mccws.crf import BMES_TAG_COUNT
from mccws.jit.decorators import jit_entry_point, jit_inline
from mccws.jit.simd import prefetch

_PREFETCH_DISTANCE = 4


class Weights(NamedTuple):
    """The weights, or the counts, of unigram and bigram features."""

    unigrams: np.ndarray  # float64 [rows, tags]
    bigrams: np.ndarray  # float64 [rows, tags * tags]


class FeatureBlock(NamedTuple):
    """The feature rows of concatenated sentences. Positions with equal bigram features share a transition matrix."""

    unigrams: np.ndarray  # int32 [positions, templates]
    bigrams: np.ndarray  # int32 [matrices, templates]
    transition_indices: np.ndarray  # int32 [positions]


def split_weights(flat: np.ndarray, unigram_row_count: int, tag_count: int) -> Weights:
    """Return the unigram and bigram parts of the weight vector `flat`, without copying."""
    unigram_size = unigram_row_count * tag_count
    return Weights(flat[:unigram_size].reshape(-1, tag_count), flat[unigram_size:].reshape(-1, tag_count**2))


def make_block(unigrams: np.ndarray, bigrams: np.ndarray) -> FeatureBlock:
    """Build a block from feature rows [positions, templates]. A sentence's first position has no bigram features."""
    transition_indices = np.zeros(len(unigrams), np.int64)
    first_indices = transition_indices[:1]
    for column in bigrams.T:
        _, first_indices, transition_indices = np.unique(
            transition_indices << 31 | column, return_index=True, return_inverse=True
        )
    return FeatureBlock(np.ascontiguousarray(unigrams), bigrams[first_indices], transition_indices.astype(np.int32))


def score_block(weights: Weights, block: FeatureBlock) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the emissions, transitions and transition indices of `block` under `weights`."""
    tag_count = weights.unigrams.shape[1]
    transitions = _sum_rows(weights.bigrams, block.bigrams).reshape(-1, tag_count, tag_count)
    return _sum_rows(weights.unigrams, block.unigrams), transitions, block.transition_indices


def count_features(totals: Weights, block: FeatureBlock, tag_counts: np.ndarray, transition_counts: np.ndarray) -> None:
    """Add `tag_counts` [positions, tags] and `transition_counts` [matrices, tags, tags] to the active features."""
    _add_to_rows(totals.unigrams, block.unigrams, tag_counts)
    _add_to_rows(totals.bigrams, block.bigrams, transition_counts.reshape(len(transition_counts), -1))


def count_path(block: FeatureBlock, path: np.ndarray, tag_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the tag counts and transition counts of `path`, for `count_features`."""
    tag_counts = np.zeros((len(path), tag_count))
    transition_counts = np.zeros((len(block.bigrams), tag_count, tag_count))
    tag_counts[np.arange(len(path)), path] = 1
    np.add.at(transition_counts, (block.transition_indices[1:], path[:-1], path[1:]), 1)
    return tag_counts, transition_counts


@jit_entry_point
def _sum_rows(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(rows), table.shape[1]))
    if table.shape[1] == BMES_TAG_COUNT:
        _gather_or_scatter_rows(table, rows, sums, np.int64(BMES_TAG_COUNT), np.bool_(False))
    else:
        _gather_or_scatter_rows(table, rows, sums, table.shape[1], np.bool_(False))
    return sums


@jit_entry_point
def _add_to_rows(table: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    if table.shape[1] == BMES_TAG_COUNT:
        _gather_or_scatter_rows(table, rows, values, np.int64(BMES_TAG_COUNT), np.bool_(True))
    else:
        _gather_or_scatter_rows(table, rows, values, table.shape[1], np.bool_(True))
    table[0] = 0


@jit_inline
def _gather_or_scatter_rows(table: np.ndarray, rows: np.ndarray, values: np.ndarray, width: Any, scatter: Any) -> None:
    """For each p and f, add `table[rows[p, f]]` to `values[p]` or, if `scatter`, the reverse."""
    for position in range(len(rows)):
        for feature in range(rows.shape[1]):
            prefetch(table, rows[min(position + _PREFETCH_DISTANCE, len(rows) - 1), feature] * width)
            row = np.uint32(rows[position, feature])
            for column in range(width):
                if scatter:
                    table[row, column] += values[position, column]
                else:
                    values[position, column] += table[row, column]
