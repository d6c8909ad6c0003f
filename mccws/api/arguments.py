"""Converts the arguments that `train` and `evaluate` share."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mccws.corpora.manifest import Manifest, read_manifest
from mccws.errors import MccwsError
from mccws.model.model import Model
from mccws.model.serialization import PACKAGED_MODELS, load_model
from mccws.runtime.segmenter import Segmenter
from mccws.runtime.tagger import Tagger

type PathArgument = str | os.PathLike[str]
type ManifestArgument = PathArgument | Mapping[str, Any] | None
type ModelArgument = PathArgument | Segmenter | Tagger


def convert_path(name: str, value: object, expected: str = "a path") -> Path:
    """Return the argument `name` as a path. `expected` lists its valid types for the error message."""
    if not isinstance(value, str | os.PathLike):
        raise MccwsError(f"{name} must be {expected}, not {type(value).__name__}")
    return Path(value)


def convert_model_path(model: object) -> Path:
    """Return a model argument that is not a loaded model as a path."""
    return convert_path("the model", model, 'a directory, "bundled", "open", a Segmenter or a Tagger')


def open_manifest(manifest: ManifestArgument, *, pos: bool) -> Manifest:
    """Return the manifest for a path, `sample`, a mapping, or None for the public corpora."""
    if isinstance(manifest, Mapping):
        from mccws.corpora.mappings import build_manifest

        return build_manifest(manifest, pos=pos)
    expected = 'a path, "sample" or a mapping such as {"mine": {"train": sentences}}'
    return read_manifest(None if manifest is None else convert_path("manifest", manifest, expected))


def open_model(model: ModelArgument) -> Model:
    """Return the model of a directory, of `bundled` or `open`, or of a loaded segmenter or tagger."""
    if isinstance(model, Segmenter | Tagger):
        return load_model(PACKAGED_MODELS[model._model]) if isinstance(model._model, str) else model._model
    return load_model(convert_model_path(model))


def join_names(corpora: str | Iterable[str] | None) -> str | None:
    """Return corpus and group names as the comma-separated string that `Manifest.select` takes."""
    if corpora is None or isinstance(corpora, str):
        return corpora
    names = [*corpora] if isinstance(corpora, Iterable) else []
    if not names or not all(isinstance(name, str) and name for name in names):
        raise MccwsError(f"corpora must be None or at least one corpus or group name, not {repr(corpora)[:60]}")
    return ",".join(names)
