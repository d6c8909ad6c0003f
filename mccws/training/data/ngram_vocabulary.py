"""Selects the n-grams that get embeddings: the bigram vocabulary and the wordhood lexicon."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from mccws.features.word_index import build_word_index
from mccws.jit.static_hash_table import hash_spans
from mccws.system.text_files import read_blocks
from mccws.text.accessor_variety import SENTENCE_BREAK, count_ngrams, normalize_raw_text
from mccws.text.normalization import CharacterTable, decode_utf32
from mccws.training.config import WordhoodConfig
from mccws.training.data.encoded_corpus import EncodedCorpus
from mccws.training.lexicon.word_lists import read_word_list


def select_bigrams(texts: Sequence[EncodedCorpus], min_count: int, max_size: int) -> np.ndarray:
    """Return sorted hash table entries for up to `max_size` bigrams that occur at least `min_count` times.

    Embedding rows are ordered by frequency, for cache locality.
    """
    if not max_size:
        return np.zeros(0, np.uint64)
    hashes, counts = np.zeros(0, np.uint64), np.zeros(0, np.intp)
    for text in (block for corpus in texts for block in corpus.slices()):
        starts = np.arange(len(text.normalized) - 1)
        block_hashes, block_counts = np.unique(
            hash_spans(text.normalized, starts, np.full_like(starts, 2)), return_counts=True
        )
        hashes, inverse = np.unique(np.r_[hashes, block_hashes], return_inverse=True)
        counts = np.bincount(inverse, np.r_[counts, block_counts])
    selected = np.argsort(-counts, kind="stable")[: min(max_size, np.count_nonzero(counts >= min_count))]
    return np.sort(hashes[selected] | np.arange(1, len(selected) + 1, dtype=np.uint64))


def select_wordhood_ngrams(
    texts: Sequence[EncodedCorpus], config: WordhoodConfig, character_table: CharacterTable
) -> np.ndarray:
    """Return sorted hash table entries for the n-grams of high accessor variety and the user's terms.

    The labels of `texts` are not used.
    """
    training_texts = (
        decode_utf32(np.insert(text.normalized, text.sentence_offsets[1:], SENTENCE_BREAK)) for text in texts
    )
    raw = normalize_raw_text(character_table, chain(training_texts, *map(read_blocks, config.wordhood_text)))
    ngrams = count_ngrams(raw, least_variety=config.least_variety)
    ngrams = ngrams.where(np.argsort(-ngrams.variety, kind="stable")[: config.most_strings])
    terms = [read_word_list(path, character_table).words() for path in config.wordhood_terms]
    return build_word_index([(raw, ngrams.starts, ngrams.lengths), *terms], min_length=1).entries
