"""The probability of each span of a path, in memory that does not grow with the lattice."""

import numpy as np

from mccws.crf.forward_backward import compute_span_probabilities, run_forward_backward

WINDOW_LENGTH = 1 << 17


@np.errstate(divide="ignore")
def compute_windowed_span_probabilities(
    emissions: np.ndarray, transitions: np.ndarray, transition_indices: np.ndarray, path: np.ndarray, spans: np.ndarray
) -> np.ndarray:
    """float64 [spans]: the probability of `path`'s tags over each of the sorted, disjoint int32 `spans` [spans, 2].

    Forward-backward takes 24 bytes for each tag of each position, so a long lattice is checkpointed in windows that
    share one position. The result is exact: a window's first emissions are log alpha, and its last include log beta.
    """
    if len(transition_indices) <= WINDOW_LENGTH:
        return compute_span_probabilities(run_forward_backward(emissions, transitions, transition_indices), path, spans)
    windows = [slice(start, start + WINDOW_LENGTH + 1) for start in range(0, len(transition_indices), WINDOW_LENGTH)]

    def get_window_emissions(window: slice, log_alpha: np.ndarray) -> np.ndarray:
        return np.vstack([log_alpha, emissions[window][1:]], dtype=emissions.dtype)

    log_alphas = [emissions[0]]
    for window in windows[:-1]:
        scores = get_window_emissions(window, log_alphas[-1])
        log_alphas.append(np.log(run_forward_backward(scores, transitions, transition_indices[window]).forward[-1]))
    probabilities, log_beta = np.ones(len(spans)), np.zeros(emissions.shape[1])
    for window, log_alpha in zip(windows[::-1], log_alphas[::-1], strict=True):
        scores = get_window_emissions(window, log_alpha)
        scores[-1] += log_beta
        sums = run_forward_backward(scores, transitions, transition_indices[window])
        log_beta = np.log(sums.backward[0])
        first_index = spans[:, 1].searchsorted(window.start, "right")
        end_index = spans[:, 0].searchsorted(window.stop - 1)
        clipped = (spans[first_index:end_index] - window.start).clip(0, len(scores))
        probabilities[first_index:end_index] *= compute_span_probabilities(sums, path[window], clipped)
        if len(clipped) and spans[first_index, 0] < window.start:
            # The previous window also counts the shared position, so condition on its tag.
            tag = path[window.start]
            probabilities[first_index] /= sums.forward[0, tag] * sums.backward[0, tag]
        del sums
    return probabilities.clip(0, 1)
