"""Inference with a template model: a character's emissions are the sum of its features' weights."""

from typing import NamedTuple

import numpy as np

from mccws.jit.decorators import jit_entry_point
from mccws.jit.hash_map import build_hash_map, find_slot, prefetch_slot
from mccws.linear.character_features import (
    BLOCK_LENGTH,
    COLUMN_COUNT,
    CharacterTemplates,
    compile_character_templates,
    write_character_keys,
)
from mccws.linear.templates import MAX_ROW_OFFSET, parse_templates
from mccws.runtime.backends.quantization import INT16_MAX

_BEGIN, _MIDDLE, _END, _SINGLE = range(4, 8)  # The columns of `int16_view`; the first four hold the key.
_PREFETCH_DISTANCE = 3


class TemplateWeights(NamedTuple):
    """Compiled feature templates, and their quantized weights."""

    templates: CharacterTemplates
    table: np.ndarray  # A hash map from a feature's key to its four int16 weights, in one cache line.
    int16_view: np.ndarray  # The same memory as int16 [slots, 8].
    scale: np.float32


def build_template_weights(
    lines: tuple[str, ...], saved_weights: dict[str, np.ndarray], temperature: float
) -> TemplateWeights:
    """Compile the template `lines`, and quantize `saved_weights` divided by `temperature`."""
    templates = compile_character_templates(parse_templates(enumerate(lines, 1), "the model's templates", COLUMN_COUNT))
    weights = saved_weights["features"].astype(np.float32)
    scale = abs(weights).max(initial=1) / INT16_MAX
    table = build_hash_map(saved_weights["keys"], np.rint(weights / scale).astype(np.int16).view(np.int64).ravel())
    return TemplateWeights(templates, table, table.view(np.int16), np.float32(scale / temperature))


@jit_entry_point
def compute_template_emissions(
    weights: TemplateWeights, line: np.ndarray, criterion: int, emissions: np.ndarray
) -> None:
    """Fill `emissions` [characters, 4] for `line`, normalized code points, under the criterion of that index."""
    template_count, int16_view = weights.templates.steps[-1, 0] + 1, weights.int16_view
    token_hashes = np.empty((COLUMN_COUNT, 2, BLOCK_LENGTH + 2 * MAX_ROW_OFFSET), np.int64)
    keys = np.empty((template_count, BLOCK_LENGTH), np.int64)
    for start in range(0, len(line), BLOCK_LENGTH):
        length = write_character_keys(weights.templates, line, start, criterion, token_hashes, keys)
        for position in range(min(length, _PREFETCH_DISTANCE)):
            for template in range(template_count):
                prefetch_slot(weights.table, keys[template, position])
        for position in range(length):
            begin = middle = end = single = 0
            for template in range(template_count):
                prefetch_slot(weights.table, keys[template, min(position + _PREFETCH_DISTANCE, length - 1)])
                slot = np.uint64(find_slot(weights.table, keys[template, position]))
                begin, middle = begin + int16_view[slot, _BEGIN], middle + int16_view[slot, _MIDDLE]
                end, single = end + int16_view[slot, _END], single + int16_view[slot, _SINGLE]
            row, scale = emissions[start + position], weights.scale
            row[0], row[1], row[2], row[3] = begin * scale, middle * scale, end * scale, single * scale
