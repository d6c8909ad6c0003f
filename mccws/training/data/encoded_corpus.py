"""A dataset as flat arrays: normalized characters, boundaries and labels."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from mccws.features.word_index import WordSpans
from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY, UNKNOWN
from mccws.text.normalization import CharacterTable, normalize_text
from mccws.text.tags import OUTSIDE, WORDS, TagSet
from mccws.training.data.spooled_array import SpooledArray

FOLD_COUNT = 10
_SLICE_CHARACTERS = 2_000_000


class EncodedCorpus(NamedTuple):
    """The concatenated sentences of a dataset. Large arrays are memory-mapped."""

    normalized: np.ndarray  # int32 [characters]
    boundaries: np.ndarray  # int8 [characters + 1]
    sentence_offsets: np.ndarray  # int64 [sentences + 1]
    labels: np.ndarray = np.zeros(0, np.int16)  # int16 [characters] for a tagger, and otherwise empty

    def word_spans(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and the length of each word whose boundaries are all labeled."""
        offsets = np.flatnonzero(self.boundaries != NO_BOUNDARY)
        is_boundary = self.boundaries[offsets] == BOUNDARY
        is_labeled = is_boundary[:-1] & is_boundary[1:]
        return offsets[:-1][is_labeled], np.diff(offsets)[is_labeled]

    def words(self) -> WordSpans:
        """Return the characters together with the spans of the labeled words."""
        return self.normalized, *self.word_spans()

    def fold_indices(self) -> np.ndarray:
        """Return the fold of each sentence. The folds are `FOLD_COUNT` contiguous segments of equal length."""
        return self.sentence_offsets[:-1] * FOLD_COUNT // len(self.normalized)

    def slices(self, character_count: int = _SLICE_CHARACTERS) -> Iterator["EncodedCorpus"]:
        """Yield blocks of complete sentences of about `character_count` characters, to bound memory use."""
        offsets = self.sentence_offsets
        sentence_indices = np.unique(offsets.searchsorted(np.r_[0 : offsets[-1] : character_count, offsets[-1]]))
        for start_index, end_index in pairwise(sentence_indices.tolist()):
            start, end = offsets[start_index], offsets[end_index]
            yield EncodedCorpus(
                self.normalized[start:end],
                self.boundaries[start : end + 1],
                offsets[start_index : end_index + 1] - start,
                self.labels[start:end],
            )


def encode_corpus(character_table: CharacterTable, dataset: Dataset, tag_set: TagSet | None = None) -> EncodedCorpus:
    """Encode `dataset`. Its labels are encoded only with a tagger's `tag_set`."""
    normalized, boundaries, labels = (
        SpooledArray(np.int32),
        SpooledArray(np.int8, [np.array([BOUNDARY])]),
        SpooledArray(np.int16),
    )
    sentence_lengths = [np.zeros(1, np.int64)]
    for batch in dataset.data.table.to_batches():
        sentences, lengths = pc.binary_join(batch["words"], ""), pc.utf8_length(batch["words"].flatten()).to_numpy()
        normalized.append(normalize_text(character_table, "".join(sentences.to_pylist())))
        sentence_lengths.append(pc.utf8_length(sentences).to_numpy())
        end_boundaries = np.full(lengths.sum(), NO_BOUNDARY, np.int8)
        is_unlabeled = "free" in batch.column_names and batch["free"].flatten().to_numpy(zero_copy_only=False)
        end_boundaries[lengths.cumsum() - 1] = np.where(is_unlabeled, UNKNOWN, BOUNDARY)
        boundaries.append(end_boundaries)
        if tag_set and tag_set.task != WORDS:
            label_ids = pc.index_in(batch["labels"].flatten(), pa.array(tag_set.labels)).fill_null(OUTSIDE)
            labels.append(label_ids.to_numpy().repeat(lengths))
    return EncodedCorpus(
        normalized.finish(), boundaries.finish(), np.concatenate(sentence_lengths).cumsum(), labels.finish()
    )
