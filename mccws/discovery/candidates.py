"""Selects the n-grams of a raw text that may be words, by frequency, accessor variety and cohesion."""

import numpy as np

from mccws.features.word_index import WordIndex, build_word_index
from mccws.jit.static_hash_table import hash_spans
from mccws.text.accessor_variety import MAX_NGRAM_LENGTH, NgramStatistics, count_ngrams
from mccws.text.normalization import is_han

_CHARACTERS_PER_OCCURRENCE = 4_000_000  # The minimum count is the text length divided by this, and at least 2.


def find_candidates(text: np.ndarray) -> tuple[WordIndex, NgramStatistics, np.ndarray]:
    """Find the n-grams of two to five Han characters in the normalized `text` with an accessor variety of 2 or more.

    Returns their index, their statistics and their cohesion [candidates, 2]. Candidate i is row i + 1 of the index.
    """
    frequent = count_ngrams(text, least_variety=1, min_count=max(2, len(text) // _CHARACTERS_PER_OCCURRENCE))
    ngrams = frequent.where((frequent.lengths > 1) & (frequent.variety > 1))
    characters = text[ngrams.starts[:, None] + np.minimum(np.arange(MAX_NGRAM_LENGTH), ngrams.lengths[:, None] - 1)]
    ngrams = ngrams.where(is_han(characters).all(axis=1))
    _, hash_order = np.unique(_hash_ngrams(text, ngrams.starts, ngrams.lengths), return_index=True)
    ngrams = ngrams.where(hash_order)
    word_index = build_word_index([(text, ngrams.starts, ngrams.lengths)])
    return word_index, ngrams, _compute_cohesion(text, ngrams, frequent)


def _hash_ngrams(text: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return hash_spans(text, starts.astype(np.int64), lengths.astype(np.int64))


def _compute_cohesion(text: np.ndarray, ngrams: NgramStatistics, frequent: NgramStatistics) -> np.ndarray:
    """Return log(count(n-gram) / count(part)), minimized over the splits of each n-gram into two parts.

    The two columns are for the more frequent and the less frequent part. `frequent` must contain every part.
    """
    hashes = _hash_ngrams(text, frequent.starts, frequent.lengths)
    order = hashes.argsort()
    hashes, log_counts = hashes[order], np.log(frequent.counts[order])
    cohesion = np.full((len(ngrams.starts), 2), np.inf)
    for prefix_length in range(1, MAX_NGRAM_LENGTH):
        is_longer = ngrams.lengths > prefix_length
        starts, lengths, counts, _, _ = ngrams.where(is_longer)
        parts = ((starts, np.full_like(starts, prefix_length)), (starts + prefix_length, lengths - prefix_length))
        log_ratios = np.log(counts) - [log_counts[hashes.searchsorted(_hash_ngrams(text, *part))] for part in parts]
        cohesion[is_longer] = np.minimum(cohesion[is_longer], np.sort(log_ratios, axis=0).T)
    return cohesion
