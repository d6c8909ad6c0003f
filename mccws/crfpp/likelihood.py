"""Maximum-likelihood training (CRF-L2 and CRF-L1), with the stopping criterion and log format of CRF++."""

from collections.abc import Callable

import numpy as np

from mccws.crfpp.checkpoint import LearnCheckpoint
from mccws.crfpp.corpus import TrainingFile
from mccws.linear.lbfgs import LinearCrf
from mccws.linear.weights import Weights

_CONVERGED_ITERATION_COUNT = 3


def fit_likelihood(
    data: TrainingFile,
    *,
    l1: bool,
    cost: float,
    eta: float,
    iterations: int,
    threads: int,
    log: Callable[[str], None],
    checkpoint: LearnCheckpoint,
) -> Weights:
    """Run L-BFGS until the objective's relative change is below `eta` in three consecutive iterations.

    A resumed run starts from the weights in `checkpoint`, with an empty L-BFGS history.
    """
    crf = LinearCrf(
        data.examples, data.counts, np.zeros((len(data.labels),) * 2), cost=cost, l1=l1, decodes=True, threads=threads
    )
    state = checkpoint.load()
    start_iteration = int(state.get("iteration", 0))
    changes: list[float] = []
    previous_objective = 0.0

    def log_iteration(weights: np.ndarray, objective: float) -> bool:
        nonlocal previous_objective
        changes.append(abs(previous_objective - objective) / previous_objective if previous_objective else 1.0)
        previous_objective, active_count = objective, np.count_nonzero(weights) if l1 else data.weights
        token_error_rate, sentence_error_rate = _compute_error_rates(data, crf.paths)
        iteration = start_iteration + len(changes) - 1
        if start_iteration < iteration < iterations:
            checkpoint.save_if_due(iteration, weights=weights)
        log(
            f"iter={iteration} terr={token_error_rate:.5f} serr={sentence_error_rate:.5f} "
            f"act={active_count} obj={objective:.5f} diff={changes[-1]:.5f}"
        )
        return max(changes[-_CONVERGED_ITERATION_COUNT:]) < eta

    initial_weights = state["weights"] if state else np.zeros(crf.size)
    log_iteration(initial_weights, crf.log_loss(initial_weights)[0] + crf.penalty(initial_weights))
    return crf.split(crf.fit(initial_weights, iterations - start_iteration, log_iteration))


def _compute_error_rates(data: TrainingFile, paths: list[np.ndarray]) -> tuple[float, float]:
    """Return the token and sentence error rates of the predicted `paths`."""
    error_masks = [path != gold for (_, gold), path in zip(data.examples, paths, strict=True)]
    sentence_errors = map(np.logical_or.reduceat, error_masks, (block.starts for block in data.token_columns))
    return float(np.concatenate(error_masks).mean()), float(np.concatenate([*sentence_errors]).mean())
