"""Provenance: the fingerprint of all inputs that determine a run. It is saved in the model, and holds no local path."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from mccws.corpora.registry import Corpus
from mccws.errors import MccwsError
from mccws.model.ancestry import collect_ancestors, read_ancestors
from mccws.model.model import ANCESTORS_KEY, Model
from mccws.model.serialization import METADATA_FILENAME, find_model_directory
from mccws.system.text_files import get_display_name, hash_file
from mccws.training.config import BUILT_IN_EMBEDDINGS, NO_EMBEDDINGS, Config
from mccws.training.config.presets import DEFAULTS_BEFORE_MUON
from mccws.training.config.run_config import Hardware
from mccws.training.data.raw_text import list_text_files


def describe_config(config: Config) -> dict[str, Any]:
    """Return `config` as JSON values, with the hash of each file instead of its path."""
    settings = config.model_dump(mode="json", exclude={"threads"})
    if config.vectors not in (BUILT_IN_EMBEDDINGS, NO_EMBEDDINGS):
        settings["vectors"] = _format_file_hash(Path(config.vectors))
    teachers = [_format_file_hash(find_model_directory(path) / METADATA_FILENAME) for path in config.teacher]
    settings["teacher"] = " ".join(teachers) or None
    if config.templates:
        settings["templates"] = _format_file_hash(config.templates)
    if Path(config.transformer).is_absolute():
        settings["transformer"] = [
            *map(_format_file_hash, sorted(filter(Path.is_file, Path(config.transformer).iterdir())))
        ]
    for name in ("wordhood_text", "wordhood_terms", "raw_text", "word_lists"):
        settings[name] = [*map(_format_file_hash, list_text_files(getattr(config, name)))]
    return settings


def _format_file_hash(path: Path) -> str:
    try:
        return f"sha256:{hash_file(path)}"
    except OSError as error:
        raise MccwsError(f"{get_display_name(path)}: {error.strerror}") from None


def find_difference(saved: dict[str, Any], current: dict[str, Any]) -> str | None:
    """Name the first difference between two fingerprints, if any. A key that `saved` lacks has its old default."""
    defaults = describe_config(Config.model_validate({})) | DEFAULTS_BEFORE_MUON
    saved = saved | {"config": defaults | saved.get("config", {}), "hardware": current.get("hardware")}
    # Without a saved protocol, the corpus hashes still show a change of protocol.
    if saved.pop("protocol", current.get("protocol")) != current.get("protocol"):
        return "protocol"
    key = _find_first_differing_key(saved | {"protocol": current.get("protocol")}, current)
    return f"setting `{_find_first_differing_key(saved[key], current[key])}`" if key == "config" else key


def _find_first_differing_key(left: dict[str, Any], right: dict[str, Any]) -> str | None:
    return next((name for name in right | left if left.get(name) != right.get(name)), None)


def compute_run_fingerprint(
    corpora: Sequence[Corpus],
    config: Config,
    hardware: Hardware,
    seed: int,
    base: Model | None = None,
    world_size: int = 1,
) -> dict[str, Any]:
    """Return the fingerprint of a run: its config, seed and protocol, and hashes of its corpora and base model.

    It also names the packaged models that the base model and the teachers are or derive from.
    """
    run = {
        "config": describe_config(config),
        "hardware": hardware,
        "seed": seed,
        "protocol": corpora[0].protocol,
        "corpora": hash_corpora(corpora),
    }
    if ancestors := (collect_ancestors(base) if base else set()).union(*map(read_ancestors, config.teacher)):
        run[ANCESTORS_KEY] = sorted(ancestors)
    return run | ({"base": _hash_weights(base)} if base else {}) | ({"ranks": world_size} if world_size > 1 else {})


def hash_corpora(corpora: Sequence[Corpus]) -> list[dict[str, Any]]:
    """Return the name and weight of each corpus, with a hash of each split that training reads."""
    return [
        {"name": corpus.name, "weight": corpus.weight}
        | {
            split: _hash_dataset(dataset)
            for split in ("train", "dev", "lexicon")
            if (dataset := getattr(corpus, split))
        }
        for corpus in corpora
    ]


def _hash_weights(model: Model) -> str:
    digest = hashlib.sha256(_hash_weights(model.base).encode() if model.base else b"")
    for _, array in sorted(model.weights.items()):
        digest.update(array.tobytes())
    return digest.hexdigest()


def _hash_dataset(dataset: Dataset) -> str:
    """Return the SHA-256 of the words and labels, which is independent of the format of the source file."""
    digest = hashlib.sha256()
    for column in (name for name in ("words", "labels", "free") if name in dataset.column_names):
        for chunk in dataset.data.column(column).chunks:
            lines = pc.binary_join(chunk.cast(pa.list_(pa.string())), " ").to_pylist()
            digest.update("".join(line + "\n" for line in lines).encode())
    return digest.hexdigest()
