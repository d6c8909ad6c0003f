"""The pickle format of `Segmenter` and `Tagger`, and the migration of the pickles that release 0.3.0 wrote.

A pickle holds plain data and names one function, `restore_decoder`, so that the rest of the package may be renamed.
Those of 0.3.0 name classes in three modules that no longer exist. Importing this module registers stand-ins for them.
`mccws.jieba` imports it too, so numba is imported only inside its functions.
"""

import sys
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, Self

from mccws.constraints.dictionary_entries import Entry
from mccws.errors import MccwsError

PICKLE_FORMAT_VERSION = 1


def build_pickle_header(
    class_name: str, saved_model: tuple[dict[str, Any], dict[str, Any]] | str | None
) -> dict[str, Any]:
    """Build the first argument of `restore_decoder`. A str `saved_model` is the name of a packaged model."""
    return {"format_version": PICKLE_FORMAT_VERSION, "class": class_name, "model": saved_model}


def restore_decoder(header: dict[str, Any], *constraints: Any) -> Any:
    """Rebuild a `Segmenter` or `Tagger`. Users' pickles name this function: never move or rename it."""
    from mccws.model.serialization import deserialize_model

    if (version := header["format_version"]) > PICKLE_FORMAT_VERSION:
        raise MccwsError(
            f"the pickle's format_version is {version}, but this release reads up to {PICKLE_FORMAT_VERSION}. "
            "Upgrade mccws"
        )
    saved_model = header["model"]
    model = saved_model if isinstance(saved_model, str | None) else deserialize_model(*saved_model)
    return resolve_name(f"mccws:{header['class']}")._from_pickle(model, *constraints)


class _LegacyNamedTuple(tuple[Any, ...]):
    """The fields of 0.3.0's `Architecture` or `Vocabulary`, by position."""

    def __new__(cls, *fields: Any) -> Self:
        return super().__new__(cls, fields)


class _LegacyModel:
    """0.3.0's `Model`. An instance becomes a current `Model` when its state is set."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        from mccws.features.vocabulary import Vocabulary
        from mccws.model.model import Architecture, Model
        from mccws.text.tags import TagSet

        tag_set_state = vars(state["tag_set"])
        model = Model(
            criteria=state["criteria"],
            default_criterion=state["default_criterion"],
            architecture=Architecture(*state["architecture"]),
            character_table=state["alphabet"],
            vocabulary=Vocabulary(*state["vocabulary"]),
            tag_set=TagSet(tag_set_state["task"], tag_set_state["labels_of"]),
            weights=state["weights"],
            temperature=state["temperature"],
            provenance=state["provenance"],
            base=state["base"],
        )
        self.__dict__, self.__class__ = vars(model), Model  # type: ignore[assignment]


def _register_legacy_module(name: str, **classes: type) -> None:
    vars(sys.modules.setdefault(name, ModuleType(name))).update(classes)


_register_legacy_module("mccws.runtime.model", Model=_LegacyModel, Architecture=_LegacyNamedTuple)
_register_legacy_module("mccws.text.features", Vocabulary=_LegacyNamedTuple)
_register_legacy_module("mccws.text.dictionary_entries", Entry=Entry)
