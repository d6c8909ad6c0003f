"""Data augmentation: synthetic OOV words and random symbols for pseudo-labeled text, and entity swapping."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mccws.jit.static_hash_table import hash_spans
from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY
from mccws.text.normalization import is_han, to_code_points
from mccws.text.tags import MAX_LABELS, OUTSIDE
from mccws.training.data.batch_sampler import WeightedSource
from mccws.training.data.encoded_corpus import EncodedCorpus

_OOV_WORD_LENGTHS = (2, 3, 4)
_RARE_FREQUENCY, _SWAP_PROBABILITY = 4e-5, 0.4
_SYMBOLS = to_code_points("#$&*+<=>@[\\]^_`{|}~★☆→←※■□▲△●◆◎")
_SYMBOL_PROBABILITY = 0.01
_ENTITY_SWAP_PROBABILITY, _MAX_SWAPPED_COPIES = 0.5, 20


def synthesize_oov_words(text: EncodedCorpus, rng: np.random.Generator, repeats: int = 1) -> EncodedCorpus:
    """Replace some characters of each rare word with those at the same position in other rare words.

    The results are in no lexicon, so the model learns to segment OOV words from context. `text` may hold each sentence
    `repeats` times, so a word with that count is still rare.
    """
    normalized = text.normalized.copy()
    starts, lengths = text.word_spans()
    for length in _OOV_WORD_LENGTHS:
        positions = starts[lengths == length, None] + np.arange(length)  # [words, length]
        positions = positions[is_han(normalized[positions]).all(axis=1)]
        hashes = hash_spans(normalized, positions[:, 0].copy(), np.full(len(positions), length))
        _, word_ids, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        rare_positions = positions[counts[word_ids] <= max(repeats, len(starts) * _RARE_FREQUENCY)]
        is_swapped = rng.random(rare_positions.shape) < _SWAP_PROBABILITY
        normalized[rare_positions] = np.where(
            is_swapped, rng.permuted(normalized[rare_positions], axis=0), normalized[rare_positions]
        )
    return text._replace(normalized=normalized)


def insert_random_symbols(text: EncodedCorpus, rng: np.random.Generator) -> EncodedCorpus:
    """Insert a symbol, as a word, before a random subset of the words that start with a Han character.

    Web text has many symbols and the corpora few, so a model would otherwise merge them into OOV words.
    """
    starts, _ = text.word_spans()
    positions = starts[is_han(text.normalized[starts]) & (rng.random(len(starts)) < _SYMBOL_PROBABILITY)]
    return text._replace(
        normalized=np.insert(text.normalized, positions, rng.choice(_SYMBOLS, len(positions))),
        boundaries=np.insert(text.boundaries, positions, BOUNDARY),
        sentence_offsets=text.sentence_offsets + positions.searchsorted(text.sentence_offsets),
    )


def swap_entities(text: EncodedCorpus, rng: np.random.Generator) -> EncodedCorpus:
    """Permute a random subset of the entities among those with the same label and fold.

    An entity stays in its fold, so it is as often missing from the out-of-fold lexicon as it was.
    """
    token_offsets = np.flatnonzero(text.boundaries != NO_BOUNDARY)
    starts, lengths = token_offsets[:-1], np.diff(token_offsets)
    labels, folds = text.labels[starts], text.fold_indices()[text.sentence_offsets.searchsorted(starts, "right") - 1]
    selected = np.flatnonzero((labels != OUTSIDE) & (rng.random(len(starts)) < _ENTITY_SWAP_PROBABILITY))
    groups, order = folds[selected] * MAX_LABELS + labels[selected], np.arange(len(starts))
    order[selected[groups.argsort(stable=True)]] = selected[np.lexsort([rng.random(len(selected)), groups])]
    new_offsets = np.r_[0, lengths[order].cumsum()]
    positions = np.arange(len(text.normalized)) + (starts[order] - new_offsets[:-1]).repeat(lengths[order])
    return EncodedCorpus(
        text.normalized[positions],
        np.append(text.boundaries[positions], text.boundaries[-1]),
        new_offsets[token_offsets.searchsorted(text.sentence_offsets)],
        text.labels[positions],
    )


def build_swapped_sources(
    gold_sources: Sequence[WeightedSource], swap_ratio: float, epoch_count: float, seed: int
) -> Iterator[WeightedSource]:
    """Yield copies of `gold_sources` with swapped entities, which have `swap_ratio` times their sampling weight."""
    rng = np.random.default_rng(seed)
    for source in gold_sources:
        copy_count = min(math.ceil(epoch_count * swap_ratio / len(gold_sources)), _MAX_SWAPPED_COPIES)
        for _ in range(copy_count):
            weight = source.sampling_weight * swap_ratio / copy_count
            yield source._replace(text=swap_entities(source.text, rng), sampling_weight=weight)
