"""Lexicon matching in normalized text, and the encoding of lexicon categories.

A word's category under one criterion has three parts: its status in that criterion's corpus, its quantized
cross-corpus score, and its frequency level in jieba's dictionary. Category 0 means that no source has the word.
`mccws.training.lexicon` computes the categories, and `features.vocabulary` turns them into lexicon features.
"""

from typing import NamedTuple

import numpy as np

from mccws.jit.decorators import jit_no_refcount
from mccws.jit.static_hash_table import EMPTY_STRING_HASH, extend_hash, lookup_value

MAX_WORD_LENGTH = 10

UNSEEN, ALWAYS_SPLIT, IN_WORD_LIST, IN_WORD_LIST_BUT_SPLIT, SELDOM_WORD, OFTEN_WORD, RARE_WORD, COMMON_WORD = range(8)
CORPUS_STATUS_COUNT, CROSS_CORPUS_LEVEL_COUNT, DICTIONARY_LEVEL_COUNT = CATEGORY_SHAPE = (8, 8, 4)
CATEGORY_COUNT = CORPUS_STATUS_COUNT * CROSS_CORPUS_LEVEL_COUNT * DICTIONARY_LEVEL_COUNT
MAX_DICTIONARY_TAGS = 64  # The limit on the part-of-speech ids of jieba's dictionary, which start at 1.

# A table value is `row << 1 | IS_PREFIX`: the word's row of categories (0 for a prefix that is not a word), and
# whether a longer word starts with this string.
IS_PREFIX = 1
MATCH_START, MATCH_END, MATCH_ROW = range(MATCH_COLUMN_COUNT := 3)  # The columns of an array of lexicon matches.


class Category(NamedTuple):
    """The three parts of lexicon categories, as arrays of one shape."""

    corpus_status: np.ndarray
    cross_corpus_level: np.ndarray
    dictionary_level: np.ndarray


def pack_category(
    corpus_status: np.ndarray, cross_corpus_level: np.ndarray, dictionary_level: np.ndarray
) -> np.ndarray:
    """Combine the three parts, which are broadcast, into categories. uint8 parts give uint8 categories."""
    return (corpus_status * CROSS_CORPUS_LEVEL_COUNT + cross_corpus_level) * DICTIONARY_LEVEL_COUNT + dictionary_level


def unpack_category(categories: np.ndarray) -> Category:
    """Split `categories` into their three parts, which keep its dtype."""
    remainder, dictionary_level = np.divmod(categories, DICTIONARY_LEVEL_COUNT)
    corpus_status, cross_corpus_level = np.divmod(remainder, CROSS_CORPUS_LEVEL_COUNT)
    return Category(corpus_status, cross_corpus_level, dictionary_level)


@jit_no_refcount
def find_lexicon_matches(table: np.ndarray, normalized: np.ndarray, start: int, end: int, matches: np.ndarray) -> int:
    """Find the lexicon words of two or more characters in `normalized[start:end]`, and return their count.

    `matches` is the output buffer, int32 [MAX_WORD_LENGTH * characters, MATCH_COLUMN_COUNT].
    """
    count = 0
    for word_start in range(start, end - 1):
        state = extend_hash(EMPTY_STRING_HASH, normalized[word_start])
        for last in range(word_start + 1, min(word_start + MAX_WORD_LENGTH, end)):
            state = extend_hash(state, normalized[last])
            value = lookup_value(table, state)
            matches[count, MATCH_START], matches[count, MATCH_END] = word_start, last + 1
            matches[count, MATCH_ROW] = value >> 1
            count += value > IS_PREFIX
            if not value & IS_PREFIX:
                break
    return count
