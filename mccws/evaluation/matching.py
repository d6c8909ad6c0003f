"""Matches predicted spans against gold spans.

`match_spans` serves dev F1, calibration and error analysis. `count_matches` gives the same counts through seqeval, for
reported scores.

A span array has one row per span, with the columns SPAN_START, SPAN_END and, for labeled spans, SPAN_LABEL.
The last axis of a count array has the columns CORRECT_COUNT, GOLD_COUNT and PREDICTED_COUNT.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from seqeval.scheme import IOBES, Entities

from mccws.text.tags import word_to_tags

SPAN_START, SPAN_END, SPAN_LABEL = range(3)
CORRECT_COUNT, GOLD_COUNT, PREDICTED_COUNT = range(3)

Sentences = Sequence[Sequence[str]]


def compute_word_spans(words: Sequence[str]) -> np.ndarray:
    """Return int64 [words, 2]: the start and end offset of each word in the concatenation of `words`."""
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    ends = lengths.cumsum()
    return np.column_stack([ends - lengths, ends])


def match_spans(gold: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return bool [predicted spans]: whether each row of `predicted` equals a row of `gold`.

    The spans of `gold` must have distinct starts. Labels are compared only if `predicted` has a SPAN_LABEL column.
    """
    text_length = max(gold[:, SPAN_END].max(initial=0), predicted[:, SPAN_END].max(initial=0))
    gold_by_start = np.zeros((text_length, SPAN_LABEL + 1), np.int32)
    gold_by_start[gold[:, SPAN_START], : gold.shape[1]] = gold
    return (gold_by_start[predicted[:, SPAN_START], : predicted.shape[1]] == predicted).all(axis=1)


def find_spans_with_inner_boundary(spans: np.ndarray, boundaries: np.ndarray) -> np.ndarray:
    """Return bool [spans]: whether one of the sorted offsets in `boundaries` lies strictly inside each span."""
    return boundaries.searchsorted(spans[:, SPAN_END]) > boundaries.searchsorted(spans[:, SPAN_START], "right")


def find_error_spans(gold: Sentences, predicted: Sentences) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    """Yield the gold and the predicted words of each maximal run of incorrect words within a sentence."""
    # The line feed after each sentence always matches, and so ends a run.
    gold_words, predicted_words = (
        tuple(word for words in sentences for word in (*words, "\n")) for sentences in (gold, predicted)
    )
    gold_spans, predicted_spans = compute_word_spans(gold_words), compute_word_spans(predicted_words)
    gold_matches = np.flatnonzero(match_spans(predicted_spans, gold_spans)).tolist()
    predicted_matches = np.flatnonzero(match_spans(gold_spans, predicted_spans)).tolist()
    matches = [(-1, -1), *zip(gold_matches, predicted_matches, strict=True)]
    for (gold_previous, predicted_previous), (gold_next, predicted_next) in pairwise(matches):
        if gold_next > gold_previous + 1:
            yield gold_words[gold_previous + 1 : gold_next], predicted_words[predicted_previous + 1 : predicted_next]


def count_matches(gold: np.ndarray, predicted: np.ndarray, label_count: int) -> np.ndarray:
    """Return the count array int64 [label_count, 3] for two arrays of labeled, non-overlapping spans.

    seqeval's strict IOBES matching decides the counts. It takes microseconds per tag, so the text is split at every
    offset that is inside neither a gold nor a predicted span, and each distinct segment is passed to seqeval once.
    """
    text_length = max(gold[:, SPAN_END].max(initial=0), predicted[:, SPAN_END].max(initial=0))
    spans_by_start = np.zeros((text_length, 2, 2), np.int32)  # [offset, (gold, predicted), (length, label)]
    depth_changes = np.zeros(text_length + 1, np.int32)
    for side, (starts, ends, labels) in enumerate((gold.T, predicted.T)):
        spans_by_start[starts, side] = np.column_stack([ends - starts, labels])
        depth_changes[starts + 1] += 1
        depth_changes[ends] -= 1
    byte_offsets = (np.flatnonzero(depth_changes.cumsum() == 0) * spans_by_start.strides[0]).tolist()
    segments = map(spans_by_start.tobytes().__getitem__, map(slice, byte_offsets, byte_offsets[1:]))
    counts = np.zeros((label_count, 3), np.int64)
    for segment, frequency in Counter(segments).items():
        sides = np.frombuffer(segment, np.int32).reshape(-1, 2, 2).transpose(1, 0, 2).tolist()
        gold_entities, predicted_entities = ({*Entities([_to_iobes(side)], IOBES).entities[0]} for side in sides)
        for column, entities in enumerate((gold_entities & predicted_entities, gold_entities, predicted_entities)):
            for entity in entities:
                counts[int(entity.tag), column] += frequency
    return counts


def _to_iobes(spans_by_start: Sequence[Sequence[int]]) -> list[str]:
    """Convert (length, label id) pairs to tags. Ids replace label names, since seqeval strips the hyphens of -LRB-."""
    tags = ["O"] * len(spans_by_start)
    for start, (length, label_id) in enumerate(spans_by_start):
        if length:
            tags[start : start + length] = (f"{tag}-{label_id}" for tag in word_to_tags(length).replace("M", "I"))
    return tags


def compute_precision_recall_f1(counts: np.ndarray) -> tuple[float, float, float]:
    """Return precision, recall and F1, from 0 to 100, for one row of `counts`."""
    correct, gold, predicted = counts.tolist()
    return 100 * correct / max(predicted, 1), 100 * correct / max(gold, 1), 200 * correct / max(gold + predicted, 1)
