"""The list of substrings that compiled code returns, against Python's slicing."""

import random
import sys

import numpy as np

from mccws.runtime.words import slice_words
from mccws.text.normalization import encode_utf32

# Every storage width of a str, both ends of the one-character cache, and lone surrogates.
ALPHABET = "\0a\n\xe9\xff\u0100的\udc00\ud800\uffff\U00010000𠮷\U0010ffff"


def test_substrings_equal_slices():
    rng = random.Random(0)
    for _ in range(500):
        text = "".join(rng.choices(ALPHABET, k=rng.randrange(1, 12)))
        spans = [sorted(rng.sample(range(len(text) + 1), 2)) for _ in range(rng.randrange(8))]
        words = slice_words(encode_utf32(text), np.array(spans, np.int32).reshape(-1, 2))
        assert words == [text[start:end] for start, end in spans]


def test_no_reference_is_leaked_or_lost():
    text, spans = encode_utf32("的𠮷北京"), np.array([[0, 1], [1, 2], [2, 4]], np.int32)
    cached_word = slice_words(text, spans)[0]
    expected_counts = [*map(sys.getrefcount, (text, spans, cached_word))]
    for _ in range(100):
        slice_words(text, spans)
    assert [*map(sys.getrefcount, (text, spans, cached_word))] == expected_counts

    words, expected_words = slice_words(text, spans), [cached_word, *"𠮷 北京".split()]  # noqa: SIM905
    assert words[0] is cached_word
    assert sys.getrefcount(words) == sys.getrefcount(expected_words)
    assert [*map(sys.getrefcount, words)] == [*map(sys.getrefcount, expected_words)]
