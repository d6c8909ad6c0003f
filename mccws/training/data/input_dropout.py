"""Input dropout on characters, bigrams and wordhood n-grams, which simulates OOV input."""

import numpy as np

from mccws.features.batches import Features
from mccws.features.vocabulary import UNKNOWN_ID
from mccws.training.config import RegularizationConfig


def apply_input_dropout(features: Features, config: RegularizationConfig, rng: np.random.Generator) -> Features:
    """Drop inputs of `features` at the rates in `config`. Tokens and bigrams are modified in place."""
    characters = features.tokens[:, 1:-1]
    is_character = np.arange(characters.shape[1]) < features.lengths[:, None]
    characters[(rng.random(characters.shape) < config.character_dropout) & is_character] = UNKNOWN_ID
    features.bigrams[rng.random(features.bigrams.shape) < config.bigram_dropout] = UNKNOWN_ID
    if not len(features.ngram_matches):
        return features
    ngram_rows, inverse = np.unique(features.ngram_matches[:, 1], return_inverse=True)
    return features._replace(
        ngram_matches=features.ngram_matches[(rng.random(len(ngram_rows)) >= config.wordhood_dropout)[inverse]]
    )
