"""The output directory of a training run: its lock, its checkpoint for resuming, and its metrics file."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypedDict

import filelock
import numpy as np
import safetensors.numpy
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open

from mccws.errors import MccwsError
from mccws.model.model import Model, ModelSpec
from mccws.model.serialization import METADATA_FILENAME, deserialize_model, load_model, serialize_model
from mccws.system.atomic_write import remove_stale_temporary_files, write_atomically
from mccws.training.config.run_config import Hardware
from mccws.training.provenance import find_difference

CHECKPOINT_FILENAME, METRICS_FILENAME = "checkpoint.safetensors", "metrics.jsonl"
CHECKPOINT_VERSION = 3  # Version 2 adds settings. Version 3 changes a fine-tuning run's starting criteria and bigrams.


class Evaluation(TypedDict):
    """A line of the metrics file."""

    step: int
    characters: int
    seconds: float
    loss: float
    dev_f1: dict[str, float]
    mean_dev_f1: float


@dataclass
class Checkpoint:
    """All state that a run needs to resume."""

    history: list[Evaluation] = field(default_factory=list)
    best_index: int = 0  # The evaluation that `best_weights` are from.
    trainer_state: dict[str, np.ndarray] = field(default_factory=dict)
    best_weights: dict[str, np.ndarray] = field(default_factory=dict)
    version: int = CHECKPOINT_VERSION  # A resumed run keeps the version that it started with.


class RunDirectory:
    """The output directory at `path`. A checkpoint there resumes only a run with an equal `fingerprint`."""

    def __init__(self, path: Path, fingerprint: dict[str, Any]) -> None:
        self.path, self._fingerprint = path, json.loads(json.dumps(fingerprint))

    @contextmanager
    def lock(self) -> Iterator[Self]:
        """Create and exclusively lock the directory, and remove stale temporary files."""
        if self.path.is_file():
            raise MccwsError(f"{self.path}: this is a file, but a model is saved as a directory")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            acquired_lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise MccwsError(f"{self.path}: another run is training in this directory") from None
        with acquired_lock:
            for name in (CHECKPOINT_FILENAME, METRICS_FILENAME, METADATA_FILENAME, "weights-*"):
                remove_stale_temporary_files(self.path, name)
            yield self

    def read_finished_history(self) -> list[Evaluation]:
        """Return the evaluations of this run if it finished here and its files are valid, or else an empty list."""
        try:
            is_unfinished = (self.path / CHECKPOINT_FILENAME).exists()
            if is_unfinished or find_difference(load_model(self.path).provenance, self._fingerprint):
                return []
            history = read_metrics(self.path)
        except (OSError, ValueError):
            return []
        return (
            history if all(isinstance(row, dict) and {*row} == Evaluation.__required_keys__ for row in history) else []
        )

    def resume(self, overwrite: bool) -> Checkpoint:
        """Return this run's checkpoint, or an empty one. Replacing another run or model requires `overwrite`."""
        hint = "Choose another directory, or pass --overwrite to replace it"
        if (self.path / CHECKPOINT_FILENAME).exists():
            try:
                return self._read_checkpoint()
            except MccwsError as error:
                if not overwrite:
                    raise MccwsError(f"{error}. {hint}") from None
        for name, content in (
            (METADATA_FILENAME, "a finished model"),
            (METRICS_FILENAME, f"a {METRICS_FILENAME} of another run"),
        ):
            if (self.path / name).exists() and not overwrite:
                raise MccwsError(f"{self.path}: this directory holds {content}. {hint}")
        return Checkpoint()

    def _read_checkpoint(self) -> Checkpoint:
        with _open_checkpoint(self.path / CHECKPOINT_FILENAME) as (metadata, groups):
            if difference := find_difference(metadata["identity"], self._fingerprint):
                raise MccwsError(
                    f"{self.path}: this directory holds an unfinished run that differs in its {difference}"
                )
            return Checkpoint(
                metadata["history"], metadata["best"], groups["learner"], groups["best"], metadata["format_version"]
            )

    def save(self, checkpoint: Checkpoint, spec: ModelSpec) -> None:
        """Write `checkpoint` atomically, and then the metrics file. `spec` makes its best weights a whole model."""
        spec_metadata, spec_arrays = serialize_model(replace(spec, default_criterion=spec.criteria[0]).with_weights({}))
        groups = {"learner": checkpoint.trainer_state, "best": checkpoint.best_weights, "spec": spec_arrays}
        # safetensors ignores strides, so the arrays must be C-contiguous.
        arrays = {
            f"{group}/{name}": np.asarray(groups[group][name], order="C") for group in groups for name in groups[group]
        }
        metadata = {
            "format_version": checkpoint.version,
            "identity": self._fingerprint,
            "history": checkpoint.history,
            "best": checkpoint.best_index,
            "spec": spec_metadata,
        }
        metadata["checksum"] = _compute_checksum(metadata, arrays)
        write_atomically(
            self.path / CHECKPOINT_FILENAME, safetensors.numpy.save(arrays, {"mccws": json.dumps(metadata)})
        )
        # A model that is being overwritten keeps its metrics until the new one is saved.
        if not (self.path / METADATA_FILENAME).exists():
            self._write_metrics(checkpoint)

    def finish(self, checkpoint: Checkpoint) -> None:
        """Write the final metrics and delete the checkpoint file."""
        self._write_metrics(checkpoint)
        (self.path / CHECKPOINT_FILENAME).unlink()

    def _write_metrics(self, checkpoint: Checkpoint) -> None:
        write_atomically(
            self.path / METRICS_FILENAME,
            "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in checkpoint.history),
        )


