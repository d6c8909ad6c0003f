"""Finds the text that corpora have in common, such as the same sentences under two standards.

A corpus that shares a sentence knows all of its words, so it would defeat the out-of-fold variants of the other. Text
is compared by character n-grams that span line breaks, since those differ between copies.
"""

from collections.abc import Sequence

import numpy as np

from mccws.features.lexicon import IN_WORD_LIST, UNSEEN
from mccws.features.word_index import WordIndex
from mccws.jit.decorators import jit_entry_point
from mccws.jit.static_hash_table import EMPTY_STRING_HASH, build_static_table, extend_hash, hash_spans, lookup_value
from mccws.text.boundaries import UNKNOWN
from mccws.training.data.encoded_corpus import EncodedCorpus
from mccws.training.lexicon.word_counts import FINAL_VARIANT, WORD_LIST_STATUSES, LexiconSource, count_word_occurrences

_NGRAM_LENGTH = 8  # Shorter n-grams recur in unrelated corpora.
_NGRAM_STRIDE = 3  # Indexing every third n-gram takes a third of the memory.
_MIN_SHARED_FRACTION = 0.1
_SAMPLE_SIZE = 1000


def find_overlapping_corpora(texts: Sequence[EncodedCorpus]) -> list[list[int]]:
    """Return, for each of `texts`, the indices of the others that have over `_MIN_SHARED_FRACTION` of its n-grams."""
    if len(texts) == 1:
        return [[]]
    samples = [_hash_ngrams(text, len(text.normalized) // _SAMPLE_SIZE + 1) for text in texts]
    hashes = np.unique(np.concatenate(samples))
    table = build_static_table(hashes | np.arange(1, len(hashes) + 1, dtype=np.uint64))
    has_ngram = np.zeros((len(texts), len(hashes) + 1), bool)
    for row, text in zip(has_ngram, texts, strict=True):
        for block in text.slices():
            row[_lookup_ngrams(table, block.normalized)] = True
    shared_counts = (has_ngram[:, hashes.searchsorted(sample) + 1].sum(axis=1) for sample in samples)
    return [
        [other for other, count in enumerate(counts) if other != index and count > _MIN_SHARED_FRACTION * len(sample)]
        for index, (sample, counts) in enumerate(zip(samples, shared_counts, strict=True))
    ]


def recount_without_shared_text(
    words: WordIndex, table: np.ndarray, source: LexiconSource, other: EncodedCorpus, statuses: np.ndarray
) -> np.ndarray:
    """Return the final `statuses` of `source` as they would be without the text that `other` has too.

    A word that occurs only in that text is also removed from the word list, which may have been made from it.
    """
    unshared = source._replace(train=_unlabel_shared_text(source.train, other))
    new_statuses = count_word_occurrences(words, table, unshared).statuses[FINAL_VARIANT]
    is_removed = np.isin(new_statuses, WORD_LIST_STATUSES) & ~np.isin(statuses, WORD_LIST_STATUSES)
    new_statuses[is_removed] -= IN_WORD_LIST - UNSEEN
    return new_statuses


def _unlabel_shared_text(text: EncodedCorpus, other: EncodedCorpus) -> EncodedCorpus:
    """Return `text` with UNKNOWN boundaries in and around the n-grams of `other`, so that they add to no count."""
    table = build_static_table(np.unique(_hash_ngrams(other, _NGRAM_STRIDE)) | np.uint64(1))
    is_shared, boundaries = _lookup_ngrams(table, text.normalized) > 0, np.array(text.boundaries)
    # A shared passage may extend up to `_NGRAM_STRIDE - 1` characters beyond its indexed n-grams.
    for offset in range(2 - _NGRAM_STRIDE, _NGRAM_LENGTH + _NGRAM_STRIDE - 1):
        mask = is_shared[max(-offset, 0) : len(boundaries) - offset]
        boundaries[max(offset, 0) :][: len(mask)][mask] = UNKNOWN
    return text._replace(boundaries=boundaries)


def _hash_ngrams(text: EncodedCorpus, stride: int) -> np.ndarray:
    starts = np.arange(0, len(text.normalized) - _NGRAM_LENGTH + 1, stride)
    return hash_spans(text.normalized, starts, np.full_like(starts, _NGRAM_LENGTH))


@jit_entry_point
def _lookup_ngrams(table: np.ndarray, normalized: np.ndarray) -> np.ndarray:
    """int32 [n-grams]: the value in `table` of the n-gram at each start, or 0."""
    values = np.empty(max(len(normalized) - _NGRAM_LENGTH + 1, 0), np.int32)
    for start in range(len(values)):
        state = EMPTY_STRING_HASH
        for offset in range(_NGRAM_LENGTH):
            state = extend_hash(state, normalized[start + offset])
        values[start] = lookup_value(table, state)
    return values
