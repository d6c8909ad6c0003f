"""Saving and loading a model directory: `model.json`, and the safetensors file whose checksum it holds."""

import difflib
import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from mccws.errors import MccwsError
from mccws.features.vocabulary import Vocabulary
from mccws.model.hub import download_hub_file, format_hub_path, is_hub_path
from mccws.model.model import Architecture, Model
from mccws.model.validation import require, require_value, validate_model, validate_provenance
from mccws.system.atomic_write import write_atomically
from mccws.system.forks import create_fork_safe_lock
from mccws.system.text_files import hash_file
from mccws.text.tags import WORDS, TagSet

# safetensors initializes its globals lazily under a native lock, which a forked child would find held.
_SAFETENSORS_LOCK = create_fork_safe_lock()

FORMAT_VERSION = 2  # A superset of format 1: each added key has a default.
METADATA_FILENAME = "model.json"
_CORRUPTION_ERRORS = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    SafetensorError,
)
# Saved names, in the order of the fields that they store. Renaming a field must not change them.
_ARCHITECTURE_KEYS = (
    "layers",
    "markers",
    "bigrams_at_output",
    "crf",
    "encoder",
    "chunk_characters",
    "wordhood",
    "templates",
    "transformer",
)
_VOCABULARY_TENSORS = ("characters", "bigrams", "words", "kinds", "strings")
BUNDLED, OPEN = "bundled", "open"  # Saved names: pickles refer to the packaged models by them.
BUNDLED_MODEL = Path(__file__).parent.parent / "bundled"
OPEN_MODEL = BUNDLED_MODEL / "open"
PACKAGED_MODELS = {BUNDLED: BUNDLED_MODEL, OPEN: OPEN_MODEL}


def save_model(model: Model, directory: Path) -> None:
    """Write `model` to `directory`. Replacing `model.json` is the atomic step that switches to the new weights."""
    model_metadata, tensors = serialize_model(model)
    content = safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in tensors.items()})
    digest = hashlib.sha256(content).hexdigest()
    metadata = {"format_version": FORMAT_VERSION, "sha256": digest} | model_metadata
    weights_path = _get_weights_path(directory, digest)
    write_atomically(weights_path, content)
    write_atomically(directory / METADATA_FILENAME, json.dumps(metadata, ensure_ascii=False, indent=2) + "\n")
    for path in directory.glob("weights-*.safetensors"):
        if path != weights_path and re.fullmatch("weights-[0-9a-f]{12}", path.stem):
            path.unlink()


def _get_weights_path(directory: Path, digest: str) -> Path:
    return directory / f"weights-{digest[:12]}.safetensors"


