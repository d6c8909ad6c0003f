"""The columns of a word that feature templates read, and the keys of its features. Training uses the same kernels."""

from typing import NamedTuple

import numpy as np

from mccws.jit.decorators import jit_entry_point, jit_no_refcount, jit_with_refcount
from mccws.jit.static_hash_table import EMPTY_STRING_HASH, extend_hash, lookup_value
from mccws.linear.templates import FACTOR, HASH, HASH_BASE, MAX_ROW_OFFSET, make_keys
from mccws.text.normalization import (
    CAPITAL,
    DIGIT,
    LETTER,
    LINE_BREAK,
    PICTOGRAPH,
    CharacterTable,
    is_han,
    is_space,
    normalize_code_point,
)

COLUMN_COUNT = 16
(
    WORD,  # Equal for all words that the gold corpus lacks.
    FIRST_CHARACTER,
    LAST_CHARACTER,
    PREFIX,  # The first two characters of a longer word.
    SUFFIX,
    SHAPE,  # The word type, the length and any reduplication.
    TAG_PROFILE,  # The word's three most frequent tags, and its count level.
    TAG_PAIR,  # Its two most frequent tags.
    TOP_TAG,
    JIEBA_TAG,
    CLUSTER,  # Of words that have similar neighbors in raw text.
    CHARACTER_TAGS,  # The most frequent tags of its first and last characters as words.
    AFFIX_TAGS,  # The same for PREFIX and SUFFIX.
    PREVIOUS_VERB,  # The nearest earlier word of the clause that is mostly a verb or a preposition.
    NEXT_FUNCTION_WORD,  # The nearest later word that is not mostly a noun or a modifier, or its tag.
    PREDICTED_TAG,
) = range(COLUMN_COUNT)

# The columns of `TagDictionary.attributes`. A tag is stored as its index plus 1, so 0 means none.
FIRST_TAG, SECOND_TAG, THIRD_TAG, COUNT_LEVEL, DICTIONARY_TAG, CLUSTER_ID = range(ATTRIBUTE_COUNT := 6)
PSEUDO_LABELED = 128  # This bit of COUNT_LEVEL is set if the counts come from a teacher's labels.
_UNAMBIGUOUS_LEVEL = 15  # The highest COUNT_LEVEL of gold: a frequent word that nearly always has its first tag.
HAN_WORD, NUMBER, FOREIGN_WORD, SYMBOL = range(WORD_TYPE_COUNT := 4)
NOMINAL, VERBAL, FUNCTIONAL, PUNCTUATION = range(4)  # The values of `TagDictionary.tag_groups`.

_MAX_SEQUENCE_LENGTH, _MAX_SHAPE_LENGTH = 256, 5
_FULL_STOP, _EXCLAMATION_MARK, _QUESTION_MARK, _HAN_ZERO = map(ord, "。!?〇")


class TagDictionary(NamedTuple):
    """The tags that each known word takes, by its normalized spelling."""

    character_table: CharacterTable
    table: np.ndarray  # A static hash table from a word to its row of `attributes`.
    attributes: np.ndarray  # uint8 [rows, ATTRIBUTE_COUNT]; row 0 is for an unknown word.
    tag_groups: np.ndarray  # uint8 [256], indexed as the tags of `attributes` are


