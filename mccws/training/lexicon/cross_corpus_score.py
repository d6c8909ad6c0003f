"""The cross-corpus score: P(entry is a word in this corpus), from its status in the other corpora and the dictionary.

Segmentation standards agree to different degrees, so a majority vote would be biased. Instead, a logistic regression is
fitted on the entries that occur in this corpus.
"""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, sparse, special

_MAX_EXAMPLES = 40_000
_LEVEL_THRESHOLDS = special.logit([0.05, 0.2, 0.4, 0.6, 0.8, 0.93])


def compute_cross_corpus_features(
    statuses: np.ndarray,
    lengths: np.ndarray,
    frequencies: np.ndarray,
    parts_of_speech: np.ndarray,
    in_word_lists: Sequence[np.ndarray] = (),
) -> np.ndarray:
    """Return uint8 [corpora + 2 + word lists, rows]: the categorical features of each entry, where 0 means missing.

    They are its status in each corpus, crossed with length > 2; its part of speech crossed with its length, which is
    never 0; its log frequency in the dictionary; and its presence in each word list, crossed with its length.
    """
    by_corpus = (2 * statuses - (lengths > 2)) * (statuses > 0)
    by_dictionary = [1 + 4 * parts_of_speech + lengths.clip(2, 5) - 2, np.log2(frequencies + 1)]
    by_word_list = [is_listed * (lengths.clip(2, 5) - 1) for is_listed in in_word_lists]
    return np.vstack([by_corpus, *by_dictionary, *by_word_list], dtype=np.uint8, casting="unsafe")


def compute_log_odds_terms(
    features: np.ndarray,
    corpus_index: int,
    is_known: np.ndarray,
    word_counts: np.ndarray,
    occurrence_counts: np.ndarray,
) -> np.ndarray:
    """Fit the regression, and return float32 [features, rows]: the term of each feature in the log odds.

    Feature `corpus_index` is excluded; `word_counts / occurrence_counts` in that corpus is the target. `is_known` says
    whether any other source contains the entry.
    """
    features = features.copy()
    features[corpus_index] = 0
    column_offsets = np.r_[0, (features.max(axis=1).astype(int) + 1).cumsum()]
    examples = np.flatnonzero(is_known & (occurrence_counts > 0))
    examples = examples[:: len(examples) // _MAX_EXAMPLES + 1]  # Rows are in order of hash, which is random.
    columns = (features[:, examples].T + column_offsets[:-1]).ravel()
    design = sparse.csr_array(
        ((features[:, examples].T > 0).ravel().astype(float), columns, np.arange(len(examples) + 1) * len(features)),
        shape=(len(examples), column_offsets[-1]),
    )
    targets = word_counts[examples] / occurrence_counts[examples]

    def compute_penalized_log_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ weights
        loss = (np.logaddexp(0, logits) - targets * logits).sum() + weights @ weights
        return loss, (special.expit(logits) - targets) @ design + 2 * weights

    initial_weights = np.zeros(column_offsets[-1])
    weights = optimize.minimize(
        compute_penalized_log_loss, initial_weights, jac=True, method="L-BFGS-B", options={"maxiter": 60}
    ).x
    weights = weights.astype(np.float32)
    return np.stack(
        [weights[offset:][categories] for offset, categories in zip(column_offsets, features, strict=False)]
    )


def quantize_cross_corpus_score(log_odds: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Return uint8 [rows]: the level of `log_odds` from 1 to 7, or 0 where not `is_known`."""
    return sum(((log_odds > threshold) & is_known for threshold in _LEVEL_THRESHOLDS), is_known.astype(np.uint8))
