"""The default rules, which hold under every criterion.

Each boundary gets the id of the first rule that applies to it: whitespace, grapheme clusters and emoji, then terms,
then clause punctuation.
"""

import numpy as np

from mccws.constraints.rule_ids import CLAUSE_PUNCTUATION, CLUSTER, ISOLATED_CLUSTER, RULE_CONSTRAINTS, WHITESPACE
from mccws.constraints.terms import PADDING, SUBSCRIPT_OR_SUPERSCRIPT, RuleText, label_boundaries, label_term
from mccws.jit.decorators import jit_entry_point, jit_no_refcount
from mccws.text.normalization import (
    CAPITAL,
    DIGIT,
    EXTENDER,
    JOINER,
    LETTER,
    OTHER,
    PICTOGRAPH,
    PREFIX,
    REGIONAL_INDICATOR,
    SPACE,
    CharacterTable,
    is_han,
    is_space,
)

_KEYCAP, _EMOJI_STYLE = 0x20E3, 0xFE0F
_CLAUSE_PUNCTUATION = tuple(map(ord, ",。、;:!?︰"))
_REPEATABLE_PUNCTUATION = tuple(map(ord, "。:!?"))  # Whether 。。。, :: or ?! is one word is the criterion's choice.


@jit_entry_point
def compute_default_boundaries(character_table: CharacterTable, codes: np.ndarray) -> np.ndarray:
    """Return the constraint on each boundary, as int8 [characters + 1]."""
    boundaries = compute_rule_ids(character_table, codes)
    for index in range(len(boundaries)):
        boundaries[index] = RULE_CONSTRAINTS[boundaries[index]]
    return boundaries


@jit_entry_point
def compute_rule_ids(character_table: CharacterTable, codes: np.ndarray) -> np.ndarray:
    """Return the id of the rule that decides each boundary, as int8 [characters + 1]."""
    size = len(codes) + PADDING
    labels = np.zeros(2 * size, np.int8)  # One allocation for two arrays: on a short text, allocations dominate.
    text = RuleText(codes, np.zeros(size, np.int32), labels[:size], labels[size:])
    _label_clusters(character_table, text)
    _label_terms_and_punctuation(text)
    return text.rule_ids[: len(codes) + 1]


@jit_no_refcount
def _label_clusters(character_table: CharacterTable, text: RuleText) -> None:
    """Label whitespace, grapheme clusters and emoji, and fill `text.normal` and `text.classes`."""
    codes, normal, classes, rule_ids = text
    base = previous = SPACE  # The classes of the last cluster's first code point, and of the last code point.
    is_flag_open = False
    for index in range(len(codes)):
        code = codes[index]
        if base == OTHER and previous == OTHER and is_han(code) and character_table.classes[code] == OTHER:
            normal[index] = code  # Fast path: no rule here applies, and no later rule reads a Han normal form.
            continue
        char_class = PICTOGRAPH if _starts_keycap(codes, index) else character_table.classes[code]
        extends = not is_space(previous) and (
            char_class in (EXTENDER, JOINER)
            or (char_class == PICTOGRAPH and previous == JOINER and base == PICTOGRAPH)
            or (char_class == REGIONAL_INDICATOR and is_flag_open)
        )
        if is_space(char_class) or is_space(previous):
            rule_ids[index] = WHITESPACE
        elif extends or previous == PREFIX:
            rule_ids[index] = CLUSTER
        elif char_class in (PICTOGRAPH, REGIONAL_INDICATOR) or base in (
            PICTOGRAPH,
            REGIONAL_INDICATOR,
            EXTENDER,
            JOINER,
        ):
            rule_ids[index] = ISOLATED_CLUSTER
        is_flag_open = char_class == REGIONAL_INDICATOR and not is_flag_open
        previous = char_class
        if extends:
            normal[index], classes[index] = normal[index - 1], classes[index - 1]
        else:
            base, normal[index] = char_class, character_table.normal[code]
            is_raised_or_lowered = code in (0xB2, 0xB3, 0xB9) or 0x2070 <= code <= 0x209C
            classes[index] = SUBSCRIPT_OR_SUPERSCRIPT if is_raised_or_lowered else char_class
    rule_ids[len(codes)] = WHITESPACE


@jit_no_refcount
def _starts_keycap(codes: np.ndarray, index: int) -> bool:
    if codes[index] > 0x39 or index + 1 == len(codes) or codes[index] <= 0x20:
        return False
    styled = codes[index + 1] == _EMOJI_STYLE and index + 2 < len(codes)
    return codes[index + 1 + styled] == _KEYCAP


@jit_no_refcount
def _label_terms_and_punctuation(text: RuleText) -> None:
    normal, index = text.normal, np.intp(0).item()  # numba would compile `label_term` again for a literal 0.
    while index < len(text.codes):
        end = index + 1
        if is_han(normal[index]):
            pass
        elif text.classes[index] in (LETTER, CAPITAL, DIGIT, SUBSCRIPT_OR_SUPERSCRIPT):
            end = label_term(text, index)
        elif normal[index] in _CLAUSE_PUNCTUATION:
            while normal[index] in _REPEATABLE_PUNCTUATION and normal[end] in _REPEATABLE_PUNCTUATION:
                end += 1
            label_boundaries(text, index, index, CLAUSE_PUNCTUATION)
            label_boundaries(text, end, end, CLAUSE_PUNCTUATION)
        index = end
