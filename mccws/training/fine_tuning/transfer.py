"""Weight transfer for fine-tuning: initializes a model from the base model's starting criteria."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mccws.errors import MccwsError
from mccws.features.lexicon import (
    CATEGORY_COUNT,
)
from mccws.features.vocabulary import (
    LENGTH_CLASS_COUNT,
    LEXICON_FEATURE_COUNT,
    UNKNOWN_ID,
    WORD_POSITION_COUNT,
    get_first_character_id,
)
from mccws.jit.static_hash_table import VALUE_MASK, lookup_values
from mccws.model.model import TEMPLATES, Model, ModelSpec
from mccws.text.tags import TagSet


class FineTuningSource(NamedTuple):
    """The model to fine-tune, and its starting criterion for each corpus."""

    model: Model
    criteria: list[str]

    @property
    def criterion_indices(self) -> list[int]:
        """The index in `model` of each starting criterion."""
        return [*map(self.model.criteria.index, self.criteria)]


def get_inherited_config(base: Model) -> dict[str, Any]:
    """Return the config keys that `base` fixes for any model fine-tuned from it."""
    if base.architecture.encoder == TEMPLATES:
        raise MccwsError("a template model cannot be fine-tuned; train it again with all its corpora")
    architecture = base.architecture._asdict()
    return {key: architecture[key] for key in architecture if key not in ("templates", "transformer")} | base.widths


def transfer_bigrams(source: FineTuningSource, hashes: np.ndarray) -> np.ndarray:
    """Return the base model's bigram entries, plus new rows for those of the distinct `hashes` that it lacks."""
    base_entries = source.model.vocabulary.bigrams
    new_keys = hashes[lookup_values(base_entries, hashes & ~VALUE_MASK) == 0] & ~VALUE_MASK
    new_rows = np.arange(len(new_keys), dtype=np.uint64) + (len(base_entries) + 1)
    return np.sort(np.r_[base_entries, new_keys | new_rows])


def copy_criteria(source: FineTuningSource, spec: ModelSpec) -> Model:
    """Return a model with the criteria of `spec` and exactly the output of the starting criteria."""
    base, names = source.model, spec.criteria
    tag_set = TagSet(
        base.tag_set.task,
        tuple(base.tag_set.criterion_labels[i] for i in source.criterion_indices if base.tag_set.criterion_labels),
    )
    shape = -1, len(base.criteria), base.feature_config.channels
    categories = base.vocabulary.categories.reshape(shape)[:, source.criterion_indices]
    categories[..., 1:3] = map_label_ids(base.tag_set.labels, tag_set.labels)[categories[..., 1:3]]
    vocabulary = base.vocabulary._replace(categories=np.ascontiguousarray(categories.reshape(len(categories), -1)))
    renamed = replace(
        base, criteria=names, default_criterion=spec.default_criterion, vocabulary=vocabulary, tag_set=tag_set
    )
    return replace(transfer_weights(source, renamed), temperature=base.temperature)


def map_label_ids(labels: Sequence[str], target_labels: Sequence[str]) -> np.ndarray:
    """Return uint8 [256], which maps a 1-based id in `labels` to that in `target_labels`, or to 0 if absent."""
    ids = np.zeros(256, np.uint8)
    ids[1 : len(labels) + 1] = [target_labels.index(label) + 1 if label in target_labels else 0 for label in labels]
    return ids


def transfer_weights(source: FineTuningSource, spec: ModelSpec) -> Model:
    """Return `spec` with the base model's weights.

    A new character gets the embedding of the unknown token, and a new bigram or tag gets zeros.
    """
    base, weights = source.model, dict(source.model.weights)
    base_offset, base_characters = get_first_character_id(len(base.criteria)), base.vocabulary.characters
    markers = [
        1 + 2 * index * base.architecture.markers + closing for index in source.criterion_indices for closing in (0, 1)
    ]
    characters = np.full(len(spec.vocabulary.characters), UNKNOWN_ID)
    characters[spec.vocabulary.characters.searchsorted(base_characters)] = base_offset + np.arange(len(base_characters))
    weights["tokens"] = weights["tokens"][[UNKNOWN_ID, *markers, *characters]]
    weights["criteria"] = weights["criteria"][source.criterion_indices]
    added_count = len(spec.vocabulary.bigrams) - len(base.vocabulary.bigrams)
    weights["bigrams"] = np.pad(weights["bigrams"], [(0, added_count), (0, 0)])

    names = base.tag_set.names
    tags = [names.index(name) if name in names else len(names) for name in spec.tag_set.names]
    weights["output.weight"] = np.pad(weights["output.weight"], [(0, 1), (0, 0)])[tags]
    weights["output.bias"] = np.pad(weights["output.bias"], (0, 1))[tags]
    weights["transitions"] = np.pad(weights["transitions"], (0, 1))[np.ix_(tags, tags)]
    if len(weights["marks"]) > LEXICON_FEATURE_COUNT:
        lexicon_features = (
            weights["marks"]
            .reshape(-1, CATEGORY_COUNT, LENGTH_CLASS_COUNT * WORD_POSITION_COUNT, weights["marks"].shape[1])
            .copy()
        )
        lexicon_features[1:3] = lexicon_features[1:3, map_label_ids(spec.tag_set.labels, base.tag_set.labels)]
        weights["marks"] = lexicon_features.reshape(weights["marks"].shape)
    return spec.with_weights(weights)
