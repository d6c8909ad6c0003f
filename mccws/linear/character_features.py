"""Template features for segmentation, over three columns: the normalized character, its class and the criterion."""

from typing import NamedTuple

import numpy as np

from mccws.jit.decorators import jit_entry_point, jit_no_refcount
from mccws.linear.templates import (
    FACTOR,
    HASH,
    HASH_BASE,
    MAX_ROW_OFFSET,
    PADDING_TOKENS,
    Template,
    compile_templates,
    count_templates,
    hash_strings,
    write_keys,
)
from mccws.text.normalization import is_han

CHARACTER, CLASS, CRITERION = range(COLUMN_COUNT := 3)
BLOCK_LENGTH = 128  # The characters per call of `write_character_keys`.

_DIGIT, _LOWER_CASE, _UPPER_CASE = map(ord, "0aA")
_HAN, _OTHER = ord("H"), ord("P")


class CharacterTemplates(NamedTuple):
    """Compiled unigram templates, and the hashes of PADDING_TOKENS."""

    steps: np.ndarray
    padding_hashes: np.ndarray  # int64 [2, 2 * MAX_ROW_OFFSET]


def compile_character_templates(templates: list[Template]) -> CharacterTemplates:
    """Compile the unigram templates among `templates`."""
    unigrams = [template for template in templates if template.line[0] == "U"]
    return CharacterTemplates(compile_templates(unigrams), hash_strings(PADDING_TOKENS))


@jit_no_refcount
def _classify_character(normalized: int) -> int:
    if normalized == _DIGIT or normalized == _LOWER_CASE or normalized == _UPPER_CASE:
        return normalized
    return _HAN if is_han(normalized) else _OTHER


@jit_no_refcount
def write_character_keys(
    templates: CharacterTemplates,
    line: np.ndarray,
    start: int,
    criterion: int,
    token_hashes: np.ndarray,
    keys: np.ndarray,
) -> int:
    """Fill `keys` [templates, BLOCK_LENGTH] for the characters of `line` from `start`, and return their count.

    `token_hashes` is a scratch buffer, int64 [COLUMN_COUNT, 2, BLOCK_LENGTH + 2 * MAX_ROW_OFFSET].
    """
    length = min(len(line) - start, BLOCK_LENGTH)
    for token in range(length + 2 * MAX_ROW_OFFSET):
        index = start + token - MAX_ROW_OFFSET
        if 0 <= index < len(line):
            token_hashes[CHARACTER, HASH, token], token_hashes[CLASS, HASH, token] = (
                line[index] + 1,
                _classify_character(line[index]) + 1,
            )
            token_hashes[CRITERION, HASH, token] = criterion + 1
            for column in range(COLUMN_COUNT):
                token_hashes[column, FACTOR, token] = HASH_BASE
        else:
            padding_index = MAX_ROW_OFFSET + (index if index < 0 else index - len(line))
            for column in range(COLUMN_COUNT):
                token_hashes[column, HASH, token] = templates.padding_hashes[HASH, padding_index]
                token_hashes[column, FACTOR, token] = templates.padding_hashes[FACTOR, padding_index]
    write_keys(templates.steps, token_hashes, length, keys)
    return length


@jit_entry_point
def make_character_keys(
    templates: CharacterTemplates, normalized: np.ndarray, line_offsets: np.ndarray, criterion: int
) -> np.ndarray:
    """Return the feature keys, int64 [characters, templates], of the lines that `line_offsets` delimits."""
    template_count = count_templates(templates.steps)
    result, keys = (
        np.empty((line_offsets[-1], template_count), np.int64),
        np.empty((template_count, BLOCK_LENGTH), np.int64),
    )
    token_hashes = np.empty((COLUMN_COUNT, 2, BLOCK_LENGTH + 2 * MAX_ROW_OFFSET), np.int64)
    for index in range(len(line_offsets) - 1):
        line = normalized[line_offsets[index] : line_offsets[index + 1]]
        for start in range(0, len(line), BLOCK_LENGTH):
            for position in range(write_character_keys(templates, line, start, criterion, token_hashes, keys)):
                for template in range(template_count):
                    result[line_offsets[index] + start + position, template] = keys[template, position]
    return result
