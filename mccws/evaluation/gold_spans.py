"""Gold sentences as span arrays, for repeated scoring: dev F1 during training, calibration and the bootstrap."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pyarrow.compute as pc
from datasets import Dataset

from mccws.corpora.schema import is_tagged
from mccws.evaluation.matching import (
    SPAN_END,
    SPAN_LABEL,
    SPAN_START,
    Sentences,
    compute_precision_recall_f1,
    compute_word_spans,
    find_spans_with_inner_boundary,
    match_spans,
)
from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY, UNKNOWN
from mccws.text.tags import TagSet


class GoldSpans:
    """The gold `spans` of `text`, which is `sentences` joined with line feeds.

    Args:
        sentences: The words of each sentence.
        labels: For a tagger, the label of each word. A word with an empty label is outside every span.
        known_labels: The model's labels. SPAN_LABEL is an index into them, or -1 for any other label.
        free: For partial labels, whether the boundary after each word is unlabeled. Only the predicted words that the
            labels prove correct or incorrect are then counted.
    """

    def __init__(
        self,
        sentences: Sentences,
        labels: Sequence[Sequence[str]] | None = None,
        known_labels: Sequence[str] = (),
        free: Sequence[Sequence[bool]] | None = None,
    ) -> None:
        texts = [*map("".join, sentences)]
        self.text = "\n".join(texts)
        self._sentence_starts = np.cumsum([0, *(len(text) + 1 for text in texts[:-1])])
        line_feed_counts = np.repeat(np.arange(len(sentences)), [*map(len, sentences)])
        self.spans = compute_word_spans([*chain.from_iterable(sentences)]) + line_feed_counts[:, None]
        self.is_partial = free is not None
        if free is not None:
            is_unlabeled = np.concatenate(free)
            self._boundaries = np.full(len(self.text) + 1, NO_BOUNDARY)
            self._boundaries[self.spans[:, SPAN_START]] = BOUNDARY
            self._boundaries[self.spans[:, SPAN_END]] = np.where(is_unlabeled, UNKNOWN, BOUNDARY)
            self.spans = self.spans[~(is_unlabeled | np.roll(is_unlabeled, 1))]
        if labels is not None:
            label_ids = {label: index for index, label in enumerate(known_labels)}
            word_labels = [*chain.from_iterable(labels)]
            labeled_spans = np.column_stack([self.spans, [label_ids.get(label, -1) for label in word_labels]])
            self.spans = labeled_spans[[*map(bool, word_labels)]]

    def find_unlabeled_boundaries(self) -> np.ndarray:
        """Return the offsets in `text` of the boundaries that partial labels leave unknown."""
        return np.flatnonzero(self._boundaries == UNKNOWN) if self.is_partial else np.zeros(0, np.int64)

    def match_gold(self, spans: np.ndarray) -> np.ndarray:
        """Return bool [spans]: whether each of the predicted `spans` is a gold span."""
        return match_spans(self.spans, spans)

    def count_words(self, spans: np.ndarray) -> np.ndarray:
        """Return int64 [sentences, 3]: the correct, gold and predicted counts for the predicted `spans`."""
        is_correct = self.match_gold(spans)
        correct_spans = spans[is_correct]
        if self.is_partial:
            splits_word = (self._boundaries[spans[:, :SPAN_LABEL]] == NO_BOUNDARY).any(axis=1)
            joins_words = find_spans_with_inner_boundary(spans, np.flatnonzero(self._boundaries == BOUNDARY))
            spans = spans[is_correct | splits_word | joins_words]
        return np.column_stack([*map(self._count_by_sentence, (correct_spans, self.spans, spans))])

    def _count_by_sentence(self, spans: np.ndarray) -> np.ndarray:
        sentence_indices = self._sentence_starts.searchsorted(spans[:, SPAN_START], "right") - 1
        return np.bincount(sentence_indices, minlength=len(self._sentence_starts))


def compute_f1(counts: np.ndarray) -> float:
    """Return micro-averaged F1, from 0 to 100, for `counts` [sentences, 3]."""
    return compute_precision_recall_f1(counts.sum(axis=0))[-1]


def sample_gold(dataset: Dataset, tag_set: TagSet, max_words: int) -> GoldSpans:
    """Sample evenly spaced sentences with about `max_words` gold spans. Tokens outside entities do not count."""
    words = pc.list_flatten(dataset.data.column("labels" if is_tagged(dataset) else "words"))
    step = -(-pc.sum(pc.not_equal(words, "")).as_py() // max_words) or 1
    columns = dataset.data.table.take(np.arange(0, len(dataset), step)).to_pydict()
    return GoldSpans(columns["words"], columns.get("labels"), tag_set.labels, columns.get("free"))
