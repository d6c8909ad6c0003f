"""The forward-backward algorithm: the partition function, marginals, span probabilities and the training loss."""

from typing import Any, NamedTuple

import numpy as np

from mccws.crf import BMES_TAG_COUNT
from mccws.crf.successor_ranges import find_successor_ranges, get_successor_range
from mccws.jit.decorators import jit_entry_point, jit_inline, jit_no_refcount
from mccws.text.tags import get_position_tag


class ForwardBackward(NamedTuple):
    """Alpha (`forward`) and beta (`backward`) in probability space, scaled so that each row of alpha sums to 1."""

    forward: np.ndarray  # float64 [positions, tags]
    backward: np.ndarray  # float64 [positions, tags]
    exp_emissions: np.ndarray  # float64 [positions, tags]: exp(emissions) divided by the position's scale
    exp_transitions: np.ndarray  # float64 [matrices, tags, tags]: exp(transitions)
    transition_indices: np.ndarray
    log_partition: float


@jit_entry_point
def run_forward_backward(
    emissions: np.ndarray, transitions: np.ndarray, transition_indices: np.ndarray
) -> ForwardBackward:
    """Compute alpha, beta and the log partition function of a lattice."""
    tags = emissions.shape[1]
    forward, backward, exp_emissions = np.empty(emissions.shape), np.empty(emissions.shape), np.empty(emissions.shape)
    exp_transitions = np.empty(transitions.shape)
    for matrix in range(len(exp_transitions)):
        for previous in range(tags):
            for tag in range(tags):
                exp_transitions[matrix, previous, tag] = _exp(transitions[matrix, previous, tag])
    sums = ForwardBackward(forward, backward, exp_emissions, exp_transitions, transition_indices, 0.0)
    successor_ranges = find_successor_ranges(transitions)
    if tags == BMES_TAG_COUNT:
        log_partition = _run_recursions(sums, emissions, successor_ranges, np.empty(tags), np.int64(BMES_TAG_COUNT))
    else:
        log_partition = _run_recursions(sums, emissions, successor_ranges, np.empty(tags), tags)
    return ForwardBackward(forward, backward, exp_emissions, exp_transitions, transition_indices, log_partition)


@jit_no_refcount
def _exp(score: Any) -> float:
    return 1.0 if score == 0 else 0.0 if score == -np.inf else np.exp(np.float64(score))


@jit_inline
def _run_recursions(
    sums: ForwardBackward, emissions: np.ndarray, successor_ranges: np.ndarray, scaled_beta: np.ndarray, tags: Any
) -> float:
    """Fill `sums` and return the log partition function. `scaled_beta` [tags] is a scratch buffer.

    forward[t, k]  = exp_emissions[t, k] * sum_j forward[t - 1, j] * exp_transitions[j, k]
    backward[t, j] = sum_k exp_transitions[j, k] * exp_emissions[t + 1, k] * backward[t + 1, k]

    Unreachable tags are skipped, so a gold path costs O(tags) per position, not O(tags ** 2).
    """
    forward, backward, exp_emissions, exp_transitions, transition_indices, _ = sums
    log_partition = 0.0
    for position in range(len(transition_indices)):
        max_emission, scale, matrix = -np.inf, 0.0, np.uint32(transition_indices[position])
        for tag in range(tags):
            max_emission = max(max_emission, emissions[position, tag])
            forward[position, tag] = 0.0 if position else 1.0
        for previous in range(tags if position else 0):
            alpha = forward[position - 1, previous]
            if alpha > 0:
                start, end = get_successor_range(successor_ranges, matrix, previous, tags)
                for tag in range(start, end):
                    forward[position, tag] += alpha * exp_transitions[matrix, previous, tag]
        for tag in range(tags):
            exp_emissions[position, tag] = _exp(emissions[position, tag] - max_emission)
            forward[position, tag] *= exp_emissions[position, tag]
            scale += forward[position, tag]
        for tag in range(tags):
            forward[position, tag] *= 1 / scale
            exp_emissions[position, tag] *= 1 / scale
        log_partition += np.log(scale) + max_emission
    for tag in range(tags if len(transition_indices) else 0):
        backward[-1, tag] = 1.0
    for position in range(len(transition_indices) - 2, -1, -1):
        matrix = np.uint32(transition_indices[position + 1])
        for tag in range(tags):
            scaled_beta[tag] = exp_emissions[position + 1, tag] * backward[position + 1, tag]
        for tag in range(tags):
            beta = 0.0
            if forward[position, tag] > 0:
                start, end = get_successor_range(successor_ranges, matrix, tag, tags)
                for next_tag in range(start, end):
                    beta += exp_transitions[matrix, tag, next_tag] * scaled_beta[next_tag]
            backward[position, tag] = beta
    return log_partition


