"""The label channels of a tagger's lexicon: the most frequent labels of each word."""

import numpy as np

from mccws.features.word_index import WordIndex
from mccws.text.tags import MAX_LABELS
from mccws.training.data.encoded_corpus import FOLD_COUNT, EncodedCorpus

_MIN_COUNT_RATIO = 0.04  # Of the second label's count to the first's.


def find_most_frequent_labels(words: WordIndex, text: EncodedCorpus) -> np.ndarray:
    """Return uint8 [FOLD_COUNT + 3, 2, rows]: the 1-based ids of each word's two most frequent labels, or 0.

    Each fold's variant excludes that fold, dev and final exclude nothing, and the no-own-corpus variant is all zeros.
    """
    starts, _ = text.word_spans()
    rows, labels = words.lookup_rows(text.words()), text.labels[starts]
    folds = text.fold_indices()[text.sentence_offsets.searchsorted(starts, "right") - 1]
    is_counted = (rows > 0) & (labels >= 0)
    pairs, pair_indices = np.unique(rows[is_counted] * MAX_LABELS + labels[is_counted], return_inverse=True)
    counts = np.zeros((FOLD_COUNT + 2, len(pairs)), np.int64)
    np.add.at(counts, (folds[is_counted], pair_indices), 1)
    rows, labels = np.divmod(pairs, MAX_LABELS)
    ranks = np.arange(len(pairs)) - rows.searchsorted(rows)  # The rank of each sorted pair within its word.
    result = np.zeros((FOLD_COUNT + 3, 2, len(words.lengths)), np.uint8)
    for variant, variant_counts in enumerate(counts.sum(axis=0) - counts):
        order = np.lexsort([-variant_counts, rows])
        sorted_counts = variant_counts[order]
        selected = (ranks < 2) & (sorted_counts > _MIN_COUNT_RATIO * sorted_counts[np.arange(len(pairs)) - ranks])
        result[variant, ranks[selected], rows[selected]] = labels[order][selected] + 1
    return result
