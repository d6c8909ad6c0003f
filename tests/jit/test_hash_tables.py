"""The static hash table, the hash map and the word index, each against a dict."""

import random

import numba
import numpy as np
import pytest

from mccws.features.lexicon import find_lexicon_matches
from mccws.features.word_index import build_word_index
from mccws.jit.hash_map import assign_ids, build_hash_map, make_empty_hash_map
from mccws.jit.static_hash_table import build_static_table, get_entries, hash_spans, lookup_value, lookup_values

VALUE_BITS, MAX_HASH, MAX_VALUE, MAX_WORD_LENGTH = 24, 2**40 - 1, 2**24 - 1, 10

# Saved models hold words and bigrams only as these 40-bit hashes, so a change would silently empty their lexicons.
GOLDEN_HASHES = {
    "": 0x243F6A8885,
    "中": 0xFB5D38A3A6,
    "中国": 0x58FAEE992E,
    "国中": 0xCC56EE6FCB,
    "中华人民共和国": 0xDB5B5AEAD7,
    "𠮷野家": 0x648A47DF90,
    "0aA": 0x9991396578,
}


@numba.njit
def look_up_all(table, states, values):
    for index in range(len(states)):
        values[index] = lookup_value(table, states[index])


@numba.njit
def match_words(table, codes, start, end, matches):
    return find_lexicon_matches(table, codes, start, end, matches)


def encode_text(text):
    return np.array([*map(ord, text)], np.int32)


def make_spans(words):
    lengths = np.array([*map(len, words)], np.int64)
    return encode_text("".join(words)), lengths.cumsum() - lengths, lengths


def compute_reference_hash(word):
    state = 0x243F6A8885A308D3
    for character in word:
        state = ((state ^ state >> 32) + ord(character)) * 0x9E3779B97F4A7C15 % 2**64
    return state >> VALUE_BITS


def generate_words(rng, count):
    """Over three characters, so that many words are duplicates or prefixes of others."""
    return ["".join(rng.choices("天地𠮷", k=rng.randint(1, MAX_WORD_LENGTH + 2))) for _ in range(count)]


def test_hashes_equal_those_in_saved_models():
    hashes = hash_spans(*make_spans(GOLDEN_HASHES))
    assert hashes.tolist() == [value << VALUE_BITS for value in GOLDEN_HASHES.values()]


def test_hashes_equal_the_reference_implementation():
    words = generate_words(random.Random(0), 300)
    assert hash_spans(*make_spans(words)).tolist() == [compute_reference_hash(word) << VALUE_BITS for word in words]


@pytest.mark.parametrize(
    "hashes",
    [
        pytest.param([], id="empty"),
        pytest.param([2**39], id="one entry"),
        pytest.param([0, MAX_HASH], id="min and max hash"),
        pytest.param(range(0, 120, 2), id="collisions in the first bucket"),
        pytest.param(range(2**39, 2**39 + 120, 2), id="collisions in a middle bucket"),
        pytest.param(range(MAX_HASH - 120, MAX_HASH, 2), id="collisions that overflow the last bucket"),
        pytest.param(random.Random(0).sample(range(MAX_HASH), 3000), id="random"),
    ],
)
def test_static_table_matches_a_dict(hashes):
    rng = random.Random(1)
    expected = {key: rng.choice([1, MAX_VALUE, rng.randint(1, MAX_VALUE)]) for key in sorted(hashes)}
    entries = np.array([key << VALUE_BITS | value for key, value in expected.items()], np.uint64)
    neighbors = [key + offset for key in expected for offset in (-1, 0, 1) if 0 <= key + offset <= MAX_HASH]
    queries = [0, MAX_HASH, *neighbors, *rng.sample(range(MAX_HASH), 100)]
    expected_values = [expected.get(key, 0) for key in queries]

    table, values = build_static_table(entries), np.empty(len(queries), np.int64)
    # The low bits of a hash state are not part of the key.
    look_up_all(
        table, np.array([key << VALUE_BITS | rng.getrandbits(VALUE_BITS) for key in queries], np.uint64), values
    )
    assert values.tolist() == expected_values
    assert (
        lookup_values(entries, np.array([key << VALUE_BITS for key in queries], np.uint64)).tolist() == expected_values
    )
    assert get_entries(table).tolist() == entries.tolist()


