"""Finds the lexicon entries that consist of several whole words of a path, and decides which are terms."""

import numpy as np

from mccws.features import lexicon
from mccws.features.lexicon import CATEGORY_COUNT, IS_PREFIX, MAX_WORD_LENGTH, unpack_category
from mccws.jit.decorators import jit_no_refcount
from mccws.jit.static_hash_table import EMPTY_STRING_HASH, extend_hash, lookup_value
from mccws.runtime.lattice import Lattice
from mccws.text.normalization import is_han
from mccws.text.tags import END, SINGLE, get_position_tag

# The columns of an array of runs, int16 [positions, RUN_COLUMN_COUNT]. Each is a bit set of the lengths of the runs
# that start at a position: all lexicon entries, those that are likely words, and the established terms and names.
KNOWN, LIKELY, TERM = range(RUN_COLUMN_COUNT := 3)

_MIN_CROSS_CORPUS_LEVEL = 4
_CORPUS_STATUS, _CROSS_CORPUS_LEVEL, _DICTIONARY_LEVEL = unpack_category(np.arange(CATEGORY_COUNT, dtype=np.uint8))
IS_LIKELY_WORD = (
    (_CORPUS_STATUS >= lexicon.RARE_WORD)
    | (_CORPUS_STATUS == lexicon.IN_WORD_LIST)
    | (_CROSS_CORPUS_LEVEL >= _MIN_CROSS_CORPUS_LEVEL)
    | (_DICTIONARY_LEVEL > 0)
)


@jit_no_refcount
def find_word_runs(
    words: np.ndarray, categories: np.ndarray, criterion: int, lattice: Lattice, path: np.ndarray, runs: np.ndarray
) -> int:
    """Fill `runs`, which is all zeros, with the runs of Han words of `path`. Return the number of terms.

    `words` and `categories` are the lexicon's tables.
    """
    emissions, _, offsets, normalized = lattice
    term_count = 0
    for start in range(len(path) - 1):
        if (start and path[start - 1] < END) or not is_han(normalized[start]):
            continue
        state, has_boundary = extend_hash(EMPTY_STRING_HASH, normalized[start]), False
        for last in range(start + 1, min(start + MAX_WORD_LENGTH, len(path))):
            if not is_han(normalized[last]) or offsets[last] - offsets[start] != last - start:
                break
            state = extend_hash(state, normalized[last])
            has_boundary |= path[last - 1] >= END
            if not has_boundary:
                continue
            value = lookup_value(words, state)
            if value > IS_PREFIX and path[last] >= END:
                row, length = value >> 1, last + 1 - start
                is_compound = path[start] != SINGLE and path[last] != SINGLE
                is_term = _is_term(categories, row, length, is_compound, _has_forced_word(emissions, start, last + 1))
                runs[start, KNOWN] |= 1 << length
                runs[start, LIKELY] |= (is_term or IS_LIKELY_WORD[categories[row, criterion]]) << length
                runs[start, TERM] |= is_term << length
                term_count += is_term
            if not value & IS_PREFIX:
                break
    return term_count


@jit_no_refcount
def _has_forced_word(emissions: np.ndarray, start: int, end: int) -> bool:
    """Whether a constraint forbids `start:end` as one word. Between Han characters, only a user's constraint does."""
    is_forbidden = False
    for position in range(start, end):
        is_forbidden |= emissions[position, get_position_tag(position, start, end)] == -np.inf
    return is_forbidden


@jit_no_refcount
def _is_term(categories: np.ndarray, row: int, length: int, is_compound: bool, has_entry: bool) -> bool:
    """Whether a lexicon entry is an established term or name. `is_compound`: neither edge word is one character.

    If the run `has_entry` of the user's, only jieba's dictionary may absorb that entry, as it does in jieba.
    The rules were chosen on dev sets, for agreement with jieba's granularity at an unchanged crossing rate.
    """
    dictionary_level = word_count = occurrence_count = 0  # The counts are of corpora.
    for criterion in range(categories.shape[1]):
        category = categories[row, criterion]
        status, dictionary_level = _CORPUS_STATUS[category], max(dictionary_level, _DICTIONARY_LEVEL[category])
        word_count += status >= lexicon.OFTEN_WORD
        occurrence_count += status != lexicon.UNSEEN and status != lexicon.IN_WORD_LIST
    if length == 2:
        return dictionary_level > 1 and word_count > 1
    if dictionary_level > 0 or has_entry:
        return dictionary_level > 0
    # A string that only a word list has is a technical term or a name; a corpus would hold an ordinary phrase.
    return occurrence_count == 0 or (is_compound and word_count > (length < 5))
