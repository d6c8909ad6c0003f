"""Validation of a loaded model. The kernels check no bounds, so every array that they index is checked here."""

from typing import Any, get_type_hints

import numpy as np

from mccws.errors import MccwsError
from mccws.features.lexicon import CATEGORY_COUNT
from mccws.features.vocabulary import LEXICON_FEATURE_COUNT, get_first_character_id
from mccws.jit.static_hash_table import VALUE_MASK
from mccws.linear.character_features import COLUMN_COUNT
from mccws.linear.templates import parse_templates
from mccws.model.model import ANCESTORS_KEY, BILSTM, ENCODERS, TEMPLATES, WORDHOOD_TYPES, Architecture, Model
from mccws.text.chunks import MAX_CHUNK_LENGTH, MIN_CHUNK_LENGTH
from mccws.text.normalization import CODE_POINT_COUNT, PREFIX
from mccws.text.tags import MAX_LABELS, TASKS, WORDS

_FLOAT16_EXPONENT_MASK = 0x7C00  # All of these bits are set in an infinity or a NaN.

type _Shapes = dict[str, tuple[int, ...]]


def validate_model(model: Model) -> None:
    """Raise ValueError, or the error of indexing a malformed array, if `model` is invalid. Its base is not checked."""
    _validate_metadata(model)
    _validate_architecture(model)
    _validate_tables(model)
    shapes = _get_expected_shapes(model)
    mismatched_names = sorted(model.weights.keys() ^ shapes.keys())
    require(not mismatched_names, f"weights {mismatched_names!r:.200}", "are missing or unexpected")
    for name, shape in shapes.items():
        array, tensor = model.weights[name], f"tensor weights.{name}"
        require(array.shape == shape, tensor, f"has shape {array.shape}, expected {shape}")
        if name == "keys":
            require(array.dtype == np.int64, tensor, f"has dtype {array.dtype}, expected int64")
        else:
            require(_fits_float16(array), tensor, "has values that are not finite floats in the range of float16")


def require(condition: object, subject: str, problem: str = "is invalid") -> None:
    """Raise a ValueError that states `subject` and `problem` if `condition` is false."""
    if not condition:
        raise ValueError(f"{subject} {problem}")


def require_value(condition: object, key: str, value: object, expected: str) -> None:
    """Raise a ValueError that names a `key` of `model.json`, its `value` and what is `expected`, unless `condition`."""
    require(condition, f"model.json: {key}", f"is {value!r:.200}, expected {expected}")


def _fits_float16(weights: np.ndarray) -> bool:
    """Whether `weights` are finite in float16, so that no sum of them overflows and some path has a finite score."""
    if weights.dtype == np.float16:  # np.isfinite is slow for float16.
        return bool((weights.view(np.uint16) & _FLOAT16_EXPONENT_MASK).max(initial=0) < _FLOAT16_EXPONENT_MASK)
    return weights.dtype.kind == "f" and bool(abs(weights).max(initial=0) <= np.finfo(np.float16).max)


def _require_range(tensor: str, values: np.ndarray, limit: int) -> None:
    low, high = values.min(initial=0), values.max(initial=0)
    require(
        low >= 0 and high < limit, f"tensor {tensor}", f"has values from {low} to {high}, expected 0 to {limit - 1}"
    )


def _validate_metadata(model: Model) -> None:
    criteria, task, labels = model.criteria, model.tag_set.task, model.tag_set.criterion_labels
    are_distinct = all(isinstance(name, str) for name in criteria) and len(set(criteria)) == len(criteria)
    require_value(are_distinct, "criteria", criteria, "distinct strings")
    default = model.default_criterion
    require_value(default in model.all_criteria, "default_criterion", default, f"one of {model.all_criteria!r:.200}")
    require_value(task in TASKS, "task", task, f"one of {TASKS}")
    if model.base:
        require_value(model.base.tag_set.task == task, "base.task", model.base.tag_set.task, repr(task))
    list_count = 0 if task == WORDS else len(criteria)
    are_named = all(names and all(isinstance(name, str) and name for name in names) for names in labels)
    require_value(
        len(labels) == list_count and are_named and len(model.tag_set.labels) <= MAX_LABELS,
        "labels",
        labels,
        f"{list_count} non-empty lists with at most {MAX_LABELS} distinct non-empty strings",
    )
    validate_provenance(model.provenance)
    require_value(0.1 <= model.temperature <= 10, "temperature", model.temperature, "0.1 to 10")


def validate_provenance(provenance: Any) -> None:
    """Check the parts of a model's `provenance` that inference reads."""
    require_value(isinstance(provenance, dict), "provenance", provenance, "an object")
    ancestors = provenance.get(ANCESTORS_KEY, [])
    are_names = isinstance(ancestors, list) and all(isinstance(name, str) for name in ancestors)
    require_value(are_names, f"provenance.{ANCESTORS_KEY}", ancestors, "a list of strings")


