"""Builds the lexicon from the corpora, in variants for training, dev evaluation and the saved model.

A training sentence whose lexicon contained its own words would have no OOV words. So each fold of a corpus gets an
out-of-fold variant, built from the other folds.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from mccws.features import lexicon
from mccws.features.lexicon import IS_PREFIX, pack_category
from mccws.features.word_index import WordSpans, build_word_index
from mccws.jit.static_hash_table import VALUE_MASK, build_static_table
from mccws.training.data.encoded_corpus import FOLD_COUNT, EncodedCorpus
from mccws.training.lexicon.cross_corpus_score import (
    compute_cross_corpus_features,
    compute_log_odds_terms,
    quantize_cross_corpus_score,
)
from mccws.training.lexicon.label_counts import find_most_frequent_labels
from mccws.training.lexicon.shared_text import find_overlapping_corpora, recount_without_shared_text
from mccws.training.lexicon.word_counts import (
    FINAL_VARIANT,
    LexiconSource,
    count_word_occurrences,
    mask_word_list_entries,
)
from mccws.training.lexicon.word_lists import WordList

_DICTIONARY_FREQUENCIES = (1, 4, 100)  # The minimum frequency of each dictionary level.


class Lexicon(NamedTuple):
    """The entries of the lexicon, and their categories in each variant."""

    words: np.ndarray  # uint64, sorted hash table entries
    training_categories: np.ndarray  # uint8 [rows, variants * channels], indexed by the `get_..._variant` functions
    dev_categories: np.ndarray  # uint8 [rows, criteria * channels]
    final_categories: np.ndarray  # uint8 [rows, criteria * channels]


def get_out_of_fold_variant(criterion: int, fold_indices: np.ndarray) -> np.ndarray:
    """Return the training variants for sentences of the criterion's own corpus, by their `fold_indices`."""
    return criterion * FOLD_COUNT + fold_indices


def get_no_own_corpus_variant(criterion: int, criterion_count: int) -> int:
    """Return the training variant that excludes the criterion's own corpus, for lexicon dropout."""
    return criterion_count * FOLD_COUNT + criterion


def get_final_variant(criterion: int, criterion_count: int) -> int:
    """Return the training variant that equals the saved lexicon, for pseudo-labeled raw text."""
    return criterion_count * (FOLD_COUNT + 1) + criterion


def get_leave_one_corpus_out_variant(criterion: int, corpus_indices: np.ndarray, criterion_count: int) -> np.ndarray:
    """Return the training variants for pseudo-labeled sentences, each without the corpora that have its text."""
    return criterion_count * (FOLD_COUNT + 2) + criterion * criterion_count + corpus_indices


def make_empty_lexicon(criterion_count: int, channels: int) -> Lexicon:
    """Return a lexicon with no entries, for a model without lexicon features."""
    variants = (criterion_count * (FOLD_COUNT + 2 + criterion_count), criterion_count, criterion_count)
    return Lexicon(np.zeros(0, np.uint64), *(np.zeros((1, count * channels), np.uint8) for count in variants))


