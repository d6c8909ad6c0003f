"""Trains a template CRF by maximum likelihood with L1 or L2 regularization, using scipy's L-BFGS."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import optimize

from mccws.crf.forward_backward import compute_expected_transitions, compute_marginals, run_forward_backward
from mccws.crf.viterbi import decode_viterbi
from mccws.linear.weights import FeatureBlock, Weights, count_features, count_path, score_block, split_weights

BLOCK_LATTICE_SIZE = 40_000  # Positions times tags. A block's arrays then stay in the cache.
_MIN_HISTORY, _MAX_HISTORY, _HISTORY_WEIGHT_BUDGET = 5, 30, 2_000_000  # Time grows with history * weights.
_CURVATURE_PER_OCCURRENCE, _PRECONDITIONER_EXPONENT = 0.005, 0.3


class Example(NamedTuple):
    """A block of sentences and its gold tags."""

    block: FeatureBlock
    gold: np.ndarray  # int32 [positions]


def compute_weight_scale(counts: tuple[np.ndarray, np.ndarray], tag_count: int, cost: float) -> np.ndarray:
    """Return a diagonal preconditioner's scale for each weight, from the unigram and bigram feature `counts`.

    Curvature grows with a feature's frequency. Rescaling leaves the optimum unchanged, and saves many iterations.
    """
    unigrams, bigrams = (
        (1 + _CURVATURE_PER_OCCURRENCE * cost * np.r_[0, count]) ** -_PRECONDITIONER_EXPONENT for count in counts
    )
    return np.r_[unigrams.repeat(tag_count), bigrams.repeat(tag_count**2)]


def choose_history_size(weight_count: int) -> int:
    """Return the number of corrections that L-BFGS stores."""
    return int(np.clip(_HISTORY_WEIGHT_BUDGET // weight_count, _MIN_HISTORY, _MAX_HISTORY))


class LinearCrf:
    """The training objective over one flat weight vector: the unigram rows, then the bigram rows.

    It is the summed negative log-likelihood, plus sum(w ** 2) / (2 * cost) or, with `l1`, sum(|w|) / cost. `counts`
    holds the frequencies of the unigram and of the bigram features. `mask` [tags, tags] is added to all transitions.
    With `decodes`, `paths` holds each example's Viterbi path under the most recently evaluated weights.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        counts: tuple[np.ndarray, np.ndarray],
        mask: np.ndarray,
        *,
        cost: float,
        l1: bool = False,
        decodes: bool = False,
        threads: int = 1,
    ) -> None:
        self._examples, self._mask, self._cost, self._l1 = examples, mask, cost, l1
        self.paths = [gold for _, gold in examples] if decodes else []
        tag_count = len(mask)
        self.split = partial(split_weights, unigram_row_count=len(counts[0]) + 1, tag_count=tag_count)
        self._scale = compute_weight_scale(counts, tag_count, cost)
        self.size = len(self._scale)
        self._observed = np.zeros(self.size)
        for block, gold in examples:
            count_features(self.split(self._observed), block, *count_path(block, gold, tag_count))
        self._totals = np.zeros((min(threads, len(examples)), self.size))

    def penalty(self, weights: np.ndarray) -> float:
        """Compute the regularization term."""
        return float(abs(weights).sum() if self._l1 else weights @ weights / 2) / self._cost

    def log_loss(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """Compute the negative log-likelihood and its gradient."""
        with ThreadPoolExecutor(len(self._totals)) as pool:
            log_partition = sum(
                pool.map(partial(self._accumulate_expected_counts, self.split(weights)), range(len(self._totals)))
            )
        gradient = self._totals[0] - self._observed
        for totals in self._totals[1:]:
            gradient += totals
        return log_partition - weights @ self._observed, gradient

    def _accumulate_expected_counts(self, weights: Weights, thread: int) -> float:
        self._totals[thread] = log_partition = 0.0
        totals = self.split(self._totals[thread])
        for index in range(thread, len(self._examples), len(self._totals)):
            block = self._examples[index].block
            emissions, transitions, transition_indices = score_block(weights, block)
            transitions += self._mask
            if self.paths:
                self.paths[index] = decode_viterbi(emissions, transitions, transition_indices)
            forward_backward = run_forward_backward(emissions, transitions, transition_indices)
            count_features(
                totals, block, compute_marginals(forward_backward), compute_expected_transitions(forward_backward)
            )
            log_partition += forward_backward.log_partition
        return log_partition

    def fit(self, start: np.ndarray, iterations: int, should_stop: Callable[[np.ndarray, float], bool]) -> np.ndarray:
        """Minimize the objective from the weights `start`, for at most `iterations` iterations, and return the weights.

        `should_stop` receives the weights and the objective after each iteration. For L1, a weight is the difference of
        two non-negative variables, which makes the penalty smooth.
        """
        scale = self._scale

        def compute_weights(point: np.ndarray) -> np.ndarray:
            return (point[: self.size] - point[self.size :] if self._l1 else point) * scale

        def compute_objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            weights = compute_weights(point)
            loss, gradient = self.log_loss(weights)
            if self._l1:
                split_gradient = np.concatenate([scale * (1 / self._cost + sign * gradient) for sign in (1, -1)])
                return loss + (point.reshape(2, -1) @ scale).sum() / self._cost, split_gradient
            gradient += weights / self._cost
            return loss + self.penalty(weights), np.multiply(gradient, scale, out=gradient)

        def on_iteration_end(intermediate_result: optimize.OptimizeResult) -> None:
            if should_stop(compute_weights(intermediate_result.x), intermediate_result.fun):
                raise StopIteration

        point, history_size = start / scale, choose_history_size(self.size)
        result = optimize.minimize(
            compute_objective,
            np.r_[point, -point].clip(0) if self._l1 else point,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(0, np.inf) if self._l1 else None,
            callback=on_iteration_end,
            options={"maxiter": iterations, "maxfun": 20 * iterations, "maxcor": history_size, "ftol": 0, "gtol": 1e-9},
        )
        return compute_weights(result.x)