def read_saved_fingerprint(directory: Path) -> dict[str, Any] | None:
    """Return the fingerprint of the unfinished run or the model in `directory`, or None if there is no valid one."""
    try:
        if (path := directory / CHECKPOINT_FILENAME).exists():
            fingerprint = _read_checkpoint_metadata(path)["identity"]
        else:
            fingerprint = json.loads((directory / METADATA_FILENAME).read_bytes())["provenance"]
        TypeAdapter(Hardware).validate_python(fingerprint.get("hardware", ()), strict=False)
        return fingerprint if isinstance(fingerprint["config"], dict) else None
    except (OSError, SafetensorError, ValueError, LookupError, TypeError, AttributeError):
        return None


def load_best_checkpoint(directory: Path) -> Model:
    """Return the best model so far of the unfinished run in `directory`, uncalibrated and without any base model."""
    with _open_checkpoint(directory / CHECKPOINT_FILENAME) as (metadata, groups):
        if "spec" not in metadata:
            raise MccwsError(
                f"{directory}: this checkpoint is from an earlier release and has no vocabulary. "
                "Resume the run until its next evaluation, and then score it"
            )
        tensors = groups["spec"] | {f"weights.{name}": array for name, array in groups["best"].items()}
        return deserialize_model(metadata["spec"] | {"provenance": metadata["identity"]}, tensors)


@contextmanager
def _open_checkpoint(path: Path) -> Iterator[tuple[dict[str, Any], dict[str, dict[str, np.ndarray]]]]:
    """Yield the verified metadata, and the arrays by group and name. A missing key is reported as corruption."""
    try:
        metadata = _read_checkpoint_metadata(path)
        if metadata["format_version"] > CHECKPOINT_VERSION:
            raise MccwsError(f"{path}: a newer mccws wrote this checkpoint; upgrade mccws to resume it")
        arrays = safetensors.numpy.load_file(path)
        if "checksum" in metadata and metadata.pop("checksum") != _compute_checksum(metadata, arrays):
            raise MccwsError(f"{path}: the checkpoint is corrupt (checksum mismatch)")
        groups: dict[str, dict[str, np.ndarray]] = {"learner": {}, "best": {}, "spec": {}}
        for key, array in arrays.items():
            group, _, name = key.partition("/")
            groups[group][name] = array
        yield metadata, groups
    except (SafetensorError, json.JSONDecodeError, LookupError, TypeError):
        raise MccwsError(f"{path}: the checkpoint is corrupt") from None


def _read_checkpoint_metadata(path: Path) -> dict[str, Any]:
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["mccws"])


def _compute_checksum(metadata: dict[str, Any], arrays: dict[str, np.ndarray]) -> int:
    checksum = zlib.crc32(json.dumps(metadata).encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(array.tobytes(), zlib.crc32(f"{name} {array.dtype}".encode(), checksum))
    return checksum


def read_metrics(directory: Path) -> list[Evaluation]:
    """Return the evaluations in the metrics file of `directory`."""
    return [json.loads(line) for line in (directory / METRICS_FILENAME).read_bytes().splitlines()]
