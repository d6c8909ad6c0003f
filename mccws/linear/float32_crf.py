"""The L2-regularized objective of `lbfgs.LinearCrf`, in float32 and on examples that are loaded on demand."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from mccws.crf.forward_backward import compute_expected_transitions, compute_marginals, run_forward_backward
from mccws.linear.float32_lbfgs import add_scaled, compute_dot, iterate_lbfgs
from mccws.linear.lbfgs import Example, choose_history_size, compute_weight_scale
from mccws.linear.weights import Weights, count_features, count_path, score_block, split_weights

_MAX_THREAD_GRADIENT_BYTES = 1 << 29  # Each thread has its own gradient, so this limits the thread count.
# A float32 sum of millions of terms loses the small ones. So after each example, the sums of the most frequent
# features, which are the first rows, move to float64.
_FREQUENT_ROW_COUNT = 4096


class Float32Crf:
    """A linear CRF on `example_count` examples, which `load_example` returns by index.

    `counts`, `mask` and `cost`, and the layout of the flat weight vector, are as in `LinearCrf`.
    """

    def __init__(
        self,
        load_example: Callable[[int], Example],
        example_count: int,
        counts: tuple[np.ndarray, np.ndarray],
        mask: np.ndarray,
        *,
        cost: float,
        threads: int,
    ) -> None:
        self._load_example, self._example_count, self._mask, self._cost = load_example, example_count, mask, cost
        self.split = partial(split_weights, unigram_row_count=len(counts[0]) + 1, tag_count=len(mask))
        self._preconditioner = np.square(compute_weight_scale(counts, len(mask), cost), dtype=np.float32)
        self.size = len(self._preconditioner)
        self._thread_count = min(
            threads, example_count, max(2, _MAX_THREAD_GRADIENT_BYTES // self._preconditioner.nbytes)
        )

    def minimize(self, weights: np.ndarray) -> Iterator[float]:
        """Update `weights` in place, yielding the objective after each L-BFGS iteration."""
        return iterate_lbfgs(self.compute_objective, weights, self._preconditioner, choose_history_size(self.size))

    def compute_objective(self, weights: np.ndarray, gradient: np.ndarray) -> float:
        """Return the regularized negative log-likelihood of `weights`, and write its `gradient`."""
        gradient.fill(0)
        gradients = [gradient, *(np.zeros(self.size, np.float32) for _ in range(1, self._thread_count))]
        with ThreadPoolExecutor(self._thread_count) as pool:
            loss = sum(pool.map(partial(self._accumulate, self.split(weights)), gradients, range(self._thread_count)))
        for thread_gradient in gradients[1:]:
            gradient += thread_gradient
        add_scaled(gradient, 1 / self._cost, weights)
        return loss + compute_dot(weights, weights) / (2 * self._cost)

    def _accumulate(self, weights: Weights, gradient: np.ndarray, thread_index: int) -> float:
        """Add expected minus observed feature counts to `gradient` for one thread's examples, and return their loss."""
        loss, totals = 0.0, self.split(gradient)
        frequent_rows = [table[:_FREQUENT_ROW_COUNT] for table in totals]
        frequent_sums = [np.zeros(rows.shape) for rows in frequent_rows]
        for index in range(thread_index, self._example_count, self._thread_count):
            block, gold = self._load_example(index)
            emissions, transitions, transition_indices = score_block(weights, block)
            gold_tags, gold_transitions = count_path(block, gold, len(self._mask))
            loss -= np.einsum("pt,pt", gold_tags, emissions) + np.vdot(gold_transitions, transitions)
            lattice = run_forward_backward(emissions, transitions + self._mask, transition_indices)
            loss += lattice.log_partition
            tag_residuals = compute_marginals(lattice) - gold_tags
            count_features(totals, block, tag_residuals, compute_expected_transitions(lattice) - gold_transitions)
            for rows, sums in zip(frequent_rows, frequent_sums, strict=True):
                sums += rows
                rows.fill(0)
        for rows, sums in zip(frequent_rows, frequent_sums, strict=True):
            rows[:] = sums
        return float(loss)