@jit_entry_point
def find_sequences(
    character_table: CharacterTable, code_points: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the words that are not blank, and the offsets of the sentences among those."""
    word_indices, offsets = np.empty(len(starts), np.int64), np.zeros(len(starts) + 1, np.int64)
    word_count = sequence_count = previous_end = 0
    for index in range(len(starts)):
        start, end = starts[index], ends[index]
        while start < end and is_space(character_table.classes[code_points[start]]):
            start += 1
        if start == end:
            continue
        is_start = not word_count or word_count - offsets[sequence_count - 1] == _MAX_SEQUENCE_LENGTH
        for offset in range(max(previous_end - 1, 0), start):
            code = character_table.normal[code_points[offset]]
            is_start |= (code == _FULL_STOP) | (code == _EXCLAMATION_MARK) | (code == _QUESTION_MARK)
            is_start |= character_table.classes[code] == LINE_BREAK
        offsets[sequence_count] = word_count
        word_indices[word_count], previous_end = index, end
        word_count, sequence_count = word_count + 1, sequence_count + is_start
    offsets[sequence_count] = word_count
    return word_indices[:word_count], offsets[: sequence_count + 1]


@jit_no_refcount
def _hash_word(character_table: CharacterTable, code_points: np.ndarray, start: int, end: int) -> np.uint64:
    state = EMPTY_STRING_HASH
    for index in range(start, end):
        state = extend_hash(state, normalize_code_point(character_table, code_points[index]))
    return state


@jit_no_refcount
def _classify_word(character_table: CharacterTable, code_points: np.ndarray, start: int, end: int) -> int:
    word_type = SYMBOL
    for index in range(start, end):
        code, char_class = character_table.normal[code_points[index]], character_table.classes[code_points[index]]
        if is_han(code) or code == _HAN_ZERO:
            return HAN_WORD
        if (char_class == LETTER) | (char_class == CAPITAL):
            word_type = FOREIGN_WORD
        elif char_class == DIGIT and word_type == SYMBOL:
            word_type = NUMBER
    return SYMBOL if character_table.classes[code_points[start]] == PICTOGRAPH else word_type


@jit_with_refcount
def make_columns(
    dictionary: TagDictionary, code_points: np.ndarray, starts: np.ndarray, ends: np.ndarray, word_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the padded token hashes that `make_keys` takes, and the word types, for the sequence `word_indices`."""
    character_table, table, attributes, tag_groups = dictionary
    columns = np.zeros((COLUMN_COUNT, 2, len(word_indices) + 2 * MAX_ROW_OFFSET), np.int64)
    word_types, groups = np.empty(len(word_indices), np.uint8), np.empty(len(word_indices), np.uint8)
    for column in range(COLUMN_COUNT):
        for token in range(columns.shape[2]):
            columns[column, FACTOR, token] = HASH_BASE
    previous_verb = 0
    for index in range(len(word_indices)):
        token, start, end = MAX_ROW_OFFSET + index, starts[word_indices[index]], ends[word_indices[index]]
        word, length = _hash_word(character_table, code_points, start, end), end - start
        row = lookup_value(table, word)
        first_tag, level = np.int64(attributes[row, FIRST_TAG]), np.int64(attributes[row, COUNT_LEVEL])
        tag_pair = first_tag << 8 | attributes[row, SECOND_TAG]
        word_types[index] = word_type = _classify_word(character_table, code_points, start, end)
        is_gold = first_tag > 0 and level < PSEUDO_LABELED
        columns[WORD, HASH, token] = np.int64(word) if is_gold else 1 + word_type
        columns[TAG_PROFILE, HASH, token] = 1 + ((tag_pair << 8 | attributes[row, THIRD_TAG]) << 8 | level)
        columns[TAG_PAIR, HASH, token], columns[TOP_TAG, HASH, token] = 1 + tag_pair, 1 + first_tag
        columns[JIEBA_TAG, HASH, token] = 1 + 2 * np.int64(attributes[row, DICTIONARY_TAG]) + is_gold
        columns[CLUSTER, HASH, token] = 1 + np.int64(attributes[row, CLUSTER_ID])
        for size in range(1, min(length, 3)):
            prefix = _hash_word(character_table, code_points, start, start + size)
            suffix = _hash_word(character_table, code_points, end - size, end)
            columns[FIRST_CHARACTER if size == 1 else PREFIX, HASH, token] = np.int64(prefix)
            columns[LAST_CHARACTER if size == 1 else SUFFIX, HASH, token] = np.int64(suffix)
            prefix_tag = np.int64(attributes[lookup_value(table, prefix), FIRST_TAG])
            affix_tags = prefix_tag << 8 | attributes[lookup_value(table, suffix), FIRST_TAG]
            columns[CHARACTER_TAGS if size == 1 else AFFIX_TAGS, HASH, token] = 1 + affix_tags
        if length == 1:
            columns[FIRST_CHARACTER, HASH, token] = columns[LAST_CHARACTER, HASH, token] = np.int64(word)
        shape = min(length, _MAX_SHAPE_LENGTH) * WORD_TYPE_COUNT + word_type
        shape = 2 * shape + (length > 1 and code_points[end - 1] == code_points[end - 2])
        shape = 2 * shape + (length > 2 and code_points[start] == code_points[end - 2])
        columns[SHAPE, HASH, token] = shape
        columns[PREVIOUS_VERB, HASH, token] = previous_verb
        groups[index] = PUNCTUATION if word_type == SYMBOL else tag_groups[first_tag]
        if groups[index] == VERBAL or groups[index] == PUNCTUATION:
            previous_verb = columns[WORD, HASH, token]
    next_word = 0
    for index in range(len(word_indices) - 1, -1, -1):
        columns[NEXT_FUNCTION_WORD, HASH, MAX_ROW_OFFSET + index] = next_word
        if groups[index] != NOMINAL:
            next_word = columns[TAG_PAIR if groups[index] == VERBAL else WORD, HASH, MAX_ROW_OFFSET + index]
    return columns, word_types


@jit_with_refcount
def make_feature_keys(steps: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return uint64 [templates, words]: the feature keys, mixed so that their high bits can index a table."""
    keys = make_keys(steps, columns).view(np.uint64)
    for template in range(len(keys)):
        for index in range(keys.shape[1]):
            keys[template, index] = extend_hash(keys[template, index], 0)
    return keys


@jit_no_refcount
def get_unambiguous_tag(columns: np.ndarray, index: int) -> int:
    """Return the tag of word `index` if it is frequent in the gold corpus and has no second tag, and otherwise -1."""
    profile = columns[TAG_PROFILE, HASH, MAX_ROW_OFFSET + index] - 1
    return (profile >> 24) - 1 if profile & 0xFFFFFF == _UNAMBIGUOUS_LEVEL else -1


@jit_no_refcount
def write_predicted_tags(columns: np.ndarray, tags: np.ndarray) -> None:
    """Fill the column PREDICTED_TAG, which the templates of the name CRF read."""
    for index in range(len(tags)):
        columns[PREDICTED_TAG, HASH, MAX_ROW_OFFSET + index] = 1 + tags[index]
