"""The word tagger's model, and its file: one safetensors file, whose header holds the labels and the templates."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from mccws.errors import MccwsError
from mccws.jit.static_hash_table import VALUE_MASK, build_static_table
from mccws.linear.templates import compile_templates, parse_templates
from mccws.model.serialization import BUNDLED_MODEL
from mccws.model.validation import require
from mccws.runtime.word_tagging.features import (
    ATTRIBUTE_COUNT,
    COLUMN_COUNT,
    FUNCTIONAL,
    NOMINAL,
    PUNCTUATION,
    VERBAL,
    TagDictionary,
)
from mccws.system.atomic_write import write_atomically
from mccws.system.forks import create_fork_safe_lock
from mccws.text.normalization import CODE_POINT_COUNT, unpack_character_table
from mccws.text.tags import ENTITIES, TagSet

BUNDLED_TAGGER = BUNDLED_MODEL / "tagger.safetensors"

# The People's Daily tag set. An uppercase initial marks a bound morpheme.
PARTS_OF_SPEECH = (
    *("Ag", "Bg", "Dg", "Mg", "Ng", "Rg", "Tg", "Vg", "a", "ad", "an", "b", "c", "d", "e", "f", "h", "i", "j", "k"),
    *("l", "m", "n", "nr", "ns", "nt", "nx", "nz", "o", "p", "q", "r", "s", "t", "u", "v", "vd", "vn", "w", "y", "z"),
)
NAME_TAG_SET = TagSet(ENTITIES, (("nr", "ns", "nt"),))  # Names of several words, so no S tag occurs.
# bool [word types, tags]: what a Han word, a number, a foreign word and a symbol may be.
ALLOWED_TAGS = np.array(
    [~np.isin(PARTS_OF_SPEECH, ["nx", "w"]), *(np.isin(PARTS_OF_SPEECH, [tag]) for tag in ("m", "nx", "w"))]
)
_GROUP_BY_TAG = dict.fromkeys("cdfuy", FUNCTIONAL) | dict.fromkeys("pv", VERBAL) | {"w": PUNCTUATION}

# Saved names, in the order of the fields that they store.
_DICTIONARY_TENSORS = ("alphabet", "words", "attributes")
_CRF_NAMES, _CRF_TENSORS = ("tags", "names"), ("features", "weight_counts", "weight_tags", "weights", "transitions")
_SAFETENSORS_LOCK = create_fork_safe_lock()  # safetensors initializes its globals lazily, under a native lock.


class SparseCrf(NamedTuple):
    """A linear-chain CRF whose feature weights are a quantized sparse matrix [features, tags], stored row by row."""

    templates: tuple[str, ...]  # In CRF++'s syntax, over the columns of `features.py`.
    scale: float  # The score of a weight of 1.
    feature_keys: np.ndarray  # uint64 [features], sorted: hash table entries with value 0
    weight_counts: np.ndarray  # uint8 [features]
    weight_tags: np.ndarray  # uint8 [weights]
    weights: np.ndarray  # int8 [weights]
    transitions: np.ndarray  # float32 [tags, tags]


class WordTaggerModel(NamedTuple):
    """A tag dictionary, and the CRFs for parts of speech and for names."""

    character_table: np.ndarray  # As `pack_character_table` returns it.
    words: np.ndarray  # uint64, sorted: hash table entries whose values are rows of `attributes`
    attributes: np.ndarray
    tag_crf: SparseCrf
    name_crf: SparseCrf


def build_tag_dictionary(character_table: np.ndarray, words: np.ndarray, attributes: np.ndarray) -> TagDictionary:
    """Build the lookup tables for these fields of a `WordTaggerModel`."""
    tag_groups = np.full(256, NOMINAL, np.uint8)
    tag_groups[1 : len(PARTS_OF_SPEECH) + 1] = [_GROUP_BY_TAG.get(tag, NOMINAL) for tag in PARTS_OF_SPEECH]
    return TagDictionary(unpack_character_table(character_table), build_static_table(words), attributes, tag_groups)


def compile_word_templates(templates: tuple[str, ...]) -> np.ndarray:
    """Return the steps that `make_feature_keys` takes."""
    return compile_templates(parse_templates(enumerate(templates, 1), "the tagger's templates", COLUMN_COUNT))


def save_word_tagger(model: WordTaggerModel, path: Path) -> None:
    """Write `model` to the file `path`."""
    tensors, metadata = dict(zip(_DICTIONARY_TENSORS, model[:3], strict=True)), {}
    for name, (templates, scale, *arrays) in zip(_CRF_NAMES, (model.tag_crf, model.name_crf), strict=True):
        metadata[name] = [templates, scale]
        tensors |= {f"{name}.{tensor}": array for tensor, array in zip(_CRF_TENSORS, arrays, strict=True)}
    write_atomically(path, safetensors.numpy.save(tensors, {"crfs": json.dumps(metadata)}))


def load_word_tagger(path: Path) -> WordTaggerModel:
    """Load and validate the model in the file `path`."""
    try:
        with _SAFETENSORS_LOCK, safe_open(path, "numpy") as file:
            metadata, crfs = json.loads(file.metadata()["crfs"]), []
            for name in _CRF_NAMES:
                templates, scale = metadata[name]
                arrays = (file.get_tensor(f"{name}.{tensor}") for tensor in _CRF_TENSORS)
                crfs.append(SparseCrf(tuple(templates), scale, *arrays))
            model = WordTaggerModel._make([*map(file.get_tensor, _DICTIONARY_TENSORS), *crfs])
        _validate(model)
    except (OSError, ValueError, LookupError, TypeError, SafetensorError) as error:
        raise MccwsError(f"{path}: the tagger is damaged ({error}). Install mccws again") from None
    return model


def _validate(model: WordTaggerModel) -> None:
    """Check what the kernels index without bounds checks. numpy checks the sparse weights when it expands them."""
    classes, normal = unpack_character_table(model.character_table)
    require(len(classes) == CODE_POINT_COUNT > normal.max(), "tensor alphabet")
    require(
        model.attributes.dtype == np.uint8 and model.attributes.shape[1:] == (ATTRIBUTE_COUNT,), "tensor attributes"
    )
    require((model.words & VALUE_MASK).max(initial=0) < len(model.attributes), "tensor words")
    tag_counts = len(PARTS_OF_SPEECH), len(NAME_TAG_SET.names)
    for name, crf, tag_count in zip(_CRF_NAMES, (model.tag_crf, model.name_crf), tag_counts, strict=True):
        is_valid = crf.transitions.shape == (tag_count, tag_count) and np.isfinite(crf.transitions).all()
        require(is_valid, f"tensor {name}.transitions")
        require(not (crf.feature_keys & VALUE_MASK).any(), f"tensor {name}.features")
        is_consistent = crf.weight_counts.sum() == len(crf.weights) == len(crf.weight_tags)
        require(is_consistent and len(crf.weight_counts) == len(crf.feature_keys), f"tensor {name}.weight_counts")
        require(crf.weight_tags.max(initial=0) < tag_count, f"tensor {name}.weight_tags")