def generate_keys(rng, count):
    """Distinct non-zero int64 keys. Half differ only in their top bits, and so share one bucket of a small table."""
    colliding = [(index - 64) << 56 | 12345 for index in range(min(count // 2, 128))]
    return [*colliding, *(rng.randint(-(2**63), 2**63 - 1) for _ in range(count - len(colliding)))]


@pytest.mark.parametrize("key_count", [0, 1, 2, 3, 7, 8, 127, 1000])
def test_hash_map_matches_a_dict(key_count):
    rng = random.Random(key_count)
    expected = {key: rng.randint(1, 2**31 - 1) for key in generate_keys(rng, key_count)}
    table = build_hash_map(np.array([*expected], np.int64), np.array([*expected.values()], np.int64))
    queries, original_table = [0, *expected, *generate_keys(rng, 300)], table.copy()
    assert assign_ids(table, np.array(queries), 0).tolist() == [expected.get(key, 0) for key in queries]
    np.testing.assert_array_equal(table, original_table)
    assert assign_ids(table, np.zeros(0, np.int64), 0).tolist() == []


def test_hash_map_probes_past_its_last_slot():
    """Among 300 tables of 8 slots, some have a collision in the last slot."""
    rng = random.Random(0)
    for _ in range(300):
        keys = np.array([rng.randint(1, 2**63 - 1) for _ in range(3)])
        table = build_hash_map(keys, np.array([1, 2, 3]))
        assert assign_ids(table, keys, 0).tolist() == [1, 2, 3]
        assert sorted(table[:, 1].tolist())[-3:] == [1, 2, 3]


@pytest.mark.parametrize("initial_count", [0, 20])
def test_hash_map_assigns_ids_in_order_of_first_occurrence(initial_count):
    rng = random.Random(0)
    keys = generate_keys(rng, 200)
    expected = {key: index + 1 for index, key in enumerate(keys[:initial_count])}
    table = (
        build_hash_map(np.array([*expected]), np.array([*expected.values()]), 200)
        if expected
        else make_empty_hash_map(200)
    )
    for _ in range(3):
        batch = [0, *rng.choices(keys, k=150)]
        ids = assign_ids(table, np.array(batch), len(expected) + 1)
        assert ids.tolist() == [key and expected.setdefault(key, len(expected) + 1) for key in batch]


@pytest.mark.parametrize("min_length", [1, 2])
@pytest.mark.parametrize("word_count", [0, 1, 400])
def test_word_index_holds_each_word_and_prefix_once(word_count, min_length):
    words = generate_words(random.Random(word_count), word_count)
    index = build_word_index([make_spans(words[:250]), make_spans(words[150:])], min_length)
    indexed = sorted({word for word in words if min_length <= len(word) <= MAX_WORD_LENGTH}, key=compute_reference_hash)
    rows = {word: row for row, word in enumerate(indexed, 1)}
    prefixes = {word[:length] for word in indexed for length in range(2, len(word))}

    assert index.lookup_rows(make_spans(words)).tolist() == [
        rows.get(word, 0) if len(word) > 1 else 0 for word in words
    ]
    assert index.lengths.tolist() == [0, *map(len, indexed)]
    assert index.entries.tolist() == sorted(
        compute_reference_hash(string) << VALUE_BITS | rows.get(string, 0) << 1 | (string in prefixes)
        for string in {*rows, *prefixes}
    )


@pytest.mark.parametrize("word_count", [0, 5, 400])
def test_word_matches_equal_a_substring_search(word_count):
    rng = random.Random(word_count)
    words = generate_words(rng, word_count)
    index = build_word_index([make_spans(words)])
    rows = dict(zip(words, index.lookup_rows(make_spans(words)).tolist(), strict=True))
    text = "".join([*generate_words(rng, 3), *words[:60], *generate_words(rng, 3)])
    window_start, window_end = 1, len(text) - 1
    expected = [
        [start, end, rows[text[start:end]]]
        for start in range(window_start, window_end)
        for end in range(start + 2, min(start + MAX_WORD_LENGTH, window_end) + 1)
        if text[start:end] in rows
    ]
    matches = np.empty((len(text) * MAX_WORD_LENGTH, 3), np.int32)
    match_count = match_words(build_static_table(index.entries), encode_text(text), window_start, window_end, matches)
    assert matches[:match_count].tolist() == expected
