"""Computes the ranking features of the candidates, except those that the model already knows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mccws.discovery.candidates import find_candidates
from mccws.discovery.posteriors import Occurrences, score_occurrences
from mccws.features.lexicon import ALWAYS_SPLIT, MATCH_ROW, SELDOM_WORD, unpack_category
from mccws.jit.static_hash_table import build_static_table, get_entries, lookup_values
from mccws.runtime.segmenter import Segmenter
from mccws.system.parallel import count_cores, map_in_order
from mccws.text.accessor_variety import normalize_raw_text

_MAX_DECODED_CHARACTERS = 20_000_000  # Of a longer text, only evenly spaced blocks are decoded.
_MAX_LOG_COUNT = np.log(300)


class CandidateFeatures(NamedTuple):
    """Candidate words with their counts, and one array for each feature name in the coefficients' file."""

    words: list[str]  # The first occurrence of each, not normalized.
    counts: np.ndarray
    features: dict[str, np.ndarray]


def compute_log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Return the logit of `probabilities`, which are clipped so that it is finite."""
    clipped = probabilities.clip(1e-5, 1 - 1e-5)
    return np.log(clipped / (1 - clipped))


def compute_candidate_features(
    segmenter: Segmenter,
    criterion: str | None,
    blocks: Sequence[str],
    on_occurrences: Callable[[Occurrences], None] | None = None,
) -> tuple[CandidateFeatures, np.ndarray]:
    """Return the features of the selected candidates in the text `blocks`, and their indices among all candidates.

    `on_occurrences` is called for each decoded block, with the occurrences of all candidates.
    """
    lattice_builder, criterion_id = segmenter.resolve_criterion(criterion)
    word_index, ngrams, cohesion = find_candidates(normalize_raw_text(lattice_builder.character_table, blocks))
    table, candidate_count = build_static_table(word_index.entries), len(word_index.hashes)
    words, occurrence_counts = np.full(candidate_count, "", object), np.zeros(candidate_count)
    probability_sums = np.zeros((2, candidate_count))

    def accumulate_block(result: tuple[str, Occurrences]) -> None:
        block, occurrences = result
        candidate_ids = occurrences.spans[:, MATCH_ROW]
        for start, end, candidate_id in occurrences.spans[occurrence_counts[candidate_ids] == 0].tolist():
            words[candidate_id] = words[candidate_id] or block[start:end]
        np.add.at(occurrence_counts, candidate_ids, 1.0)
        for totals, probabilities in zip(probability_sums, occurrences.probabilities.T, strict=True):
            np.add.at(totals, candidate_ids, probabilities)
        if on_occurrences:
            on_occurrences(occurrences)

    map_in_order(
        lambda block: (block, score_occurrences(segmenter, criterion, table, block)),
        blocks[:: sum(map(len, blocks)) // _MAX_DECODED_CHARACTERS + 1],
        accumulate_block,
        count_cores(),
    )
    lexicon_rows = lookup_values(get_entries(lattice_builder.tables.words), word_index.hashes) >> 1
    corpus_status, _, dictionary_level = unpack_category(lattice_builder.tables.categories[lexicon_rows, criterion_id])
    is_known = (corpus_status == ALWAYS_SPLIT) | (corpus_status >= SELDOM_WORD) | (dictionary_level > 0)
    selected = np.flatnonzero((occurrence_counts > 0) & ~is_known)
    word_log_odds, boundary_log_odds = compute_log_odds(probability_sums / occurrence_counts.clip(1))
    (min_cohesion, max_cohesion), log_counts = cohesion.T, np.log(ngrams.counts)
    # Accessor variety grows as a power of the count, so the exponent does not depend on the size of the text.
    variety = np.minimum(log_counts, _MAX_LOG_COUNT) * np.log(ngrams.variety) / log_counts
    features = {
        "word_log_odds": word_log_odds,
        "boundary_log_odds": boundary_log_odds,
        "log_count": np.minimum(log_counts, _MAX_LOG_COUNT),
        "accessor_variety": variety,
        "min_cohesion": min_cohesion,
        "max_cohesion": max_cohesion,
        "is_trigram": ngrams.lengths == 3,
        "is_long": ngrams.lengths > 3,
        # A cohesive trigram with a high variety is usually a name; a longer n-gram is more often a fixed phrase.
        "trigram_variety_times_cohesion": variety * (ngrams.lengths == 3) * np.exp(max_cohesion),
        "long_variety": variety * (ngrams.lengths > 3),
        "intercept": np.ones(candidate_count),
    }
    selected_features = {name: values[selected] for name, values in features.items()}
    return CandidateFeatures(words[selected].tolist(), ngrams.counts[selected], selected_features), selected
