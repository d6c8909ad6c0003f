"""The crossing rate: segmentation errors that no difference in granularity between standards explains."""

import numpy as np

from mccws.evaluation.matching import SPAN_LABEL, find_spans_with_inner_boundary


def compute_crossing_rate(gold_spans: np.ndarray, predicted_spans: np.ndarray) -> float:
    """Return the number of crossing predicted spans per 1,000 gold spans.

    A predicted span crosses if it contains a gold boundary and is not a concatenation of gold words.
    """
    is_boundary = np.zeros(max(gold_spans.max(initial=0), predicted_spans.max(initial=0)) + 1, np.bool_)
    is_boundary[gold_spans[:, :SPAN_LABEL]] = True
    is_aligned = is_boundary[predicted_spans[:, :SPAN_LABEL]].all(axis=1)
    is_crossing = find_spans_with_inner_boundary(predicted_spans[~is_aligned], np.flatnonzero(is_boundary))
    return 1000 * int(is_crossing.sum()) / max(len(gold_spans), 1)
