"""Feature extraction for one window of normalized text: token ids, bigram ids and lexicon features.

`features.batches` calls these kernels for torch, and `mccws.runtime.backends.lstm` for the compiled LSTM.
"""

from typing import NamedTuple

import numpy as np

from mccws.features.lexicon import CATEGORY_COUNT, IS_PREFIX, MAX_WORD_LENGTH
from mccws.jit.decorators import jit_no_refcount
from mccws.jit.simd import prefetch
from mccws.jit.stack import allocate_on_stack
from mccws.jit.static_hash_table import EMPTY_STRING_HASH, build_static_table, compute_bucket, extend_hash, lookup_value
from mccws.text.chunks import DEFAULT_CHUNK_LENGTH, MAX_WINDOW_LENGTH
from mccws.text.normalization import CODE_POINT_COUNT

UNKNOWN_ID = 0  # The row of an unknown character, and of an unknown bigram.

# A lexicon feature encodes a matched word's category, its length class (2, 3, 4 or more), and the position of the
# character in it (begin, middle or end).
LENGTH_CLASS_COUNT, WORD_POSITION_COUNT = 4, 3
LEXICON_FEATURE_COUNT = CATEGORY_COUNT * LENGTH_CLASS_COUNT * WORD_POSITION_COUNT  # In each channel.
MAX_LEXICON_FEATURES_PER_CHARACTER = MAX_WORD_LENGTH * (MAX_WORD_LENGTH + 1) // 2
FEATURE_TOKEN, FEATURE_ID = range(2)  # The columns of an array of lexicon features.


class Vocabulary(NamedTuple):
    """A model's characters, bigrams and lexicon, in their saved form."""

    characters: np.ndarray  # int32 [characters], normalized; their token ids follow the markers'
    bigrams: np.ndarray  # uint64 [bigrams], sorted hash table entries whose values are rows from 1
    words: np.ndarray  # uint64 [words and prefixes], sorted hash table entries
    categories: np.ndarray  # uint8 [rows, variants * channels]; a saved model has one lexicon variant per criterion
    strings: np.ndarray = np.zeros(0, np.uint64)  # The wordhood n-grams, with entries like those of `words`.


class FeatureConfig(NamedTuple):
    """The settings of feature extraction."""

    markers: bool = True
    chunk_characters: int = DEFAULT_CHUNK_LENGTH
    channels: int = 1  # The categories per word and lexicon variant. A tagger has extra channels for labels.


class FeatureTables(NamedTuple):
    """The lookup tables of a Vocabulary. `bigrams`, `words` and `strings` are static hash tables."""

    token_ids: np.ndarray  # int32 [CODE_POINT_COUNT]
    bigrams: np.ndarray
    words: np.ndarray
    categories: np.ndarray
    strings: np.ndarray
    feature_config: FeatureConfig


def get_first_character_id(criterion_count: int) -> int:
    """Return the first character's token id. It follows UNKNOWN_ID, and <name> and </name> for each criterion."""
    return 1 + 2 * criterion_count


def build_feature_tables(vocabulary: Vocabulary, criterion_count: int, feature_config: FeatureConfig) -> FeatureTables:
    """Build the lookup tables for `vocabulary`."""
    token_ids = np.zeros(CODE_POINT_COUNT, np.int32)
    token_ids[vocabulary.characters] = get_first_character_id(criterion_count) + np.arange(len(vocabulary.characters))
    bigrams, words, strings = map(build_static_table, (vocabulary.bigrams, vocabulary.words, vocabulary.strings))
    return FeatureTables(token_ids, bigrams, words, vocabulary.categories, strings, feature_config)


@jit_no_refcount
def hash_bigrams(tables: FeatureTables, window: np.ndarray, hashes: np.ndarray) -> None:
    """Set `hashes[i]` to the hash of `window[i : i + 2]`, and prefetch its buckets."""
    for start in range(len(window) - 1):
        hashes[start] = state = extend_hash(extend_hash(EMPTY_STRING_HASH, window[start]), window[start + 1])
        prefetch(tables.bigrams, compute_bucket(tables.bigrams, state))
        prefetch(tables.words, compute_bucket(tables.words, state))


