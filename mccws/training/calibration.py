"""Calibration by temperature scaling, so that a span's confidence matches its accuracy."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize_scalar

from mccws.evaluation.gold_spans import GoldSpans, compute_f1
from mccws.runtime.decoder import Decoder, Decoding
from mccws.runtime.tagger import get_default_threshold, select_default_spans


def fit_temperature(decoder: Decoder, dev: dict[str, GoldSpans], default: float) -> float:
    """Return the temperature that minimizes the log loss of the predicted spans on `dev`.

    Corpora have equal weight. Partially labeled ones are excluded, as their labels decide more incorrect words than
    correct ones. If no span remains, return `default`.
    """
    decodings = [(decoder.decode(gold.text, name), gold) for name, gold in dev.items() if not gold.is_partial]
    labeled_decodings = [
        (decoding, gold.match_gold(decoding.spans())) for decoding, gold in decodings if len(decoding.lattice_spans)
    ]

    if not labeled_decodings:
        return default

    def compute_log_loss(temperature: float) -> float:
        confidences = (
            (_apply_temperature(decoding, np.float32(temperature)).confidences(), is_correct)
            for decoding, is_correct in labeled_decodings
        )
        return sum(
            -np.log(np.where(is_correct, confidence, 1 - confidence).clip(1e-3)).mean()
            for confidence, is_correct in confidences
        )

    return round(
        float(minimize_scalar(compute_log_loss, bounds=(0.7, 3), method="bounded", options={"xatol": 0.05}).x), 2
    )


def compute_dev_f1(decoder: Decoder, dev: dict[str, GoldSpans], names: Iterable[str]) -> dict[str, float]:
    """Return the F1 on each corpus of `names` that `decoder` will have once it is calibrated on `dev`.

    The temperature matters only to a task whose spans are filtered by confidence.
    """
    task, scores = decoder.resolve_criterion(None)[0].tag_set.task, {}
    temperature = np.float32(fit_temperature(decoder, dev, 1.0) if get_default_threshold(task) else 1)
    for name in names:
        decoding = _apply_temperature(decoder.decode(dev[name].text, name), temperature)
        scores[name] = compute_f1(dev[name].count_words(select_default_spans(decoding, task)))
    return scores


def _apply_temperature(decoding: Decoding, temperature: np.float32) -> Decoding:
    emissions, transition_indices, offsets, normalized = decoding.lattice
    lattice = emissions / temperature, transition_indices, offsets, normalized
    return decoding._replace(lattice=lattice, transitions=decoding.transitions / temperature)
