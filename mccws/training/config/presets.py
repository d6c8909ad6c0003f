"""The presets: named sets of hyperparameters that override the defaults of `Config`."""

from typing import Any

# The defaults of release 0.3.0, for runs that it started and for the presets that were tuned with them.
DEFAULTS_BEFORE_MUON: dict[str, Any] = {
    "optimizer": "adamw",
    "backprop_threshold": 0.0,
    "bucket_by_length": True,
    "max_epochs": 30,
    "least_passes": 1.5,
    "least_characters": 4_000_000,
    "batch_characters": 4000,
    "sampling_exponent": 0.7,
    "embedding_rate": 0.1,
    "dropout": 0.05,
    "bigram_dropout": 0.5,
}
# For each preset that has changed since release 0.3.0, the values that it had then, for runs that it started.
PRESETS_BEFORE_MUON: dict[str, dict[str, Any]] = {
    "accurate": {"units": 128, "embedding_rate": 0.04},
    "paper": {
        "optimizer": "adamw",
        "bucket_by_length": True,
        "learning_rate": 0.025,
        "least_characters": 15_000_000,
    },
    "tune": {
        "optimizer": "adamw",
        "bucket_by_length": True,
        "dropout": 0.5,
        "learning_rate": 0.01,
        "lexicon_dropout": 0.0,
    },
    "ner": {
        "units": 128,
        "lexicon_width": 96,
        "batch_characters": 1200,
        "least_batches": 100,
        "least_passes": 4,
        "least_characters": 1_800_000,
        "entity_swap_ratio": 0,
        "learning_rate": 0.008,
    },
}
TRANSFORMER_ON_GPU: dict[str, Any] = {
    "batch_characters": 16_000,
    "least_batches": 100,
    "transformer_rate": 1e-4,
    "most_characters": 56_000_000,
}

PRESETS: dict[str, dict[str, Any]] = {
    "fast": {},
    "accurate": {
        "units": 64,
        "layers": 2,
        "character_width": 128,
        "bigram_width": 16,
        "lexicon_width": 32,
        "dropout": 0.25,
        "character_dropout": 0.03,
        "bigram_dropout": 0.5,
        "embedding_rate": 0.05,
        "learning_rate": 0.008,
        "weight_decay": 0.03,
        "least_passes": 2,
    },
    "paper": DEFAULTS_BEFORE_MUON
    | {
        "units": 50,
        "character_width": 100,
        "bigram_width": 8,
        "bigrams_at_output": True,
        "lexicon_width": 0,
        "criterion_vector": False,
        "dropout": 0.3,
        "character_dropout": 0.07,
        "embedding_rate": 0.02,
        "learning_rate": 0.012,
        "weight_decay": 0.1,
        "least_passes": 10,
        "least_characters": 6_000_000,
        "optimizer": "muon",
        "bucket_by_length": False,
    },
    "ner": {
        "units": 64,
        "character_width": 128,
        "bigram_width": 0,
        "lexicon_width": 48,
        "batch_characters": 2400,
        "least_batches": 50,
        "least_passes": 3,
        "least_characters": 700_000,
        "max_epochs": 30,
        "sampling_exponent": 0.7,
        "entity_swap_ratio": 2,
        "dropout": 0.3,
        "character_dropout": 0.07,
        "bigram_dropout": 0.5,
        "lexicon_dropout": 0.5,
        "embedding_rate": 0.02,
        "evaluations": 5,
    },
    "pos": DEFAULTS_BEFORE_MUON
    | {
        "units": 128,
        "character_width": 128,
        "bigram_width": 16,
        "lexicon_width": 64,
        "batch_characters": 2000,
        "least_passes": 7,
        "dropout": 0.2,
        "character_dropout": 0.03,
        "embedding_rate": 0.04,
        "learning_rate": 0.008,
    },
    "tune": DEFAULTS_BEFORE_MUON
    | {
        "least_passes": 5,
        "least_characters": 120_000,
        "character_dropout": 0.03,
        "embedding_rate": 0.03,
        "least_bigram_count": 2,
        "evaluations": 5,
        "optimizer": "muon",
        "bucket_by_length": False,
        "dropout": 0.4,
        "learning_rate": 0.015,
        "lexicon_dropout": 0.3,
    },
    "template": {"encoder": "templates", "evaluations": 3},
    "bert": DEFAULTS_BEFORE_MUON
    | {
        "encoder": "transformer",
        "bigram_width": 0,
        "lexicon_width": 64,
        "chunk_characters": 40,
        "batch_characters": 800,
        "least_batches": 1,
        "least_passes": 3,
        "least_characters": 0,
        "most_characters": 4_500_000,
        "sampling_exponent": 0.4,
        "dropout": 0.1,
        "character_dropout": 0.01,
        "embedding_rate": 0.002,
        "learning_rate": 0.004,
        "most_dev_words": 2000,
        "evaluations": 4,
    },
}
PRESET_FOR_TASK = {"words": "fast", "entities": "ner", "parts of speech": "pos"}


def get_tuning_preset(encoder: str) -> str:
    """Return the default fine-tuning preset for a base model with `encoder`."""
    return "bert" if encoder == "transformer" else "tune"
