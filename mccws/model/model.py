"""A model in memory: its architecture, its specification and its weights."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np

from mccws.features.vocabulary import FeatureConfig, Vocabulary
from mccws.text.chunks import DEFAULT_CHUNK_LENGTH
from mccws.text.tags import WORDS, TagSet

BILSTM, TRANSFORMER, TEMPLATES = ENCODERS = ("bilstm", "transformer", "templates")
NO_WORDHOOD = "none"
WORDHOOD_TYPES = (NO_WORDHOOD, "strings", "places", "two-way", "key-value")
# A tagger's lexicon channels: a word's lexicon category, its two most frequent labels, and its jieba part of speech.
TAGGER_CHANNELS = 4
ANCESTORS_KEY = "derives_from"  # The key of a provenance that lists the packaged models that the weights derive from.
# Config key: the weight tensor whose second dimension is its value.
_DIMENSION_TENSORS = {
    "character_width": "tokens",
    "lexicon_width": "marks",
    "bigram_width": "bigrams",
    "units": "layers.0.weight_hh_l0",
    "wordhood_width": "wordhood.places.weight",
}


class Architecture(NamedTuple):
    """The hyperparameters that the weight shapes do not determine. Format 1 saves only the first four."""

    layers: int
    markers: bool
    bigrams_at_output: bool
    crf: bool
    encoder: str = BILSTM
    chunk_characters: int = DEFAULT_CHUNK_LENGTH
    wordhood: str = NO_WORDHOOD
    templates: tuple[str, ...] = ()
    transformer: dict[str, Any] | None = None  # The config of the `transformers` library, as a dict.

    @property
    def runs_on_torch(self) -> bool:
        """Whether inference needs torch, because no compiled backend implements this architecture."""
        return self.encoder == TRANSFORMER or self.wordhood != NO_WORDHOOD


# (normalized code points, transition indices, criterion index) -> float32 emissions [positions, tags]
EmissionFunction = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """Everything that defines a model except its weights."""

    criteria: tuple[str, ...]
    default_criterion: str
    architecture: Architecture
    character_table: np.ndarray  # As `pack_character_table` returns it.
    vocabulary: Vocabulary
    tag_set: TagSet = field(default_factory=TagSet)

    def with_weights(self, weights: dict[str, np.ndarray]) -> "Model":
        """Return the model that has this specification and `weights`."""
        return Model(**{item.name: getattr(self, item.name) for item in fields(ModelSpec)}, weights=weights)

    @property
    def allowed_transitions(self) -> np.ndarray:
        """bool [previous, next]. A segmenter trained without the CRF allows all: any BMES path decodes to words."""
        return self.tag_set.allowed_transitions | (not self.architecture.crf and self.tag_set.task == WORDS)

    @property
    def feature_config(self) -> FeatureConfig:
        """The settings of feature extraction."""
        return FeatureConfig(
            self.architecture.markers, self.architecture.chunk_characters, count_channels(self.tag_set)
        )


@dataclass(frozen=True, kw_only=True)
class Model(ModelSpec):
    """A trained model.

    A fine-tuned model holds the model that it started from as `base`, which handles the criteria that were not
    fine-tuned. This prevents catastrophic forgetting.
    """

    weights: dict[str, np.ndarray]
    temperature: float = 1.0  # From calibration: emissions and transitions are divided by it.
    provenance: dict[str, Any] = field(default_factory=dict)  # The config, the seed and the corpora's hashes.
    base: "Model | None" = None

    @property
    def all_criteria(self) -> tuple[str, ...]:
        """The criteria of the base models and then of this one, without duplicates."""
        return tuple(dict.fromkeys([*(self.base.all_criteria if self.base else ()), *self.criteria]))

    def get_model_for_criterion(self, criterion: str) -> "Model":
        """Return the model, this one or a base, that handles `criterion`."""
        return self.base.get_model_for_criterion(criterion) if self.base and criterion not in self.criteria else self

    def drop_criteria(self, criteria: Collection[str]) -> "Model | None":
        """Return this chain of models without those that handle only `criteria`, or None if none remains."""
        base = self.base and self.base.drop_criteria({*criteria, *self.criteria})
        if {*self.criteria} <= {*criteria}:
            return base
        return replace(self, base=base, default_criterion=self.criteria[0])

    @property
    def widths(self) -> dict[str, int]:
        """The embedding dimensions and the hidden size, by config key, read from the weight shapes."""
        return {key: self.weights[name].shape[1] for key, name in _DIMENSION_TENSORS.items() if name in self.weights}


def count_channels(tag_set: TagSet) -> int:
    """Return the number of lexicon channels of a model with `tag_set`."""
    return 1 if tag_set.task == WORDS else TAGGER_CHANNELS
