"""Explains how to install a library that the mccws-lite distribution omits."""

from importlib.util import find_spec
from typing import NoReturn

from mccws.errors import MccwsError

_LIBRARIES_BY_EXTRA = {
    "hub": "huggingface_hub",
    "score": "seqeval",
    "train": "datasets filelock jieba matplotlib pyarrow pydantic regex scipy sklearn torch yaml",
}
EXTRA_BY_LIBRARY = {library: extra for extra, names in _LIBRARIES_BY_EXTRA.items() for library in names.split()}


def describe_missing_library(library: str) -> str:
    """Return the message that says how to install `library`."""
    return (
        f"this needs the library {library}, which mccws-lite omits. "
        f'Install it with: pip install "mccws-lite[{EXTRA_BY_LIBRARY[library]}]"'
    )


def require_library(library: str) -> None:
    """Raise MccwsError if `library` is not installed."""
    if not find_spec(library):
        raise MccwsError(describe_missing_library(library))


def get_missing_library(error: ModuleNotFoundError) -> str:
    """Return the omitted library whose import raised `error`. Raise `error` again if it has another cause."""
    if (library := (error.name or "").partition(".")[0]) not in EXTRA_BY_LIBRARY:
        raise error
    return library


def make_placeholder(name: str, error: ModuleNotFoundError) -> type:
    """Return a substitute for the function or class `name`, whose import raised `error`. A call raises MccwsError."""
    message = describe_missing_library(get_missing_library(error))

    def raise_error(*arguments: object, **options: object) -> NoReturn:
        raise MccwsError(f"mccws.{name}: {message}")

    return type(name, (), {"__new__": raise_error, "__doc__": f"Unavailable: {message}"})
