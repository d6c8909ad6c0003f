"""Trains a linear-chain CRF on partial labels by row-wise Adagrad with feature dropout, and prunes it."""

from typing import NamedTuple

import numpy as np

from mccws.crf.forward_backward import compute_negative_log_likelihood
from mccws.crf.transitions import WITHIN_SEQUENCE, make_transition_indices, stack_transitions
from mccws.jit.decorators import jit_entry_point
from mccws.jit.simd import prefetch
from mccws.jit.static_hash_table import VALUE_MASK
from mccws.runtime.word_tagging.model import SparseCrf

_SEQUENCES_PER_BATCH, _PREFETCH_DISTANCE, _FLOATS_PER_CACHE_LINE = 16, 2, 16
_INITIAL_ACCUMULATOR, _TRANSITION_LEARNING_RATE, _MIN_GRADIENT = 1.0, 0.1, 1e-5
_MAX_QUANTIZED_WEIGHT = 127


class CrfConfig(NamedTuple):
    """The hyperparameters of one CRF."""

    templates: tuple[str, ...]
    epochs: int
    max_weights: int  # Pruning keeps this many.
    learning_rate: float = 0.4
    dropout: float = 0.1
    min_feature_count: int = 3


class Examples(NamedTuple):
    """Sequences of words, with their features and labels."""

    keys: np.ndarray  # uint64 [templates, words]
    lengths: np.ndarray  # [sequences]
    label_masks: np.ndarray  # int64 [words]: a bit for each tag that the labels allow
    allowed_masks: np.ndarray  # int64 [words]: a bit for each tag that decoding allows


def train_crf(examples: Examples, allowed_transitions: np.ndarray, config: CrfConfig, seed: int = 0) -> SparseCrf:
    """Maximize the likelihood of the paths that the labels allow. The learning rate decays linearly to 0."""
    rng, tag_count = np.random.default_rng(seed), len(allowed_transitions)
    feature_keys, feature_counts, feature_ids = _index_features(examples.keys, config.min_feature_count)
    weights = np.zeros((len(feature_keys) + 1, tag_count), np.float32)
    accumulators = np.full(len(weights), _INITIAL_ACCUMULATOR, np.float32)
    transitions, transition_accumulators = np.zeros((tag_count, tag_count)), np.ones((tag_count, tag_count))
    starts, tag_bits = examples.lengths.cumsum() - examples.lengths, 1 << np.arange(tag_count)
    label_masks = examples.label_masks & examples.allowed_masks
    label_masks = np.where(label_masks, label_masks, examples.allowed_masks)
    order = np.concatenate([rng.permutation(len(starts)) for _ in range(config.epochs)])
    for offset in range(0, len(order), _SEQUENCES_PER_BATCH):
        batch, decay = order[offset : offset + _SEQUENCES_PER_BATCH], 1 - offset / len(order)
        lengths = examples.lengths[batch]
        words = np.arange(lengths.sum()) + (starts[batch] - lengths.cumsum() + lengths).repeat(lengths)
        ids = feature_ids[words] * (rng.random((len(words), len(config.templates)), np.float32) >= config.dropout)
        emissions = _sum_rows(weights, ids)
        emissions[examples.allowed_masks[words, None] & tag_bits == 0] = -np.inf
        _, emission_gradient, transition_gradients = compute_negative_log_likelihood(
            emissions,
            stack_transitions(transitions, allowed_transitions),
            make_transition_indices(lengths),
            label_masks[words, None] & tag_bits != 0,
        )
        _update_rows(weights, accumulators, ids, emission_gradient.astype(np.float32), config.learning_rate * decay)
        gradient = transition_gradients[WITHIN_SEQUENCE]
        transition_accumulators += gradient**2
        transitions -= _TRANSITION_LEARNING_RATE * decay * gradient / np.sqrt(transition_accumulators)
    weights *= 1 - config.dropout
    return _prune(feature_keys, feature_counts, weights[1:], transitions.astype(np.float32), config)


def _index_features(keys: np.ndarray, min_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the frequent keys, their counts, and int32 [words, templates]: 1 + each key's index in them, or 0."""
    ids, selected_keys, selected_counts = np.empty(keys.shape, np.int32), list[np.ndarray](), list[np.ndarray]()
    for template, template_keys in enumerate(keys):
        distinct_keys, indices, counts = np.unique(template_keys, return_inverse=True, return_counts=True)
        is_frequent = counts >= min_count
        ids[template] = ((sum(map(len, selected_keys)) + is_frequent.cumsum()) * is_frequent)[indices]
        selected_keys.append(distinct_keys[is_frequent])
        selected_counts.append(counts[is_frequent])
    return np.concatenate(selected_keys), np.concatenate(selected_counts), np.ascontiguousarray(ids.T)


@jit_entry_point
def _sum_rows(weights: np.ndarray, ids: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(ids), weights.shape[1]), np.float32)
    for word in range(len(ids)):
        for template in range(ids.shape[1]):
            later_row = ids[min(word + _PREFETCH_DISTANCE, len(ids) - 1), template]
            for offset in range(0, weights.shape[1], _FLOATS_PER_CACHE_LINE):
                prefetch(weights, later_row * weights.shape[1] + offset)
            row = np.uint64(ids[word, template])
            if row:
                for tag in range(weights.shape[1]):
                    sums[word, tag] += weights[row, tag]
    return sums


@jit_entry_point
def _update_rows(
    weights: np.ndarray, accumulators: np.ndarray, ids: np.ndarray, gradient: np.ndarray, learning_rate: float
) -> None:
    for word in range(len(ids)):
        squared_norm = 0.0
        for tag in range(weights.shape[1]):
            squared_norm += gradient[word, tag] ** 2
        for template in range(ids.shape[1] if squared_norm > _MIN_GRADIENT else 0):
            row = np.uint64(ids[word, template])
            if row:
                accumulators[row] += squared_norm
                step = np.float32(learning_rate / np.sqrt(accumulators[row]))
                for tag in range(weights.shape[1]):
                    weights[row, tag] -= step * gradient[word, tag]


def _prune(
    keys: np.ndarray, counts: np.ndarray, weights: np.ndarray, transitions: np.ndarray, config: CrfConfig
) -> SparseCrf:
    """Quantize `weights` [features, tags], and keep the largest, preferring those of frequent features."""
    scale = float(abs(weights).max(initial=1)) / _MAX_QUANTIZED_WEIGHT
    keys, indices = np.unique(keys & ~VALUE_MASK, return_index=True)
    quantized = np.rint(weights / scale).astype(np.int8)[indices]
    rows, tags = quantized.nonzero()
    importances = abs(weights[indices[rows], tags]) * counts[indices[rows]] ** 0.25
    selected = np.sort((-importances).argsort()[: config.max_weights])
    rows, tags = rows[selected], tags[selected]
    selected_rows, weight_counts = np.unique(rows, return_counts=True)
    arrays = keys[selected_rows], weight_counts.astype(np.uint8), tags.astype(np.uint8), quantized[rows, tags]
    return SparseCrf(config.templates, scale, *arrays, transitions)
