"""Corpus sampling and batching: the sampling weight of each corpus, and the seeded sampler that mixes them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mccws.features.batches import (
    CRITERION,
    LENGTH,
    Features,
    group_by_length,
    list_chunks,
    list_window_positions,
    make_features,
)
from mccws.features.vocabulary import FeatureTables
from mccws.jit.decorators import jit_entry_point
from mccws.text.boundaries import BOUNDARY
from mccws.text.tags import POSITION_TAGS, WORDS, TagSet, mask_tags
from mccws.training.data.encoded_corpus import EncodedCorpus
from mccws.training.data.spooled_array import SpooledArray
from mccws.training.lexicon.build import get_no_own_corpus_variant, get_out_of_fold_variant


class Batch(NamedTuple):
    """The inputs and the labels of one optimizer step."""

    features: Features
    allowed: np.ndarray  # bool [characters, tags]: what the labels allow
    penalties: np.ndarray | None  # float32 [characters, tags]: -inf for the labels that a tagger's criterion lacks


class WeightedSource(NamedTuple):
    """Text labeled under one criterion, with its sampling weight."""

    text: EncodedCorpus
    criterion: int
    variants: np.ndarray  # [sentences]: the lexicon variant of each sentence
    sampling_weight: float


def build_gold_sources(
    texts: Sequence[EncodedCorpus], corpus_weights: Sequence[float], sampling_exponent: float, lexicon_dropout: float
) -> list[WeightedSource]:
    """Return the corpora as sources whose sampling probability is proportional to `weight * size ** sampling_exponent`.

    A fraction `lexicon_dropout` of each corpus is sampled with the lexicon variant that excludes that corpus.
    """
    weights = np.array([len(text.normalized) for text in texts]) ** float(sampling_exponent) * corpus_weights
    sources = []
    for criterion, (text, probability) in enumerate(zip(texts, weights / weights.sum(), strict=True)):
        variants = get_out_of_fold_variant(criterion, text.fold_indices())
        sources.append(WeightedSource(text, criterion, variants, probability * (1 - lexicon_dropout)))
        if lexicon_dropout:
            variants = np.full_like(variants, get_no_own_corpus_variant(criterion, len(texts)))
            sources.append(WeightedSource(text, criterion, variants, probability * lexicon_dropout))
    return sources


class BatchSampler:
    """Samples chunks from each source in proportion to its weight, without replacement within an epoch.

    `characters` is the total to sample. Batches are deterministic given `seed`, and can be built in any order. With
    `bucket_by_length`, the sequences of a batch have equal lengths or, if `padded`, similar lengths.
    """

    def __init__(
        self,
        sources: Sequence[WeightedSource],
        tables: FeatureTables,
        tag_set: TagSet,
        *,
        characters: float,
        batch_characters: int,
        seed: int,
        bucket_by_length: bool = False,
        padded: bool = False,
    ) -> None:
        self._tables, self._tag_set, self._bucket_by_length, self._padded = tables, tag_set, bucket_by_length, padded
        self._labels = SpooledArray(np.int16, (source.text.labels for source in sources)).finish()
        self._normalized = SpooledArray(np.int32, (source.text.normalized for source in sources)).finish()
        self._boundaries = SpooledArray(
            np.int8, [*(source.text.boundaries[:-1] for source in sources), np.array([BOUNDARY])]
        ).finish()
        rng, round_count = np.random.default_rng(seed), max(1, round(characters / len(self._normalized)))
        windows, samples = SpooledArray(np.int64), []
        offset = first_window = 0
        total_weight = sum(source.sampling_weight for source in sources)
        for text, criterion, variants, sampling_weight in sources:
            starts, lengths, _ = list_chunks(
                text.normalized, text.sentence_offsets, tables.feature_config.chunk_characters
            ).T
            window_variants = variants[text.sentence_offsets.searchsorted(starts, "right") - 1]
            windows.append(
                np.column_stack([offset + starts, lengths, np.full_like(starts, criterion), window_variants])
            )
            count = max(1, round(characters * sampling_weight / total_weight / lengths.mean()))
            epochs = [rng.permutation(len(starts)) for _ in range(-(-count // len(starts)))]
            samples.append(np.array_split(first_window + np.concatenate(epochs)[:count], round_count))
            offset, first_window = offset + len(text.normalized), first_window + len(starts)
        self._windows = windows.finish().reshape(-1, 4)
        self._batches = []
        for sampled in zip(*samples, strict=True):
            self._batches += self._make_shuffled_batches(np.concatenate(sampled), batch_characters, rng)
        self.batch_sizes = np.array([self._windows[batch, LENGTH].sum() for batch in self._batches])

    def _make_shuffled_batches(
        self, sampled: np.ndarray, batch_characters: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        sampled = rng.permutation(sampled)
        lengths = self._windows[sampled, LENGTH].astype(np.int16)
        if not self._bucket_by_length:
            return np.array_split(sampled, min(len(sampled), max(1, round((lengths + 2).sum() / batch_characters))))
        batches = group_by_length(lengths, batch_characters, self._padded)
        return [sampled[batches[index]] for index in rng.permutation(len(batches))]

    def __len__(self) -> int:
        return len(self._batches)

    def make_batch(self, index: int, shard: int = 0, shard_count: int = 1) -> Batch | None:
        """Return one of `shard_count` shards of batch `index`, or None if that shard has no sequences."""
        windows = self._windows[self._batches[index][shard::shard_count]]
        if not len(windows):
            return None
        features, positions = make_features(self._tables, self._normalized, windows), list_window_positions(windows)
        allowed_positions = mask_position_tags(self._boundaries, positions)
        if self._tag_set.task == WORDS:
            return Batch(features, allowed_positions, None)
        penalties = self._tag_set.penalties[windows[:, CRITERION].repeat(windows[:, LENGTH])]
        return Batch(features, self._tag_set.allow(allowed_positions, self._labels[positions]), penalties)


@jit_entry_point
def mask_position_tags(boundaries: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return bool [positions, 4]: which of B, M, E and S `boundaries` allows at each position."""
    penalties = np.zeros((len(positions), len(POSITION_TAGS)), np.float32)
    for index in range(len(positions)):
        mask_tags(penalties, index, boundaries[positions[index]], boundaries[positions[index] + 1])
    return penalties == 0
