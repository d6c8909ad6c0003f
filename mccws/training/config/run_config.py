"""Resolves a config for one run: for the size of its corpora, for its device, and as a resumed run had it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from mccws.corpora.registry import Corpus
from mccws.corpora.schema import count_characters
from mccws.model.model import BILSTM, TRANSFORMER
from mccws.training.config import Config
from mccws.training.config.presets import DEFAULTS_BEFORE_MUON, PRESETS, PRESETS_BEFORE_MUON, TRANSFORMER_ON_GPU

MIN_BATCH_CHARACTERS = 300
_GPU_BATCH_RATIO, _MAX_CPU_BATCH_RATIO = 8, 4  # To the preset's batch size.
_CORES_PER_PRESET_BATCH = 4
# A batch that is r times the preset's multiplies each of these settings by r to its exponent.
_BATCH_EXPONENTS = {"learning_rate": 0.4, "embedding_rate": 0.35, "passes": 0.25}
_UNREGULARIZED_EPOCHS = 3
# A tiny corpus exceeds the default `max_epochs`, which would give it too few steps to converge.
_TINY_CORPUS_CHARACTERS, _TINY_CORPUS_MAX_EPOCHS = 150_000, 30
_VALUES_AT_MAX_EPOCHS = {"dropout": 0.3, "character_dropout": 0.05, "embedding_rate": 0.03}


class Hardware(NamedTuple):
    """What the default batch size depends on."""

    is_gpu: bool = False
    core_count: int = 1


def resolve_run_config(
    config: Config, corpora: Sequence[Corpus], hardware: Hardware, saved_fingerprint: dict[str, Any] | None = None
) -> tuple[Config, Hardware]:
    """Return `config` with the epochs, batch size and regularization set, and the hardware that they are set for.

    `saved_fingerprint` is that of the run in the output directory. Its hardware replaces `hardware`, so that a run
    resumes unchanged on another machine. A run from before the `optimizer` setting keeps the defaults that it had.
    """
    character_count = sum(count_characters(corpus.train) for corpus in corpora)
    if saved_fingerprint and "optimizer" not in saved_fingerprint.get("config", {}):
        values = {name: value for name, value in DEFAULTS_BEFORE_MUON.items() if name not in config.model_fields_set}
        for preset, old_values in PRESETS_BEFORE_MUON.items():
            if all(config.get_preset_value(name) == value for name, value in PRESETS[preset].items()):
                values |= old_values
        return _resolve_epochs(config.with_defaults(values), character_count), Hardware()
    if saved_fingerprint:
        hardware = Hardware(*saved_fingerprint.get("hardware", ()))
    if config.encoder == TRANSFORMER and hardware.is_gpu:
        config = config.with_defaults(TRANSFORMER_ON_GPU)
    config = _resolve_epochs(config, character_count)
    return _resolve_batch_size(config, character_count, hardware) if config.encoder == BILSTM else config, hardware


def limit_batch_size(config: Config, character_count: int) -> int:
    """Return the batch size for corpora of `character_count` characters, which is smaller for small ones."""
    return min(config.batch_characters, max(MIN_BATCH_CHARACTERS, character_count // config.least_batches))


def _resolve_epochs(config: Config, character_count: int) -> Config:
    """Regularization that neither the user nor the preset sets grows log-linearly from 3 epochs to `max_epochs`."""
    max_epochs = config.max_epochs
    if "max_epochs" not in config.model_fields_set:
        max_epochs = max(max_epochs, min(_TINY_CORPUS_MAX_EPOCHS, _TINY_CORPUS_CHARACTERS / character_count))
    epochs = config.passes or max(config.least_passes, min(max_epochs, config.least_characters / character_count))
    if config.most_characters and not config.passes:
        epochs = min(epochs, config.most_characters / character_count)
    repetition = math.log(epochs / _UNREGULARIZED_EPOCHS) / math.log(max(config.max_epochs / _UNREGULARIZED_EPOCHS, 2))
    values = {
        name: round(getattr(config, name) + min(1, max(0, repetition)) * (limit - getattr(config, name)), 4)
        for name, limit in _VALUES_AT_MAX_EPOCHS.items()
        if name not in config.model_fields_set
    }
    return config.with_defaults(values | {"passes": epochs})


def _resolve_batch_size(config: Config, character_count: int, hardware: Hardware) -> Config:
    """Enlarge the batch to keep `hardware` busy, and compensate for any batch that is larger than the preset's."""
    preset_size = config.get_preset_value("batch_characters")
    cpu_ratio = min(max(1, hardware.core_count / _CORES_PER_PRESET_BATCH), _MAX_CPU_BATCH_RATIO)
    config = config.with_defaults(
        {"batch_characters": round(preset_size * (_GPU_BATCH_RATIO if hardware.is_gpu else cpu_ratio))}
    )
    if (ratio := limit_batch_size(config, character_count) / preset_size) <= 1:
        return config
    values = {name: getattr(config, name) * ratio**exponent for name, exponent in _BATCH_EXPONENTS.items()}
    if config.most_characters:
        values["passes"] = min(values["passes"], config.most_characters / character_count)
    # A large batch of equally long sequences would come mostly from one corpus.
    return config.with_defaults(values | {"bucket_by_length": False})
