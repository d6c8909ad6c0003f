"""Builds the tag dictionary from gold tags, a teacher's tags on raw text, and jieba's dictionary."""

from typing import NamedTuple

import numpy as np

from mccws.jit.static_hash_table import hash_spans
from mccws.runtime.word_tagging.features import (
    ATTRIBUTE_COUNT,
    CLUSTER_ID,
    COUNT_LEVEL,
    DICTIONARY_TAG,
    FIRST_TAG,
    PSEUDO_LABELED,
    THIRD_TAG,
)
from mccws.runtime.word_tagging.model import PARTS_OF_SPEECH
from mccws.text.normalization import CharacterTable, normalize_text
from mccws.training.lexicon.word_lists import read_jieba_dictionary
from mccws.training.word_tagging.context_clusters import cluster_words

_COUNT_LEVELS, _PURITY_LEVELS = (2, 5, 20), (0.6, 0.8, 0.97)
_MIN_GOLD_FRACTION, _MIN_PSEUDO_LABEL_FRACTION = 0.02, 0.15  # Of a word's count, for a tag to be listed.
_MIN_RAW_COUNT = 3
_MIN_COMMON_FREQUENCY, _COMMON_BIT = 4, 128  # The tags of the rarest words in jieba's dictionary are unreliable.


class Occurrences(NamedTuple):
    """The occurrences of words in a text."""

    hashes: np.ndarray  # uint64 [occurrences]
    tags: np.ndarray

    def select(self, mask: np.ndarray) -> "Occurrences":
        """Return the occurrences for which `mask` is true."""
        return Occurrences(self.hashes[mask], self.tags[mask])


def hash_words(character_table: CharacterTable, text: str, spans: np.ndarray) -> np.ndarray:
    """Return the dictionary key of each of `spans`, whose first columns are a start and an end in `text`."""
    starts, ends = spans[:, :2].T.astype(np.int64, order="C")
    return hash_spans(normalize_text(character_table, text), starts, ends - starts)


class TagDictionaryBuilder:
    """Gives the attributes of the words of `gold`, jieba's dictionary and the raw text `raw_hashes`.

    A word's tags come from any subset of the gold occurrences or, if that lacks the word, from the pseudo-labels.
    """

    def __init__(self, character_table: CharacterTable, gold: Occurrences, raw_hashes: np.ndarray) -> None:
        jieba = read_jieba_dictionary(character_table)
        jieba_hashes = hash_spans(*jieba.words.words())
        distinct_hashes, raw_ids, raw_counts = np.unique(raw_hashes, return_inverse=True, return_counts=True)
        is_frequent = raw_counts >= _MIN_RAW_COUNT
        self._hashes = np.unique(np.concatenate([gold.hashes, jieba_hashes, distinct_hashes[is_frequent]]))
        self._raw_rows = ((self._hashes.searchsorted(distinct_hashes) + 1) * is_frequent).astype(np.int32)[raw_ids]
        self._base_attributes = np.zeros((len(self._hashes) + 1, ATTRIBUTE_COUNT), np.uint8)
        order = jieba.frequencies.argsort()  # Of several spellings with one normal form, the most frequent wins.
        jieba_tags = jieba.parts_of_speech + _COMMON_BIT * (jieba.frequencies >= _MIN_COMMON_FREQUENCY)
        self._base_attributes[self._hashes.searchsorted(jieba_hashes[order]) + 1, DICTIONARY_TAG] = jieba_tags[order]
        top_tags = self._compute_attributes(gold)[:, FIRST_TAG]
        self._base_attributes[1:, CLUSTER_ID] = cluster_words(self._raw_rows, top_tags)[1:]

    def add_pseudo_labels(self, raw_tags: np.ndarray, known_hashes: np.ndarray) -> None:
        """Count a teacher's `raw_tags` for the words of the raw text, except for `known_hashes`, which it knew."""
        is_unknown = np.ones(len(self._base_attributes), bool)
        is_unknown[np.append(self._hashes.searchsorted(known_hashes) + 1, 0)] = False
        mask = is_unknown[self._raw_rows]
        _write_tags(
            self._base_attributes, self._raw_rows[mask], raw_tags[mask], _MIN_PSEUDO_LABEL_FRACTION, PSEUDO_LABELED
        )

    def build(self, gold: Occurrences) -> tuple[np.ndarray, np.ndarray]:
        """Return the `words` and the `attributes` of a `WordTaggerModel` that knows only the occurrences `gold`."""
        attributes = self._compute_attributes(gold)
        packed = attributes.astype(np.int64) @ (1 << 8 * np.arange(ATTRIBUTE_COUNT))
        _, first_indices, rows = np.unique(packed, return_index=True, return_inverse=True)
        return (self._hashes | rows[1:].astype(np.uint64))[rows[1:] > 0], attributes[first_indices]

    def _compute_attributes(self, gold: Occurrences) -> np.ndarray:
        attributes = self._base_attributes.copy()
        _write_tags(attributes, self._hashes.searchsorted(gold.hashes) + 1, gold.tags, _MIN_GOLD_FRACTION, 0)
        return attributes


def _write_tags(attributes: np.ndarray, rows: np.ndarray, tags: np.ndarray, min_fraction: float, flag: int) -> None:
    """Write the most frequent tags and the count level of each word that occurs in `rows`."""
    (rows, indices), tag_count = np.unique(rows, return_inverse=True), len(PARTS_OF_SPEECH)
    counts = np.bincount(indices * tag_count + tags, minlength=len(rows) * tag_count).reshape(-1, tag_count)
    top_tags, totals = (-counts).argsort(stable=True)[:, : THIRD_TAG + 1], counts.sum(axis=1)
    fractions = np.take_along_axis(counts, top_tags, axis=1) / totals[:, None]
    attributes[rows, FIRST_TAG : THIRD_TAG + 1] = (top_tags + 1) * (fractions >= min_fraction)
    purity_levels = np.digitize(fractions[:, 0], _PURITY_LEVELS)
    attributes[rows, COUNT_LEVEL] = (
        flag + np.digitize(totals, _COUNT_LEVELS) * (len(_PURITY_LEVELS) + 1) + purity_levels
    )