@jit_no_refcount
def wrap_in_markers(tables: FeatureTables, window: np.ndarray, criterion: int, tokens: np.ndarray) -> None:
    """Write <criterion>, the character ids and </criterion> to `tokens`. Without markers, criteria share one pair."""
    opening_id = 1 + 2 * criterion * tables.feature_config.markers
    tokens[0], tokens[len(window) + 1] = opening_id, opening_id + 1
    for index in range(len(window)):
        tokens[index + 1] = tables.token_ids[window[index]]


@jit_no_refcount
def write_bigrams(tables: FeatureTables, window: np.ndarray, hashes: np.ndarray, bigrams: np.ndarray) -> None:
    """Set `bigrams[i]` and `bigrams[i + 1]` to the ids of the bigrams that end and start at token i."""
    bigrams[0] = bigrams[1] = bigrams[len(window) + 1] = bigrams[len(window) + 2] = UNKNOWN_ID
    for start in range(len(window) - 1):
        bigrams[start + 2] = lookup_value(tables.bigrams, hashes[start])


@jit_no_refcount
def write_lexicon_features(
    tables: FeatureTables, window: np.ndarray, variant: int, hashes: np.ndarray, lexicon_features: np.ndarray
) -> int:
    """Write the lexicon features of `window` under lexicon variant `variant`, and return their count.

    `lexicon_features` is the output buffer, int32 [MAX_LEXICON_FEATURES_PER_CHARACTER * channels * characters, 2].
    `hashes` holds the result of `hash_bigrams`, and is overwritten.

    All prefixes grow by one character in each round, and are filtered without branches. Their cache misses then
    overlap, whereas a walk from one start at a time waits for each, and mispredicts its end.
    """
    starts = allocate_on_stack(window.shape, np.int32, MAX_WINDOW_LENGTH)
    match_starts = allocate_on_stack(window.shape, np.int32, MAX_WINDOW_LENGTH)
    rows = allocate_on_stack(window.shape, np.int32, MAX_WINDOW_LENGTH)
    count, prefix_count, channels = 0, len(window) - 1, tables.feature_config.channels
    for start in range(prefix_count):
        starts[start] = start
    for length in range(2, MAX_WORD_LENGTH + 1):
        match_count = next_count = np.uint64(0)
        for prefix in range(prefix_count):
            start, value = starts[prefix], lookup_value(tables.words, hashes[prefix])
            match_starts[match_count], rows[match_count] = start, value >> 1
            match_count += np.uint64(value > IS_PREFIX)
            prefetch(tables.categories, (value >> 1) * tables.categories.shape[1] + variant * channels)
            starts[next_count], hashes[next_count] = start, hashes[prefix]
            next_count += np.uint64(value & IS_PREFIX & (start + length < len(window)))
        prefix_count = int(np.int64(next_count))
        for prefix in range(prefix_count):
            hashes[prefix] = state = extend_hash(hashes[prefix], window[np.uint64(starts[prefix] + length)])
            prefetch(tables.words, compute_bucket(tables.words, state))
        for channel in range(channels):
            for match in range(match_count):
                category = tables.categories[np.uint32(rows[match]), np.uint64(variant * channels + channel)]
                word_class = category * LENGTH_CLASS_COUNT + min(length - 2, LENGTH_CLASS_COUNT - 1)
                begin_id = channel * LEXICON_FEATURE_COUNT + word_class * WORD_POSITION_COUNT
                for index in range(length):
                    row = np.uint64(count + index)
                    lexicon_features[row, FEATURE_TOKEN] = match_starts[match] + index + 1
                    lexicon_features[row, FEATURE_ID] = begin_id + (index > 0) + (index == length - 1)
                count += length * (category > 0)
        if not prefix_count:
            break
    return count
