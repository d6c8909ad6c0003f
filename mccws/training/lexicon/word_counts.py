"""Per-fold counts of how often each lexicon entry occurs in a corpus, and how often as one word."""

from typing import NamedTuple

import numpy as np

from mccws.features import lexicon
from mccws.features.lexicon import MATCH_END, MATCH_ROW, MATCH_START, MAX_WORD_LENGTH, find_lexicon_matches
from mccws.features.word_index import WordIndex
from mccws.jit.decorators import jit_entry_point, jit_no_refcount
from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY, UNKNOWN
from mccws.training.data.encoded_corpus import FOLD_COUNT, EncodedCorpus

DEV_VARIANT, FINAL_VARIANT = FOLD_COUNT, FOLD_COUNT + 1  # The variants that follow the out-of-fold ones.
WORD_LIST_STATUSES = lexicon.IN_WORD_LIST, lexicon.IN_WORD_LIST_BUT_SPLIT
_AS_WORD, _OCCURRENCES = range(2)
_TARGET_OOV_RATE, _MAX_MASKED_FRACTION = 0.04, 0.6


class LexiconSource(NamedTuple):
    """The text of one corpus, and the word list that its manifest gives as `lexicon`."""

    train: EncodedCorpus
    dev: EncodedCorpus
    word_list: EncodedCorpus | None


class WordCounts(NamedTuple):
    """The counts and the corpus status of each lexicon entry in one corpus."""

    statuses: np.ndarray  # uint8 [FOLD_COUNT + 2, rows]: the corpus status in each variant
    totals: np.ndarray  # int32 [2, rows]: occurrences in train as one word, and in total
    word_list_rows: np.ndarray
    word_list_counts: np.ndarray  # int32 [word list rows, FOLD_COUNT + 1]: occurrences as a word, per fold and in dev


def count_word_occurrences(words: WordIndex, table: np.ndarray, source: LexiconSource) -> WordCounts:
    """Count the entries of `words`, whose hash table is `table`, in `source`."""
    rows = len(words.lengths)
    in_word_list, counts = np.zeros(rows, bool), np.zeros((rows, FOLD_COUNT + 1, 2), np.int32)
    if source.word_list:
        in_word_list[words.lookup_rows(source.word_list.words())] = True
    for text, folds in (
        (source.train, source.train.fold_indices()),
        (source.dev, np.full_like(source.dev.fold_indices(), DEV_VARIANT)),
    ):
        _accumulate_counts(
            table, text, folds, np.empty((np.diff(text.sentence_offsets).max() * MAX_WORD_LENGTH, 3), np.int32), counts
        )
    statuses, totals = np.zeros((FOLD_COUNT + 2, rows), np.uint8), np.zeros((2, rows), np.int32)
    _write_statuses(counts, in_word_list, statuses, totals)
    return WordCounts(statuses, totals, np.flatnonzero(in_word_list), counts[in_word_list, :, _AS_WORD])


@jit_entry_point
def _accumulate_counts(
    table: np.ndarray, text: EncodedCorpus, folds: np.ndarray, matches: np.ndarray, counts: np.ndarray
) -> None:
    for sentence in range(len(text.sentence_offsets) - 1):
        sentence_start, sentence_end = text.sentence_offsets[sentence], text.sentence_offsets[sentence + 1]
        fold = folds[sentence]
        for match in range(find_lexicon_matches(table, text.normalized, sentence_start, sentence_end, matches)):
            start, end, row = matches[match, MATCH_START], matches[match, MATCH_END], matches[match, MATCH_ROW]
            is_split = text.boundaries[start] == NO_BOUNDARY or text.boundaries[end] == NO_BOUNDARY
            is_unlabeled = text.boundaries[start] == UNKNOWN or text.boundaries[end] == UNKNOWN
            for boundary in range(start + 1, end):
                is_split |= text.boundaries[boundary] == BOUNDARY
                is_unlabeled |= text.boundaries[boundary] == UNKNOWN
            counts[row, fold, _AS_WORD] += not is_split and not is_unlabeled
            counts[row, fold, _OCCURRENCES] += is_split or not is_unlabeled


def mask_word_list_entries(counts: WordCounts, familiarity: np.ndarray, source: LexiconSource) -> None:
    """Mask some word list entries in `counts`, in place, in each variant but the final one.

    A word list may cover all of train and dev. Among the words that a variant knows only from the list, those of lowest
    `familiarity` are masked until the OOV rate is realistic. More are masked if the list has few other entries: a mere
    vocabulary of the corpus predicts no word of new text.
    """
    statuses, _, rows, word_count = counts
    train_words, dev_words = (
        1 + sum((block.boundaries[1:] == BOUNDARY).sum() for block in text.slices())
        for text in (source.train, source.dev)
    )
    order = np.argsort(familiarity[rows] + np.random.default_rng(0).uniform(0, 4, len(rows)))
    rows, word_count = rows[order], word_count[order]
    used_fold_counts = (word_count > 0).sum(axis=1)
    min_masked_fraction = 1 - ((used_fold_counts == 0) & (rows > 0)).sum() / max((used_fold_counts == 1).sum(), 1)
    for variant in range(FOLD_COUNT + 1):
        list_only_counts = word_count[:, variant] * np.isin(statuses[variant, rows], WORD_LIST_STATUSES)
        variant_words = dev_words if variant == DEV_VARIANT else train_words / FOLD_COUNT
        quota = min(_TARGET_OOV_RATE * variant_words, _MAX_MASKED_FRACTION * list_only_counts.sum())
        quota = max(quota, min_masked_fraction * list_only_counts.sum())
        statuses[variant, rows[(list_only_counts > 0) & (list_only_counts.cumsum() <= quota)]] -= (
            lexicon.IN_WORD_LIST - lexicon.UNSEEN
        )


@jit_entry_point
def _write_statuses(counts: np.ndarray, in_word_list: np.ndarray, statuses: np.ndarray, totals: np.ndarray) -> None:
    """Fill `statuses` [variants, rows], and `totals` [2, rows] with the counts over all folds."""
    for row in range(len(counts)):
        for fold in range(FOLD_COUNT):
            totals[_AS_WORD, row] += counts[row, fold, _AS_WORD]
            totals[_OCCURRENCES, row] += counts[row, fold, _OCCURRENCES]
        for variant in range(FOLD_COUNT + 2):
            word_count = totals[_AS_WORD, row] - (counts[row, variant, _AS_WORD] if variant < FOLD_COUNT else 0)
            occurrence_count = totals[_OCCURRENCES, row] - (
                counts[row, variant, _OCCURRENCES] if variant < FOLD_COUNT else 0
            )
            statuses[variant, row] = _classify_status(word_count, occurrence_count, in_word_list[row])


@jit_no_refcount
def _classify_status(word_count: int, occurrence_count: int, in_word_list: bool) -> int:
    if not word_count:
        if in_word_list:
            return lexicon.IN_WORD_LIST_BUT_SPLIT if occurrence_count else lexicon.IN_WORD_LIST
        return lexicon.ALWAYS_SPLIT if occurrence_count else lexicon.UNSEEN
    if word_count < 0.8 * occurrence_count:
        return lexicon.SELDOM_WORD if word_count < 0.3 * occurrence_count else lexicon.OFTEN_WORD
    return lexicon.RARE_WORD if word_count < 3 else lexicon.COMMON_WORD