def build_lexicon(
    sources: Sequence[LexiconSource],
    dictionary: WordList | None,
    with_leave_one_corpus_out: bool,
    word_lists: Sequence[EncodedCorpus] = (),
) -> Lexicon:
    """Build the lexicon from one source per criterion, and from the shared `dictionary` and `word_lists`.

    The leave-one-corpus-out variants are optional, since only distillation needs them.
    """
    shared_words = [text.words() for text in (*word_lists, *([dictionary.words] if dictionary else []))]
    words = build_word_index(chain(iterate_word_spans(sources), shared_words))
    in_word_lists = [
        np.bincount(words.lookup_rows(text.words()), minlength=len(words.lengths)) > 0 for text in word_lists
    ]
    frequencies, parts_of_speech = np.zeros((2, len(words.lengths)), np.int64)
    if dictionary:
        rows = words.lookup_rows(dictionary.words.words())
        np.maximum.at(frequencies, rows, dictionary.frequencies)
        np.maximum.at(parts_of_speech, rows, dictionary.parts_of_speech)
    dictionary_levels = np.digitize(frequencies, _DICTIONARY_FREQUENCIES).astype(np.uint8)

    table = build_static_table(words.entries)
    corpus_counts = [count_word_occurrences(words, table, source) for source in sources]
    final_statuses = np.stack([counts.statuses[FINAL_VARIANT] for counts in corpus_counts])
    overlapping_corpora = find_overlapping_corpora([source.train for source in sources])

    def summarize_sources(statuses: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From `statuses` [corpora, rows]: which corpora have each entry, its source count, and its features."""
        is_in_corpus = statuses > lexicon.ALWAYS_SPLIT
        features = compute_cross_corpus_features(statuses, words.lengths, frequencies, parts_of_speech, in_word_lists)
        return is_in_corpus, is_in_corpus.sum(axis=0) + (frequencies > 0) + sum(in_word_lists), features

    def compute_unshared_statuses(criterion: int) -> np.ndarray:
        """`final_statuses`, without the text that other corpora share with `criterion`."""
        statuses = final_statuses.copy()
        for index in overlapping_corpora[criterion]:
            statuses[index] = recount_without_shared_text(
                words, table, sources[index], sources[criterion].train, final_statuses[index]
            )
        return statuses

    def compute_categories(statuses: np.ndarray, log_odds: np.ndarray, other_source_counts: np.ndarray) -> np.ndarray:
        categories = pack_category(
            statuses, quantize_cross_corpus_score(log_odds, other_source_counts > 0), dictionary_levels
        )
        categories *= (statuses > lexicon.ALWAYS_SPLIT) | (other_source_counts > 0)
        categories[..., 0] = 0
        return categories

    variants, leave_one_out, default_summary = [], [], summarize_sources(final_statuses)
    for criterion, (source, counts) in enumerate(zip(sources, corpus_counts, strict=True)):
        is_in_corpus, source_counts, features = (
            summarize_sources(compute_unshared_statuses(criterion))
            if overlapping_corpora[criterion]
            else default_summary
        )
        other_source_counts = source_counts - is_in_corpus[criterion]
        terms = compute_log_odds_terms(features, criterion, other_source_counts > 0, *counts.totals)
        log_odds = terms.sum(axis=0)
        mask_word_list_entries(counts, other_source_counts, source)
        categories = compute_categories(
            np.vstack([counts.statuses, np.zeros_like(dictionary_levels)]), log_odds, other_source_counts
        )[:, None]
        if len(source.train.labels):
            tags = np.broadcast_to((parts_of_speech * (words.lengths > 0)).astype(np.uint8), categories.shape)
            categories = np.concatenate([categories, find_most_frequent_labels(words, source.train), tags], axis=1)
        variants.append(categories)
        for left_out in range(len(sources) if with_leave_one_corpus_out else 0):
            excluded = [left_out, *(index for index in overlapping_corpora[left_out] if index != criterion)]
            leave_one_out.append(
                compute_categories(
                    final_statuses[criterion] * (criterion not in overlapping_corpora[left_out]),
                    log_odds - terms[excluded].sum(axis=0),
                    other_source_counts - is_in_corpus[excluded].sum(axis=0),
                )
            )
    return arrange_variants(words.entries, variants, leave_one_out)


def iterate_word_spans(sources: Sequence[LexiconSource]) -> Iterator[WordSpans]:
    """Yield the words of the training text and the word list of each source, in blocks."""
    texts = (text for source in sources for text in (source.train, source.word_list) if text)
    return (block.words() for text in texts for block in text.slices())


def arrange_variants(
    words: np.ndarray, variants: list[np.ndarray], leave_one_out: Sequence[np.ndarray] = ()
) -> Lexicon:
    """Arrange per-criterion `variants` into a `Lexicon`.

    Each is uint8 [FOLD_COUNT + 3, channels, rows]: the folds, then dev, final and no-own-corpus.
    """
    out_of_fold = [fold for categories in variants for fold in categories[:FOLD_COUNT]]
    dev, final, no_own_corpus = zip(*(categories[FOLD_COUNT:] for categories in variants), strict=True)
    training = [*out_of_fold, *no_own_corpus, *final, *leave_one_out]
    return Lexicon(words, *(np.vstack(columns).T.copy() for columns in (training, dev, final)))


def deduplicate_rows(words: np.ndarray, categories: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge the equal rows of `categories`, and update the entries in `words`. Row 0 stays all zeros."""
    _, first_indices, inverse = np.unique(
        categories.view(f"V{categories.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    rows = inverse[(words & VALUE_MASK) >> np.uint64(1)].astype(np.uint64)
    return words & (~VALUE_MASK | np.uint64(IS_PREFIX)) | rows << np.uint64(1), categories[first_indices]