def serialize_model(model: Model) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Convert `model` to its JSON metadata and its tensors, under their saved names."""
    base, base_tensors = serialize_model(model.base) if model.base else (None, {})
    metadata = {
        "criteria": model.criteria,
        "default_criterion": model.default_criterion,
        "task": model.tag_set.task,
        "labels": model.tag_set.criterion_labels,
        "architecture": dict(zip(_ARCHITECTURE_KEYS, model.architecture, strict=True)),
        "temperature": model.temperature,
        "provenance": model.provenance,
        "base": base,
    }
    groups = {
        "vocabulary": dict(zip(_VOCABULARY_TENSORS, model.vocabulary, strict=True)),
        "weights": model.weights,
        "base": base_tensors,
    }
    tensors = {f"{prefix}.{name}": array for prefix, group in groups.items() for name, array in group.items()}
    return metadata, {"alphabet": model.character_table} | tensors


def deserialize_model(metadata: dict[str, Any], tensors: dict[str, np.ndarray]) -> Model:
    """Build and validate the model that `serialize_model` converted to `metadata` and `tensors`."""
    architecture = _build_named_tuple(Architecture, _ARCHITECTURE_KEYS, metadata["architecture"])
    base = metadata.get("base")
    model = Model(
        criteria=tuple(metadata["criteria"]),
        default_criterion=metadata["default_criterion"],
        architecture=architecture._replace(templates=tuple(architecture.templates)),
        character_table=tensors["alphabet"],
        vocabulary=_build_named_tuple(Vocabulary, _VOCABULARY_TENSORS, _select_by_prefix(tensors, "vocabulary.")),
        weights=_select_by_prefix(tensors, "weights."),
        tag_set=TagSet(metadata.get("task", WORDS), tuple(map(tuple, metadata.get("labels", ())))),
        temperature=float(metadata["temperature"]),
        provenance=metadata["provenance"],
        base=deserialize_model(base, _select_by_prefix(tensors, "base.")) if base else None,
    )
    validate_model(model)
    return model


def _build_named_tuple[Fields: (Architecture, Vocabulary)](
    tuple_type: type[Fields], saved_names: tuple[str, ...], saved: dict[str, Any]
) -> Fields:
    field_by_name = dict(zip(saved_names, tuple_type._fields, strict=True))
    return tuple_type(**{field_by_name.get(name, name): value for name, value in saved.items()})


def _select_by_prefix(tensors: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in tensors.items() if name.startswith(prefix)}


def resolve_model_directory(given_path: Path, directory: Path) -> Path:
    """Return `directory`, the resolved form of `given_path`, or the directory that a special `given_path` names.

    Unless `directory` holds a model, `bundled` and `open` name packaged models, and `hf://OWNER/NAME` is downloaded.
    """
    is_special = str(given_path) in PACKAGED_MODELS or is_hub_path(given_path)
    if not is_special or (directory / METADATA_FILENAME).exists():
        return directory
    return _download_model(given_path) if is_hub_path(given_path) else find_packaged_directory(str(given_path))


def list_installed_models() -> list[str]:
    """Return the names of the installed packaged models, the default first. A build may omit `bundled`."""
    return [name for name, directory in PACKAGED_MODELS.items() if (directory / METADATA_FILENAME).exists()]


def find_packaged_directory(name: str) -> Path:
    """Return the directory of the packaged model `name`. Raise MccwsError if it is not installed."""
    if name not in (names := list_installed_models()):
        raise MccwsError(f"the model {name!r} is not installed: this build of mccws has only {', '.join(names)}")
    return PACKAGED_MODELS[name]


def get_packaged_name(directory: Path) -> str | None:
    """Return the name of the packaged model in `directory`, or None for any other directory."""
    return {path.resolve(): name for name, path in PACKAGED_MODELS.items()}.get(directory.resolve())


def _download_model(hub_path: Path) -> Path:
    """Download `model.json` and its weights file from the same commit, and return their directory in the cache."""
    directory = download_hub_file(hub_path, METADATA_FILENAME).parent
    try:
        _, weights_path = _read_metadata(directory, format_hub_path(hub_path))
    except MccwsError:
        raise
    except _CORRUPTION_ERRORS as error:
        raise MccwsError(f"{format_hub_path(hub_path)}: not an mccws model ({_describe_error(error)})") from None
    download_hub_file(hub_path, weights_path.name, commit=directory.name)
    return directory


def find_model_directory(directory: Path) -> Path:
    """Resolve `directory`, which may be `bundled`, `open` or `hf://...`, and raise MccwsError if it holds no model."""
    directory = resolve_model_directory(directory, directory)
    if not (directory / METADATA_FILENAME).is_file():
        names = difflib.get_close_matches(str(directory).lower(), list_installed_models(), 1, 0.75)
        hint = f"Did you mean `{names[0]}`?" if names else "`mccws train --out` writes one when it finishes"
        raise MccwsError(f"{directory}: not a model directory: it has no {METADATA_FILENAME}. {hint}")
    return directory


def _read_metadata(directory: Path, display_name: object) -> tuple[dict[str, Any], Path]:
    """Return the content of `model.json`, and the path of the weights file that it names."""
    metadata = json.loads((directory / METADATA_FILENAME).read_bytes())
    if (version := metadata["format_version"]) > FORMAT_VERSION:
        raise MccwsError(
            f"{display_name}: {METADATA_FILENAME}: format_version is {version}, but this release reads "
            f"up to {FORMAT_VERSION}. Upgrade mccws"
        )
    digest = metadata["sha256"]
    require_value(re.fullmatch("[0-9a-f]{64}", digest), "sha256", digest, "64 hexadecimal digits")
    return metadata, _get_weights_path(directory, digest)


def _describe_error(error: Exception) -> str:
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)


def load_model(directory: Path) -> Model:
    """Load and validate the model in `directory`. Raise MccwsError if it is missing, corrupt or too new."""
    directory = find_model_directory(directory)
    with _wrap_load_errors(directory):
        metadata, weights_path = _read_metadata(directory, directory)
        is_intact = hash_file(weights_path) == metadata["sha256"]
        require(is_intact, weights_path.name, f"does not match sha256 in {METADATA_FILENAME}")
        with _SAFETENSORS_LOCK:
            tensors = safetensors.numpy.load_file(weights_path)
        return deserialize_model(metadata, tensors)


def read_provenance(directory: Path) -> dict[str, Any]:
    """Return the validated provenance of the model in `directory`, without reading its weights."""
    directory = find_model_directory(directory)
    with _wrap_load_errors(directory):
        provenance: dict[str, Any] = _read_metadata(directory, directory)[0]["provenance"]
        validate_provenance(provenance)
        return provenance


@contextmanager
def _wrap_load_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except MccwsError:
        raise
    except _CORRUPTION_ERRORS as error:
        raise MccwsError(
            f"{directory}: the model is damaged ({_describe_error(error)}). Copy or train it again"
        ) from None
