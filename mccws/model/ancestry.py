"""Finds the packaged models that a model derives from, which determine its license and its auxiliary files.

The auxiliary files are the word statistics, the stop words and the coefficients of `discover`. Each packaged model has
its own in its directory, because they derive from that model's data.
"""

from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

from mccws.errors import MccwsError
from mccws.model.default_model import attach_variable_to_error, find_default_directory
from mccws.model.model import ANCESTORS_KEY, Model
from mccws.model.serialization import BUNDLED, OPEN, PACKAGED_MODELS, list_installed_models, read_provenance


def collect_ancestors(model: Model) -> set[str]:
    """Return the names of the packaged models that `model`, or a base model in it, is or derives from."""
    return _match_provenance(model.provenance) | (collect_ancestors(model.base) if model.base else set())


def read_ancestors(directory: Path) -> set[str]:
    """Return the names of the packaged models that the model in `directory` is or derives from. It reads no weights."""
    return _match_provenance(read_provenance(directory))


def _match_provenance(provenance: dict[str, Any]) -> set[str]:
    names = {name for name in list_installed_models() if provenance == _read_packaged_provenance(name)}
    return names | (PACKAGED_MODELS.keys() & provenance.get(ANCESTORS_KEY, ()))


@cache
def _read_packaged_provenance(name: str) -> dict[str, Any]:
    return read_provenance(PACKAGED_MODELS[name])


def select_packaged_model(ancestors: Collection[str]) -> str:
    """Return the name of the packaged model whose auxiliary files apply to a model with `ancestors`.

    A model without any gets the default model's choice.
    """
    if ancestors:
        return OPEN if OPEN in ancestors else BUNDLED
    return select_default_packaged_model()


@cache
def select_default_packaged_model() -> str:
    """Return the name of the packaged model whose auxiliary files apply to the default model."""
    directory = find_default_directory()
    with attach_variable_to_error():
        return select_packaged_model(read_ancestors(directory) or list_installed_models()[:1])


def find_auxiliary_file(model_name: str, filename: str) -> Path:
    """Return the path of the file `filename` of the packaged model `model_name`. Raise MccwsError if it is missing."""
    path = PACKAGED_MODELS[model_name] / filename
    if not path.is_file():
        raise MccwsError(f"{path}: this file of the model `{model_name}` is not installed. Install mccws with it")
    return path
