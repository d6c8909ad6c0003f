"""`write_lexicon_features` against a lookup of every substring in a dict."""

import random

import numba
import numpy as np
import pytest

from mccws.features.lexicon import CATEGORY_COUNT, IS_PREFIX, MAX_WORD_LENGTH
from mccws.features.vocabulary import (
    LENGTH_CLASS_COUNT,
    LEXICON_FEATURE_COUNT,
    MAX_LEXICON_FEATURES_PER_CHARACTER,
    WORD_POSITION_COUNT,
    FeatureConfig,
    Vocabulary,
    build_feature_tables,
    hash_bigrams,
    write_lexicon_features,
)
from mccws.jit.static_hash_table import hash_spans
from mccws.text.chunks import MAX_WINDOW_LENGTH

VARIANT_COUNT, SENTINEL = 3, -1


@numba.njit
def extract_features(tables, window, variant, features):
    hashes = np.empty(len(window), np.uint64)
    hash_bigrams(tables, window, hashes)
    return write_lexicon_features(tables, window, variant, hashes, features)


def encode_text(text):
    return np.array([*map(ord, text)], np.int32)


def build_tables(rows_by_word, categories, channels):
    prefixes = {word[:end] for word in rows_by_word for end in range(2, len(word))}
    strings = sorted(prefixes | rows_by_word.keys())
    lengths = np.array([*map(len, strings)])
    hashes = hash_spans(encode_text("".join(strings)), lengths.cumsum() - lengths, lengths)
    values = [rows_by_word.get(string, 0) << 1 | IS_PREFIX * (string in prefixes) for string in strings]
    entries = np.sort(hashes | np.array(values, np.uint64))
    vocabulary = Vocabulary(np.zeros(0, np.int32), np.zeros(0, np.uint64), entries, categories)
    return build_feature_tables(vocabulary, VARIANT_COUNT, FeatureConfig(channels=channels))


def generate_expected_features(text, rows_by_word, categories):
    """Yield [token, feature id]. `categories` is one variant's, [rows, channels]."""
    for start in range(len(text)):
        for length in range(2, min(MAX_WORD_LENGTH, len(text) - start) + 1):
            row = rows_by_word.get(text[start : start + length], 0)
            for channel, category in enumerate(categories[row].tolist()):
                word_class = category * LENGTH_CLASS_COUNT + min(length - 2, LENGTH_CLASS_COUNT - 1)
                begin_id = channel * LEXICON_FEATURE_COUNT + word_class * WORD_POSITION_COUNT
                for index, position in enumerate([0, *[1] * (length - 2), 2] if category else ()):
                    yield [start + index + 1, begin_id + position]


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("alphabet", "zero_ratio"), [("哈", 0), ("哈啊", 0.3), ("哈啊𠮷a", 0.3)], ids=ascii)
def test_features_equal_those_of_a_substring_lookup(alphabet, zero_ratio, channels):
    """With one letter and no zero category, every substring matches, which is the maximum feature count."""
    rng, numpy_rng = random.Random(0), np.random.default_rng(0)
    words = sorted({"".join(rng.choices(alphabet, k=rng.randint(2, MAX_WORD_LENGTH))) for _ in range(300)})
    rows_by_word = {word: row for row, word in enumerate(words, 1)}
    categories = numpy_rng.integers(1, CATEGORY_COUNT, (1 + len(words), VARIANT_COUNT, channels), np.uint8)
    categories[0] = categories[numpy_rng.random(categories.shape) < zero_ratio] = 0
    tables = build_tables(rows_by_word, categories.reshape(len(categories), -1), channels)
    for length in (*range(MAX_WORD_LENGTH + 3), 67, MAX_WINDOW_LENGTH):
        text, variant = "".join(rng.choices(words, k=length))[:length], rng.randrange(VARIANT_COUNT)
        capacity = length * MAX_LEXICON_FEATURES_PER_CHARACTER * channels
        features = np.full((capacity + MAX_WORD_LENGTH, 2), SENTINEL, np.int32)
        count = extract_features(tables, encode_text(text), variant, features)
        expected = generate_expected_features(text, rows_by_word, categories[:, variant])
        assert sorted(features[:count].tolist()) == sorted(expected)
        assert (features[capacity:] == SENTINEL).all()
