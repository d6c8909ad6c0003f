"""Precision, recall and F1 of labeled spans (named entities or part-of-speech tags), by label and micro-averaged."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from mccws.evaluation.matching import (
    GOLD_COUNT,
    Sentences,
    compute_precision_recall_f1,
    compute_word_spans,
    count_matches,
)
from mccws.runtime.tokens import Span


class TypeScores(NamedTuple):
    """Metrics from 0 to 100. `support` is the number of gold spans."""

    precision: float
    recall: float
    f1: float
    support: int


class SpanScores(NamedTuple):
    """The micro average, and the scores of each label."""

    micro: TypeScores
    types: dict[str, TypeScores]


def score_spans(words: Sentences, labels: Sequence[Sequence[str]], predicted: Sequence[Sequence[Span]]) -> SpanScores:
    """Score each sentence's `predicted` spans against its gold `words` and `labels`. An empty label means outside.

    A predicted span is correct if its start, end and label are those of a gold span.
    """
    word_labels = [*chain.from_iterable(labels)]
    names = sorted({*filter(None, word_labels), *(span.label for spans in predicted for span in spans)})
    label_ids = {name: index for index, name in enumerate(names)}
    word_spans = compute_word_spans([*chain.from_iterable(words)])[np.array([*map(bool, word_labels)], bool)]
    gold_spans = np.column_stack([word_spans, np.array([label_ids[label] for label in word_labels if label], int)])
    offsets = accumulate((sum(map(len, sentence)) for sentence in words), initial=0)
    predicted_spans = [
        (offset + span.start, offset + span.end, label_ids[span.label])
        for spans, offset in zip(predicted, offsets, strict=False)
        for span in spans
    ]
    counts = count_matches(gold_spans, np.array(predicted_spans, int).reshape(-1, 3), len(names))
    micro, *types = (
        TypeScores(*compute_precision_recall_f1(row), int(row[GOLD_COUNT])) for row in (counts.sum(axis=0), *counts)
    )
    return SpanScores(micro, dict(zip(names, types, strict=True)))
