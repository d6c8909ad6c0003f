"""Scores on a sample of a corpus, for comparing a fine-tuned model with its base model."""

import numpy as np
from datasets import Dataset

from mccws.evaluation.gold_spans import compute_f1, sample_gold
from mccws.evaluation.matching import SPAN_LABEL
from mccws.runtime.decoder import Decoder
from mccws.runtime.tagger import select_default_spans


def count_sample_matches(decoder: Decoder, criterion: str, dataset: Dataset, max_words: int) -> np.ndarray:
    """Return the count array int64 [sentences, 3] for a sample of about `max_words` words of `dataset`."""
    tag_set = decoder.resolve_criterion(criterion)[0].tag_set
    gold = sample_gold(dataset, tag_set, max_words)
    return gold.count_words(select_default_spans(decoder.decode(gold.text, criterion), tag_set.task))


def score_sample(decoder: Decoder, criterion: str, dataset: Dataset, max_words: int) -> float:
    """Return F1 under `criterion` on a sample of about `max_words` words of `dataset`."""
    return compute_f1(count_sample_matches(decoder, criterion, dataset, max_words))


def count_changed_boundaries(before: np.ndarray, after: np.ndarray, boundaries: np.ndarray) -> int:
    """Count the offsets in `boundaries` at which a span starts or ends in only one of `before` and `after`."""
    return int((np.isin(boundaries, before[:, :SPAN_LABEL]) != np.isin(boundaries, after[:, :SPAN_LABEL])).sum())
