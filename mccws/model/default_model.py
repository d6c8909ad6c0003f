"""The default model, which the environment variable MCCWS_MODEL selects."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from mccws.errors import MccwsError
from mccws.model.serialization import PACKAGED_MODELS, find_model_directory, list_installed_models

MODEL_VARIABLE = "MCCWS_MODEL"


@cache
def find_default_directory() -> Path:
    """Return the absolute directory of the default model. The variable is read until one call succeeds."""
    if not (value := os.environ.get(MODEL_VARIABLE)):
        return PACKAGED_MODELS[list_installed_models()[0]]
    with attach_variable_to_error():
        return find_model_directory(Path(value)).absolute()


@contextmanager
def attach_variable_to_error() -> Iterator[None]:
    """Add MCCWS_MODEL and its value, if it is set, to the message of an error in loading the default model."""
    try:
        yield
    except (MccwsError, OSError) as error:
        if not (value := os.environ.get(MODEL_VARIABLE)):
            raise
        raise MccwsError(
            f"{MODEL_VARIABLE} is {value!r}, expected bundled, open or the directory of a segmenter: {error}"
        ) from None
