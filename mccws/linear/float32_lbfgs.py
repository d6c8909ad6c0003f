"""Preconditioned L-BFGS on float32 vectors, in place: 2m + 2 vectors, where scipy's needs about 2m + 15 of float64."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

_CHUNK_SIZE = 1 << 15  # Temporaries stay in the CPU cache, and float32 partial sums stay accurate.
_SUFFICIENT_DECREASE, _CURVATURE = 1e-3, 0.9  # The constants of the Wolfe conditions.
_MAX_LINE_SEARCH_STEPS = 20

# (point, gradient) -> the objective's value. It overwrites `gradient`.
Objective = Callable[[np.ndarray, np.ndarray], float]


class _Correction(NamedTuple):
    step: np.ndarray  # s
    gradient_change: np.ndarray  # y
    curvature: float  # s . y


def _iterate_chunks(*vectors: np.ndarray) -> Iterator[list[np.ndarray]]:
    for start in range(0, len(vectors[0]), _CHUNK_SIZE):
        yield [vector[start : start + _CHUNK_SIZE] for vector in vectors]


def compute_dot(left: np.ndarray, right: np.ndarray) -> float:
    """Return the dot product, accumulated across chunks in float64."""
    return sum(float(left_chunk @ right_chunk) for left_chunk, right_chunk in _iterate_chunks(left, right))


def add_scaled(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    """Compute `target += factor * source` without a full-size temporary."""
    for target_chunk, source_chunk in _iterate_chunks(target, source):
        target_chunk += np.float32(factor) * source_chunk


def _compute_squared_norm(vector: np.ndarray, diagonal: np.ndarray) -> float:
    return sum(float(chunk * diagonal_chunk @ chunk) for chunk, diagonal_chunk in _iterate_chunks(vector, diagonal))


def iterate_lbfgs(
    objective: Objective, point: np.ndarray, preconditioner: np.ndarray, history_size: int
) -> Iterator[float]:
    """Minimize a strictly convex `objective`, updating `point` in place and yielding the value after each iteration.

    `preconditioner` is the diagonal of the initial inverse Hessian, up to a factor. Iteration ends when rounding
    errors prevent any further decrease.
    """
    gradient, direction = np.empty_like(point), np.empty_like(point)
    value, history = objective(point, gradient), list[_Correction]()
    while gradient.any():
        _compute_direction(gradient, history, preconditioner, direction)
        previous_gradient, slope = gradient, compute_dot(gradient, direction)
        is_full = len(history) == history_size  # If so, reuse the buffers of the oldest correction.
        next_direction, gradient = history.pop(0)[:2] if is_full else (np.empty_like(point), np.empty_like(point))
        step_size, value = _search_line(objective, point, direction, gradient, value, slope)
        if not step_size:
            return
        yield value
        direction *= step_size
        gradient_change = np.subtract(gradient, previous_gradient, out=previous_gradient)
        if (curvature := compute_dot(direction, gradient_change)) <= 0:
            return
        history.append(_Correction(direction, gradient_change, curvature))
        direction = next_direction


def _compute_direction(
    gradient: np.ndarray, history: list[_Correction], preconditioner: np.ndarray, direction: np.ndarray
) -> None:
    """Write the search direction by the two-loop recursion. The first has unit norm in the preconditioned space."""
    np.negative(gradient, out=direction)
    alphas = []
    for step, gradient_change, curvature in reversed(history):
        alphas.append(compute_dot(step, direction) / curvature)
        add_scaled(direction, -alphas[-1], gradient_change)
    direction *= preconditioner
    if history:
        direction *= history[-1].curvature / _compute_squared_norm(history[-1].gradient_change, preconditioner)
    else:
        direction *= _compute_squared_norm(gradient, preconditioner) ** -0.5
    for (step, gradient_change, curvature), alpha in zip(history, reversed(alphas), strict=True):
        add_scaled(direction, alpha - compute_dot(gradient_change, direction) / curvature, step)


def _search_line(
    objective: Objective, point: np.ndarray, direction: np.ndarray, gradient: np.ndarray, value: float, slope: float
) -> tuple[float, float]:
    """Move `point` along `direction` until the Wolfe conditions hold, and return the step size and the new value.

    `value` and `slope` are those at the start. On failure, `point` moves back and the step size is 0.
    """
    lower, upper, step_size, applied_step_size = 0.0, np.inf, 1.0, 0.0
    for _ in range(_MAX_LINE_SEARCH_STEPS if slope < 0 else 0):
        add_scaled(point, step_size - applied_step_size, direction)
        applied_step_size, trial_value = step_size, objective(point, gradient)
        if not trial_value <= value + _SUFFICIENT_DECREASE * step_size * slope:
            upper, margin = step_size, 0.1 * (step_size - lower)
            parabola_minimum = -slope * step_size**2 / (2 * (trial_value - value - slope * step_size))
            step_size = min(max(lower + margin, parabola_minimum), upper - margin)
        elif compute_dot(gradient, direction) < _CURVATURE * slope:
            lower, step_size = step_size, min(5 * step_size, (step_size + upper) / 2)
        else:
            return step_size, trial_value
    add_scaled(point, -applied_step_size, direction)
    return 0.0, value
