"""Records the manifest of each run in the user's cache, so that a model directory holds no local path.

A record is at `manifests/<hash of the model's provenance>/<hash of its directory's path>.json`, so the record of a
moved or copied model can still be found.
"""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from mccws.corpora.formats.datasets.loading import hash_dataset
from mccws.corpora.manifest import Manifest, MemorySource, Source, read_manifest
from mccws.errors import MccwsError
from mccws.system.atomic_write import open_atomic_path, write_atomically
from mccws.system.cache_directory import get_cache_directory, list_cached_files
from mccws.training.callbacks import TrainingCallback
from mccws.training.checkpoint import Evaluation, read_saved_fingerprint
from mccws.training.result import TrainingResult


class ManifestRecorder(TrainingCallback):
    """Records `manifest_path`, or if that is None the corpora `names` of `manifest`, once a run has saved a file."""

    def __init__(
        self, output_directory: Path, manifest: Manifest, names: Sequence[str], manifest_path: Path | None
    ) -> None:
        self._output_directory, self._manifest, self._names = output_directory, manifest, names
        self._manifest_path, self._is_recorded = manifest_path, False

    def on_evaluation(self, evaluation: Evaluation) -> None:
        """Record the manifest of the checkpoint."""
        self._write_record()

    def on_train_end(self, result: TrainingResult) -> None:
        """Record the manifest of a run that had no evaluation left."""
        self._write_record()

    def _write_record(self) -> None:
        if self._is_recorded or not (cache := get_cache_directory()):
            return
        self._is_recorded, fingerprint = True, read_saved_fingerprint(self._output_directory) or {}
        path = cache / _get_record_directory(fingerprint) / _get_record_name(self._output_directory)
        with suppress(OSError):  # Without a record, `evaluate` asks for the manifest.
            record = str(self._manifest_path.absolute()) if self._manifest_path else self._dump_manifest(cache)
            write_atomically(path, json.dumps(record, default=os.fspath))

    def _dump_manifest(self, cache: Path) -> dict[str, Any]:
        corpora = {}
        for name in self._names:
            entry = self._manifest.corpora[name]
            splits = {split: [_dump_source(item, cache) for item in items] for split, items in entry.sources.items()}
            corpora[name] = entry.model_dump(exclude_unset=True, exclude={*splits}) | splits
        return {"corpora": corpora, "folder": self._manifest.folder}


def _dump_source(source: Source, cache: Path) -> dict[str, Any]:
    """Return the keys of `source`. In-memory data is replaced by a Parquet file in `cache`."""
    keys = source.model_dump(exclude_unset=True, exclude={"data"})
    if not isinstance(source, MemorySource):
        return keys
    dataset = source.data.select_columns([*dict.fromkeys(source.columns)])
    path = cache / "manifests" / f"{_hash_value([hash_dataset(dataset, source.columns), source.columns])}.parquet"
    if not path.exists():
        with open_atomic_path(path) as temporary_path:
            table = dataset.with_format("arrow")[:].replace_schema_metadata(dataset.features.arrow_schema.metadata)
            pq.write_table(table, temporary_path)
    return {"dataset": path} | {key: keys[key] for key in ("format", "words", "tags") if key in keys}


def read_recorded_manifest(provenance: dict[str, Any], model_directory: Path | None) -> tuple[Manifest, str] | None:
    """Return the manifest of the model with `provenance` and its name for messages, or None if none is recorded."""
    paths = [path for cache in list_cached_files(_get_record_directory(provenance)) for path in cache.glob("*.json")]
    exact_paths = [path for path in paths if model_directory and path.name == _get_record_name(model_directory)]
    records = []
    for path in exact_paths[:1] or paths:
        with suppress(OSError, ValueError):
            record = json.loads(path.read_bytes())
            if record not in records and (exact_paths or not isinstance(record, str) or Path(record).is_file()):
                records.append(record)
    match records:
        case []:
            return None
        case [str(manifest_path)] if Path(manifest_path).is_file():
            return read_manifest(Path(manifest_path)), manifest_path
        case [str(manifest_path)]:
            raise MccwsError(f"{manifest_path}: the model's manifest is no longer there; give its path with --manifest")
        case [mapping]:
            return Manifest.model_validate(mapping), "the mapping that the model was trained on"
    raise MccwsError("several manifests have this model's training data; select one with --manifest")


def _get_record_directory(provenance: dict[str, Any]) -> Path:
    return Path("manifests", _hash_value(provenance))


def _get_record_name(model_directory: Path) -> str:
    return f"{_hash_value(os.path.realpath(model_directory))}.json"


def _hash_value(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
