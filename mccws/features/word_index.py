"""Assigns a row to each lexicon word, and builds the hash table entries for the words and their prefixes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mccws.errors import MccwsError
from mccws.features.lexicon import IS_PREFIX, MAX_WORD_LENGTH
from mccws.jit.static_hash_table import VALUE_MASK, hash_spans

_MAX_WORD_COUNT = (int(VALUE_MASK) >> 1) - 1

WordSpans = tuple[np.ndarray, np.ndarray, np.ndarray]  # Normalized text, and the start and length of each word in it.


class WordIndex(NamedTuple):
    """The words of a lexicon, in hash order. Row 0 means no word."""

    hashes: np.ndarray  # uint64 [rows - 1], sorted
    lengths: np.ndarray  # [rows]
    entries: np.ndarray  # uint64, sorted: of all words and their prefixes

    def lookup_rows(self, spans: WordSpans) -> np.ndarray:
        """Return the row of each span, which must have been indexed; 0 if its length is 1 or above MAX_WORD_LENGTH."""
        _, _, lengths = spans
        return _is_indexable(lengths, 2) * (self.hashes.searchsorted(hash_spans(*spans)) + 1)


def build_word_index(sources: Iterable[WordSpans], min_length: int = 2) -> WordIndex:
    """Index the distinct words in `sources` whose length is from `min_length` to MAX_WORD_LENGTH."""
    words, word_lengths, prefixes = [], [], []
    for normalized, starts, lengths in sources:
        is_indexable = _is_indexable(lengths, min_length)
        starts, lengths = starts[is_indexable].astype(np.int64), lengths[is_indexable].astype(np.int64)
        hashes, first_indices = np.unique(hash_spans(normalized, starts, lengths), return_index=True)
        words.append(hashes)
        word_lengths.append(lengths[first_indices])
        for length in range(2, MAX_WORD_LENGTH):
            prefix_starts = starts[first_indices[word_lengths[-1] > length]]
            prefixes.append(hash_spans(normalized, prefix_starts, np.full_like(prefix_starts, length)))
    (hashes, first_indices), prefix_hashes = (
        np.unique(np.concatenate(words), return_index=True),
        _merge_unique(prefixes),
    )
    if len(hashes) > _MAX_WORD_COUNT:
        raise MccwsError(f"the corpora hold {len(hashes):,} distinct words; the lexicon's limit is {_MAX_WORD_COUNT:,}")
    keys = _merge_unique([hashes, prefix_hashes])
    entries = keys.copy()
    entries[keys.searchsorted(hashes)] |= np.arange(1, len(hashes) + 1, dtype=np.uint64) << np.uint64(1)
    entries[keys.searchsorted(prefix_hashes)] |= np.uint64(IS_PREFIX)
    return WordIndex(hashes, np.r_[0, np.concatenate(word_lengths)[first_indices]], entries)


def _is_indexable(lengths: np.ndarray, min_length: int) -> np.ndarray:
    return (lengths >= min_length) & (lengths <= MAX_WORD_LENGTH)


def _merge_unique(arrays: list[np.ndarray]) -> np.ndarray:
    return np.unique(np.concatenate(arrays), return_counts=True)[0]  # With counts, numpy sorts, which is faster here.
