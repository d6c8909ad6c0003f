"""Lexicon transfer for fine-tuning: updates the lexicon of a base model from new corpora."""

from collections.abc import Sequence

import numpy as np

from mccws.features.lexicon import (
    ALWAYS_SPLIT,
    COMMON_WORD,
    CROSS_CORPUS_LEVEL_COUNT,
    IS_PREFIX,
    RARE_WORD,
    UNSEEN,
    pack_category,
    unpack_category,
)
from mccws.features.word_index import WordIndex, build_word_index
from mccws.jit.static_hash_table import VALUE_MASK, build_static_table, lookup_values
from mccws.model.model import ModelSpec
from mccws.training.data.encoded_corpus import FOLD_COUNT
from mccws.training.fine_tuning.transfer import FineTuningSource, map_label_ids
from mccws.training.lexicon.build import Lexicon, arrange_variants, iterate_word_spans
from mccws.training.lexicon.cross_corpus_score import compute_log_odds_terms, quantize_cross_corpus_score
from mccws.training.lexicon.label_counts import find_most_frequent_labels
from mccws.training.lexicon.word_counts import (
    FINAL_VARIANT,
    LexiconSource,
    count_word_occurrences,
    mask_word_list_entries,
)

_MIN_ENTRY_COUNT, _MIN_SEEN_FRACTION = 50, 0.99


def transfer_lexicon(
    base: FineTuningSource,
    sources: Sequence[LexiconSource],
    spec: ModelSpec,
    corrected_words: Sequence[np.ndarray] = (),
) -> Lexicon:
    """Merge the words of `sources` into the base model's lexicon.

    An entry that occurs in a source gets its corpus status from there; any other keeps the category of the starting
    criterion. With `corrected_words`, an array of hashes for each source, only those entries and the word list's
    change.
    """
    old_entries, old_categories = base.model.vocabulary.words, base.model.vocabulary.categories
    new_entries = build_word_index(iterate_word_spans(sources)).entries
    keys = np.unique(np.r_[old_entries, new_entries] & ~VALUE_MASK, return_counts=True)[0]
    old_values, new_values = lookup_values(old_entries, keys), lookup_values(new_entries, keys)
    is_word = (old_values | new_values) > IS_PREFIX
    entries = keys | (is_word * is_word.cumsum() << 1 | (old_values | new_values) & IS_PREFIX).astype(np.uint64)
    words, table = WordIndex(keys[is_word], np.zeros(is_word.sum() + 1), entries), build_static_table(entries)
    inherited = old_categories[np.r_[0, old_values[is_word] >> 1]].T.reshape(
        len(base.model.criteria), -1, len(words.lengths)
    )
    variants, dictionary_levels = [], unpack_category(inherited[:, 0]).dictionary_level.max(axis=0)
    for index, (name, source) in enumerate(zip(spec.criteria, sources, strict=True)):
        base_index, counts = base.criterion_indices[index], count_word_occurrences(words, table, source)
        categories, *tagger_channels = inherited[base_index]
        if corrected_words:
            is_edited = np.r_[False, np.isin(words.hashes, corrected_words[index])]
            rows = counts.word_list_rows
            is_edited[rows] |= unpack_category(categories[rows]).corpus_status == UNSEEN
            variants.append(_edit_categories(categories, counts.statuses[FINAL_VARIANT], is_edited))
            continue
        base_categories = _forget_seen_text(inherited[:, 0], counts.statuses)
        categories, is_known = base_categories[base_index], base_categories.any(axis=0)
        old_statuses, old_cross_corpus_levels, _ = unpack_category(base_categories)
        mask_word_list_entries(counts, categories > 0, source)
        if name not in base.model.criteria:
            # Regress a new criterion on the base criteria. Feature 0 is a placeholder for its own corpus.
            features = np.vstack(
                [np.zeros_like(categories), old_statuses, dictionary_levels, 1 + old_cross_corpus_levels[base_index]]
            )
            log_odds = compute_log_odds_terms(features, 0, is_known, *counts.totals).sum(axis=0)
            categories = (
                pack_category(
                    old_statuses[base_index], quantize_cross_corpus_score(log_odds, is_known), dictionary_levels
                )
                * is_known
            )
        statuses = np.vstack([counts.statuses, np.zeros_like(categories)])
        statuses[:, 0] = UNSEEN
        updated = pack_category(*unpack_category(categories)._replace(corpus_status=statuses))
        channels = [np.where(statuses == UNSEEN, categories, updated)[:, None]]
        if tagger_channels:
            old_labels = map_label_ids(base.model.tag_set.labels, spec.tag_set.labels)[np.array(tagger_channels[:2])]
            labels = find_most_frequent_labels(words, source.train)
            channels += [
                np.where(labels[:, :1], labels, old_labels),
                np.broadcast_to(tagger_channels[2], channels[0].shape),
            ]
        variants.append(np.concatenate(channels, axis=1))
    return arrange_variants(entries, variants)


def _forget_seen_text(categories: np.ndarray, statuses: np.ndarray) -> np.ndarray:
    """Return the base's `categories` [criteria, rows] without what its corpora learned from the fine-tuning text.

    `statuses` [variants, rows] are that text's. A base corpus has the text of a fold if it has nearly all the entries
    that occur in no other fold. It would then leave the fold with no out-of-vocabulary word.
    """
    base, result = unpack_category(categories), categories.copy()
    for fold_statuses in statuses[:FOLD_COUNT]:
        rows = np.flatnonzero((fold_statuses == UNSEEN) & (statuses[FINAL_VARIANT] != UNSEEN))
        for base_statuses, levels, dictionary_levels in zip(*(part[:, rows] for part in base), strict=True):
            is_seen = base_statuses[levels > 0] != UNSEEN  # A level means that another source has the entry.
            if len(is_seen) >= _MIN_ENTRY_COUNT and is_seen.mean() >= _MIN_SEEN_FRACTION:
                is_forgotten = np.isin(base_statuses, (ALWAYS_SPLIT, RARE_WORD))
                unseen = pack_category(np.full_like(levels, UNSEEN), levels, dictionary_levels) * (levels > 0)
                result[:, rows[is_forgotten]] = unseen[is_forgotten]
    return result


def _edit_categories(categories: np.ndarray, statuses: np.ndarray, is_edited: np.ndarray) -> np.ndarray:
    """Return uint8 [FOLD_COUNT + 3, 1, rows]: `categories` with new `statuses` where `is_edited`.

    A correction overrides the other corpora, so an entry that is always a word, or never one, gets the extreme
    category. The last variant, used for lexicon dropout, has no edits.
    """
    statuses = np.where(statuses == RARE_WORD, COMMON_WORD, statuses)
    old_category = unpack_category(categories.astype(int))
    cross_corpus_levels = np.select(
        [statuses == COMMON_WORD, statuses == ALWAYS_SPLIT],
        [CROSS_CORPUS_LEVEL_COUNT - 1, 1],
        old_category.cross_corpus_level,
    )
    edited = pack_category(statuses, cross_corpus_levels, old_category.dictionary_level)
    edited = np.where(is_edited & (statuses != UNSEEN), edited, categories).astype(np.uint8)
    edited[0] = 0
    return np.stack([*[edited] * (FOLD_COUNT + 2), categories])[:, None]