def _validate_architecture(model: Model) -> None:
    architecture = model.architecture

    def require_field(condition: object, name: str, expected: str) -> None:
        require_value(condition, f"architecture.{name}", getattr(architecture, name), expected)

    for name, field_type in get_type_hints(Architecture).items():
        if field_type in (int, bool, str):
            require_field(type(getattr(architecture, name)) is field_type, name, f"type {field_type.__name__}")
    require_field(architecture.encoder in ENCODERS, "encoder", f"one of {ENCODERS}")
    require_field(architecture.wordhood in WORDHOOD_TYPES, "wordhood", f"one of {WORDHOOD_TYPES}")
    is_in_range = MIN_CHUNK_LENGTH <= architecture.chunk_characters <= MAX_CHUNK_LENGTH
    require_field(is_in_range, "chunk_characters", f"{MIN_CHUNK_LENGTH} to {MAX_CHUNK_LENGTH}")
    if architecture.encoder == BILSTM:
        layer_count = sum(name.startswith("layers.") and name.endswith(".weight_hh_l0") for name in model.weights)
        require_field(0 < architecture.layers == layer_count, "layers", f"{layer_count}, as in the weights")
    elif architecture.encoder == TEMPLATES:
        require_value(model.tag_set.task == WORDS, "task", model.tag_set.task, f"{WORDS!r} for a template model")
        try:
            templates = parse_templates(enumerate(architecture.templates, 1), "architecture.templates", COLUMN_COUNT)
        except MccwsError as error:
            raise ValueError(f"model.json: {error}") from None
        require_field(templates[0].line[0] == "U", "templates", "a unigram template first")
    depth, tensor_count = (architecture.transformer or {}).get("num_hidden_layers", 0), len(model.weights)
    key = "architecture.transformer.num_hidden_layers"
    require_value(depth < tensor_count, key, depth, f"fewer than the {tensor_count} weight tensors")


def _validate_tables(model: Model) -> None:
    characters, bigrams, words, categories, ngrams = model.vocabulary
    for tensor, array, dtype, ndim in (
        ("alphabet", model.character_table, "int32", 2),
        ("vocabulary.characters", characters, "int32", 1),
        ("vocabulary.bigrams", bigrams, "uint64", 1),
        ("vocabulary.words", words, "uint64", 1),
        ("vocabulary.kinds", categories, "uint8", 2),
        ("vocabulary.strings", ngrams, "uint64", 1),
    ):
        require(
            array.dtype == dtype and array.ndim == ndim,
            f"tensor {tensor}",
            f"is {array.ndim}-D {array.dtype}, expected {ndim}-D {dtype}",
        )
    run_lengths, classes, shifts = model.character_table.astype(np.int64).T
    require(
        run_lengths.min() > 0 and run_lengths.sum() == CODE_POINT_COUNT,
        "tensor alphabet",
        f"must have positive run lengths that sum to {CODE_POINT_COUNT}",
    )
    ends = run_lengths.cumsum() + shifts
    _require_range("alphabet (character classes)", classes, PREFIX + 1)
    _require_range("alphabet (normalized code points)", np.r_[ends - run_lengths, ends - 1], CODE_POINT_COUNT)
    _require_range("vocabulary.characters", characters, CODE_POINT_COUNT)
    _require_range("vocabulary.kinds", categories, CATEGORY_COUNT)
    column_count = len(model.criteria) * model.feature_config.channels
    require(
        categories.shape[1] == column_count,
        "tensor vocabulary.kinds",
        f"has {categories.shape[1]} columns, expected {column_count} for {len(model.criteria)} criteria",
    )
    for tensor, entries, limit in (
        ("vocabulary.bigrams", bigrams, len(bigrams) + 1),
        ("vocabulary.words", words, 2 * len(categories)),
        ("vocabulary.strings", ngrams, 2 * len(ngrams) + 2),
    ):
        require((entries[1:] > entries[:-1]).all(), f"tensor {tensor}", "is not strictly increasing")
        _require_range(tensor, entries & VALUE_MASK, limit)


def _get_expected_shapes(model: Model) -> _Shapes:
    tag_count, weights = len(model.tag_set.names), model.weights
    shapes: _Shapes = {"transitions": (tag_count, tag_count)}
    if model.architecture.encoder == TEMPLATES:
        return shapes | {"keys": (len(weights["keys"]),), "features": (len(weights["keys"]), tag_count)}
    if model.architecture.runs_on_torch:
        return {name: array.shape for name, array in weights.items()} | shapes  # torch checks the other shapes.
    token_dim, lexicon_dim, bigram_dim, hidden_size = (
        model.widths[name] for name in ("character_width", "lexicon_width", "bigram_width", "units")
    )
    require(hidden_size and token_dim, f"hidden size {hidden_size} and token dim {token_dim}", "must be positive")
    output_bigram_dim = 2 * bigram_dim * model.architecture.bigrams_at_output
    shapes |= {
        "tokens": (get_first_character_id(len(model.criteria)) + len(model.vocabulary.characters), token_dim),
        "criteria": (len(model.criteria), token_dim),
        "marks": (LEXICON_FEATURE_COUNT * model.feature_config.channels, lexicon_dim),
        "bigrams": (len(model.vocabulary.bigrams) + 1, bigram_dim),
        "output.weight": (tag_count, 2 * hidden_size + output_bigram_dim),
        "output.bias": (tag_count,),
    }
    gate_count = 4 * hidden_size
    for layer in range(model.architecture.layers):
        input_dim = 2 * hidden_size if layer else token_dim + lexicon_dim + 2 * bigram_dim - output_bigram_dim
        for suffix in ("l0", "l0_reverse"):
            shapes[f"layers.{layer}.weight_ih_{suffix}"] = (gate_count, input_dim)
            shapes[f"layers.{layer}.weight_hh_{suffix}"] = (gate_count, hidden_size)
            shapes[f"layers.{layer}.bias_ih_{suffix}"] = shapes[f"layers.{layer}.bias_hh_{suffix}"] = (gate_count,)
    return shapes
