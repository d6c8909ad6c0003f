"""Rearranges a batch's features into torch's packed layout: time-major, longest sequence first, with no padding.

All index arithmetic is done here, on the host, so that the encoder never waits for a result from a GPU.
"""

from typing import NamedTuple

import numpy as np

from mccws.features.batches import Features


class PackedFeatures(NamedTuple):
    """A position is a token's index in the packed layout, and a rank is a sequence's index in order of length."""

    criteria: np.ndarray  # [sequences], by rank
    token_counts: np.ndarray  # [sequences], by rank: the length with both markers
    batch_sizes: np.ndarray  # [steps]: the number of sequences that have a token at each time step
    ranks: np.ndarray  # [positions]
    token_ids: np.ndarray  # The distinct ids, sorted.
    token_rows: np.ndarray  # [positions], into `token_ids`
    bigram_ids: np.ndarray  # The distinct ids, sorted. The first is that of the unknown bigram.
    bigram_rows: np.ndarray  # [2, positions], into `bigram_ids`: the bigrams that end and start at the token
    lexicon_positions: np.ndarray  # [lexicon features]
    lexicon_ids: np.ndarray  # [lexicon features]
    character_positions: np.ndarray  # [characters], in the order of the text
    ngram_matches: np.ndarray  # As in `Features`, but with rows of `ngram_ids`.
    ngram_ids: np.ndarray  # The distinct ids, sorted.


def pack_features(features: Features, *, keep_padding: bool) -> PackedFeatures:
    """With `keep_padding` every sequence has every step, so the positions reshape to [steps, sequences]."""
    step_count, token_counts = features.tokens.shape[1], features.lengths + 2
    packed_counts = np.full_like(token_counts, step_count) if keep_padding else token_counts
    order = np.argsort(-packed_counts, kind="stable")
    steps, ranks = np.nonzero(np.arange(step_count)[:, None] < packed_counts[order])
    sequences = order[ranks]
    positions = np.empty(features.tokens.shape, np.int64)
    positions[sequences, steps] = np.arange(len(steps))
    padded_positions, lexicon_ids = features.lexicon_features.T
    ngram_matches = features.ngram_matches.astype(np.int64)
    ngram_ids, ngram_matches[:, 1] = _find_distinct(ngram_matches[:, 1])
    return PackedFeatures(
        features.criteria[order],
        token_counts[order],
        np.bincount(steps),
        ranks.copy(),
        *_find_distinct(features.tokens[sequences, steps]),
        *_find_distinct(features.bigrams[sequences, np.stack([steps, steps + 1])]),
        positions.ravel()[padded_positions],
        lexicon_ids.astype(np.int64),
        positions[:, 1:-1][np.arange(step_count - 2) < features.lengths[:, None]],
        ngram_matches,
        ngram_ids,
    )


def _find_distinct(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct_ids, rows = np.unique(ids, return_inverse=True)
    return distinct_ids.astype(np.int64), np.ascontiguousarray(rows)
