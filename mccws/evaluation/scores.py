"""Word-level precision, recall and F1, with out-of-vocabulary (OOV) and in-vocabulary (IV) recall."""

from collections.abc import Container
from itertools import chain
from typing import NamedTuple

import numpy as np

from mccws.evaluation.crossing import compute_crossing_rate
from mccws.evaluation.matching import (
    GOLD_COUNT,
    Sentences,
    compute_precision_recall_f1,
    compute_word_spans,
    count_matches,
)


class Scores(NamedTuple):
    """Metrics from 0 to 100, word counts, and the crossing words per 1,000 gold words.

    `oov_rate`, `oov_recall` and `iv_recall` are None without a vocabulary. A recall over zero gold words is None too.
    """

    precision: float
    recall: float
    f1: float
    oov_rate: float | None
    oov_recall: float | None
    iv_recall: float | None
    gold_words: int
    predicted_words: int
    crossing_rate: float


def score_words(gold: Sentences, predicted: Sentences, vocabulary: Container[str] | None = None) -> Scores:
    """Score `predicted` against `gold`, which must have the same text. A word not in `vocabulary` is OOV.

    A predicted word is correct if its start and end are those of a gold word.
    """
    spans = _make_spans(gold, vocabulary), _make_spans(predicted, vocabulary)
    oov_counts, _ = counts = count_matches(*spans, 2)
    _, gold_words, predicted_words = (total := counts.sum(axis=0)).tolist()
    oov_recall, iv_recall = (
        compute_precision_recall_f1(row)[1] if row[GOLD_COUNT] and vocabulary is not None else None for row in counts
    )
    oov_rate = None if vocabulary is None else 100 * int(oov_counts[GOLD_COUNT]) / gold_words
    metrics = *compute_precision_recall_f1(total), oov_rate, oov_recall, iv_recall
    return Scores(*metrics, gold_words, predicted_words, compute_crossing_rate(*spans))


def _make_spans(sentences: Sentences, vocabulary: Container[str] | None) -> np.ndarray:
    """Return the word spans, with label 0 for OOV and 1 for IV."""
    words = [*chain.from_iterable(sentences)]
    is_in_vocabulary = np.fromiter(map((vocabulary or ()).__contains__, words), np.int64, len(words))
    return np.column_stack([compute_word_spans(words), is_in_vocabulary])
