"""The CRF++ text model format: header, labels, templates, features and weights, separated by blank lines."""

from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mccws.crfpp.data import count_columns
from mccws.errors import MccwsError
from mccws.linear.templates import Template, parse_templates
from mccws.linear.weights import Weights
from mccws.system.text_files import read_blocks

MAX_LABELS = 2000
_VERSION = 100
_BINARY_MAGIC = _VERSION.to_bytes(4, "little")
_SECTIONS = ("header", "labels", "templates", "features", "weights")
_HEADER, _LABELS, _TEMPLATES, _FEATURES, _WEIGHTS = range(len(_SECTIONS))


class TextModel(NamedTuple):
    """The contents of a CRF++ text model."""

    labels: list[str]
    templates: list[Template]
    features: tuple[list[str], list[str]]  # Unigram and bigram, in the order of their rows from 1.
    weights: Weights


def format_model(model: TextModel) -> str:
    """Serialize `model` as `crf_learn -t` does."""
    lines: list[str] = []
    flat_weights: list[float] = []
    # B features sort before U features. The order of code points is that of UTF-8's bytes.
    for features, weights in reversed([*zip(model.features, model.weights, strict=True)]):
        order = sorted(range(len(features)), key=features.__getitem__)
        ids = count(len(flat_weights), weights.shape[1])
        lines += [f"{weight_id} {features[row]}\n" for weight_id, row in zip(ids, order, strict=False)]
        flat_weights += weights[1:][order].ravel().tolist()
    sections = [
        f"version: {_VERSION}\ncost-factor: 1\nmaxid: {len(flat_weights)}\nxsize: {count_columns(model.templates)}\n",
        "".join(f"{label}\n" for label in model.labels),
        "".join(f"{template.line}\n" for template in model.templates),
        "".join(lines),
        "%.16f\n" * len(flat_weights) % tuple(flat_weights),
    ]
    return "\n".join(sections)


def read_model(path: Path, encoding: str) -> TextModel:
    """Parse and validate the text model at `path`, and multiply its weights by its cost factor."""
    if path.is_file():  # A pipe can be read only once.
        with path.open("rb") as file:
            if file.read(len(_BINARY_MAGIC)) == _BINARY_MAGIC:
                raise MccwsError(
                    f"{path}: this is a binary CRF++ model. Only its text models are read: `crf_learn -t` writes one, "
                    "as MODEL.txt, when it trains"
                )
    text = "".join(read_blocks(path, encoding, "--encoding"))
    texts = text.rstrip().split("\n\n", len(_SECTIONS) - 1)
    sections = [section.split("\n") for section in texts]
    first_line_numbers = np.cumsum([1, *(len(section) + 1 for section in sections)]).tolist()

    def make_error(section: int, index: int, message: str) -> MccwsError:
        return MccwsError(f"{path}:{first_line_numbers[section] + index}: the model is corrupt: {message}")

    if not text.startswith("version:"):
        raise MccwsError(f"{path}:1: this is not a CRF++ text model, which starts with `version:`")
    if len(sections) < len(_SECTIONS):
        raise make_error(len(sections), -2, f"it ends before its {_SECTIONS[len(sections)]}")
    header, labels, template_lines, feature_lines, weight_lines = sections
    fields = {key: (index, value) for index, (key, _, value) in enumerate(line.partition(":") for line in header)}
    header_values = {}
    for key in ("maxid", "xsize", "cost-factor"):
        index, value = fields.get(key, (0, ""))
        header_values[key] = _parse_float(value)
        if not 0 <= header_values[key] < 1e12:
            raise make_error(_HEADER, index, f"expected `{key}:` and a number")
    if len(labels) > MAX_LABELS:
        raise make_error(_LABELS, MAX_LABELS, f"a model has at most {MAX_LABELS} labels")
    if repeated := [index for index, label in enumerate(labels) if labels.index(label) < index]:
        raise make_error(_LABELS, repeated[0], "this label is repeated")
    templates = parse_templates(
        enumerate(template_lines, first_line_numbers[_TEMPLATES]), path, int(header_values["xsize"])
    )

    try:
        flat_weights = np.array(weight_lines, np.float64)
    except ValueError:
        flat_weights = np.array([*map(_parse_float, weight_lines)])
    if not (is_valid := abs(flat_weights) < 1e6).all():
        raise make_error(_WEIGHTS, int(is_valid.argmin()), "expected a weight")
    if len(flat_weights) != header_values["maxid"]:
        raise make_error(
            _WEIGHTS,
            len(flat_weights) - 1,
            f"it has {len(flat_weights):,} weights, and its header says {header_values['maxid']:,.0f}",
        )

    features: tuple[list[str], list[str]] = ([], [])
    starts: tuple[list[int], list[int]] = ([], [])
    widths = (len(labels), len(labels) ** 2)
    prefixes = tuple(template.literals[0] for template in templates)
    for index, line in enumerate(feature_lines):
        weight_id, _, feature = line.partition(" ")
        is_bigram = feature[:1] == "B"
        if not (
            weight_id.isdecimal()
            and len(weight_id) < 13
            and int(weight_id) + widths[is_bigram] <= len(flat_weights)
            and feature
        ):
            raise make_error(_FEATURES, index, "expected the id of a weight, and a feature")
        if not feature.startswith(prefixes):
            raise make_error(_FEATURES, index, "no template generates this feature")
        features[is_bigram].append(feature)
        starts[is_bigram].append(int(weight_id))
    if (expected_count := sum(len(ids) * width for ids, width in zip(starts, widths, strict=True))) != len(
        flat_weights
    ):
        raise make_error(
            _FEATURES,
            0,
            f"with {len(labels)} labels its features need {expected_count:,} weights, not {len(flat_weights):,}",
        )
    weight_indices = [
        np.array(ids, np.int64)[:, None] + np.arange(width) for ids, width in zip(starts, widths, strict=True)
    ]
    if not (
        reference_counts := np.bincount(np.concatenate(weight_indices, axis=None), minlength=len(flat_weights))
    ).all():
        raise make_error(_FEATURES, 0, f"no feature has the id {reference_counts.argmin()}, and another id is repeated")
    flat_weights *= header_values["cost-factor"]
    tables = (np.pad(flat_weights[indices], [(1, 0), (0, 0)]) for indices in weight_indices)
    return TextModel(labels, templates, features, Weights(*tables))


def _parse_float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
