"""Significance testing: a paired bootstrap confidence interval for a difference in F1."""

import numpy as np

from mccws.evaluation.gold_spans import compute_f1

RESAMPLE_COUNT = 2000


def compute_gain_interval(baseline: np.ndarray, system: np.ndarray) -> tuple[float, float]:
    """Return the 95% confidence interval of F1(`system`) - F1(`baseline`). Both are counts [seeds, sentences, 3].

    Each resample draws the same sentences for both and independent seeds, so the interval covers both variances.
    """
    seed_count, sentence_count, _ = system.shape
    rng, gains = np.random.default_rng(0), []
    counts = np.stack([baseline, system]).transpose(0, 1, 3, 2).astype(float, order="C")  # [2, seeds, 3, sentences]
    for _ in range(RESAMPLE_COUNT):
        sentence_weights = np.bincount(rng.integers(sentence_count, size=sentence_count), minlength=sentence_count)
        baseline_f1, system_f1 = (
            compute_f1(totals[rng.integers(seed_count, size=seed_count)])
            for totals in counts @ sentence_weights.astype(float)
        )
        gains.append(system_f1 - baseline_f1)
    low, high = np.percentile(gains, [2.5, 97.5])
    return float(low), float(high)