def compute_marginals(sums: ForwardBackward) -> np.ndarray:
    """float64 [positions, tags]: the marginal probability of each tag."""
    return sums.forward * sums.backward


@jit_no_refcount
def compute_span_probability(sums: ForwardBackward, path: np.ndarray | None, start: int, end: int) -> float:
    """Return the probability of the tags `path[start:end]` or, if `path` is None, of the BMES tags of one word.

    P = forward[start] * prod_{start < t < end} (exp_transitions[t - 1, t] * exp_emissions[t]) * backward[end - 1]
    """
    tag = get_position_tag(start, start, end) if path is None else path[start]
    probability = sums.forward[start, tag]
    for position in range(start + 1, end):
        previous, matrix = tag, sums.transition_indices[position]
        tag = get_position_tag(position, start, end) if path is None else path[position]
        probability *= sums.exp_transitions[matrix, previous, tag] * sums.exp_emissions[position, tag]
    return min(probability * sums.backward[end - 1, tag], 1.0)


@jit_entry_point
def compute_span_probabilities(sums: ForwardBackward, path: np.ndarray, lattice_spans: np.ndarray) -> np.ndarray:
    """float64 [spans]: the probability of `path`'s tags over each (start, end) of int32 `lattice_spans` [spans, 2]."""
    probabilities = np.empty(len(lattice_spans))
    for span in range(len(lattice_spans)):
        probabilities[span] = compute_span_probability(sums, path, lattice_spans[span, 0], lattice_spans[span, 1])
    return probabilities


@jit_entry_point
def compute_expected_transitions(sums: ForwardBackward) -> np.ndarray:
    """float64 [matrices, tags, tags]: the expected count of each transition."""
    counts, tags = np.zeros(sums.exp_transitions.shape), sums.forward.shape[1]
    if tags == BMES_TAG_COUNT:
        _count_transitions(sums, np.int64(BMES_TAG_COUNT), counts)
    else:
        _count_transitions(sums, tags, counts)
    for index in np.ndindex(counts.shape):
        counts[index] *= sums.exp_transitions[index]
    return counts


@jit_inline
def _count_transitions(sums: ForwardBackward, tags: Any, counts: np.ndarray) -> None:
    for position in range(1, len(sums.transition_indices)):
        matrix = np.uint32(sums.transition_indices[position])
        for previous in range(tags):
            alpha = sums.forward[position - 1, previous]
            if alpha > 0:
                for tag in range(tags):
                    counts[matrix, previous, tag] += (
                        alpha * sums.exp_emissions[position, tag] * sums.backward[position, tag]
                    )


class Loss(NamedTuple):
    """The negative log likelihood, and its gradients with respect to the emissions and the transitions."""

    value: float
    emission_gradient: np.ndarray
    transition_gradient: np.ndarray


def compute_negative_log_likelihood(
    emissions: np.ndarray, transitions: np.ndarray, transition_indices: np.ndarray, allowed: np.ndarray
) -> Loss:
    """Compute -log P(every tag of the path is in `allowed`, bool [positions, tags]) and its gradients.

    A gold path allows one tag at each position; partial labels allow several.
    """
    unconstrained = run_forward_backward(emissions, transitions, transition_indices)
    constrained = run_forward_backward(np.where(allowed, emissions, -np.inf), transitions, transition_indices)
    return Loss(
        unconstrained.log_partition - constrained.log_partition,
        compute_marginals(unconstrained) - compute_marginals(constrained),
        compute_expected_transitions(unconstrained) - compute_expected_transitions(constrained),
    )
