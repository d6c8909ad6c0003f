"""The CRF against a scorer that enumerates every path."""

from itertools import combinations, product

import numpy as np
import pytest

from mccws.crf.forward_backward import (
    compute_marginals,
    compute_negative_log_likelihood,
    compute_span_probabilities,
    run_forward_backward,
)
from mccws.crf.transitions import make_transition_indices, stack_transitions
from mccws.crf.viterbi import decode_bmes_viterbi, decode_n_best, decode_viterbi
from mccws.text.tags import ALLOWED_BMES_TRANSITIONS

SHAPES = [(1, 1), (1, 4), (2, 3), (3, 2), (4, 5), (5, 4)]


def make_random_lattice(length, tags, seed):
    """Transitions that vary by position, with some of them and some tags forbidden, and one path always allowed."""
    rng = np.random.default_rng(seed)
    emissions, transitions = 2 * rng.normal(size=(length, tags)), rng.normal(size=(3, tags, tags))
    transition_indices, allowed_path = rng.integers(3, size=length, dtype=np.int32), rng.integers(tags, size=length)
    emissions[rng.random(emissions.shape) < 0.2] = -np.inf
    transitions[rng.random(transitions.shape) < 0.2] = -np.inf
    emissions[np.arange(length), allowed_path] = rng.normal(size=length)
    transitions[transition_indices[1:], allowed_path[:-1], allowed_path[1:]] = rng.normal(size=length - 1)
    return emissions, transitions, transition_indices, allowed_path


def enumerate_paths(emissions, transitions, transition_indices):
    scores = {}
    for path in product(range(emissions.shape[1]), repeat=len(emissions)):
        score = sum(emissions[position, tag] for position, tag in enumerate(path))
        score += sum(
            transitions[transition_indices[position], path[position - 1], path[position]]
            for position in range(1, len(path))
        )
        if score > -np.inf:
            scores[path] = score
    return scores


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_enumeration(shape, seed):
    lattice = make_random_lattice(*shape, seed)[:3]
    scores = enumerate_paths(*lattice)
    ranked = sorted(scores, key=scores.get, reverse=True)
    log_partition = np.logaddexp.reduce(list(scores.values()))
    expected = np.zeros(shape)
    for path, score in scores.items():
        expected[np.arange(shape[0]), path] += np.exp(score - log_partition)

    sums = run_forward_backward(*lattice)
    assert sums.log_partition == pytest.approx(log_partition)
    np.testing.assert_allclose(compute_marginals(sums), expected, atol=1e-12)
    assert tuple(decode_viterbi(*lattice)) == ranked[0]
    spans = [*combinations(range(shape[0] + 1), 2)]
    expected_probabilities = [
        sum(np.exp(score - log_partition) for path, score in scores.items() if path[start:end] == ranked[0][start:end])
        for start, end in spans
    ]
    probabilities = compute_span_probabilities(sums, np.int32(ranked[0]), np.int32(spans))
    np.testing.assert_allclose(probabilities, expected_probabilities)
    paths, path_scores = decode_n_best(*lattice, 7)
    assert list(map(tuple, paths)) == ranked[:7]
    np.testing.assert_allclose(path_scores, [scores[path] for path in ranked[:7]])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("unlabeled_fraction", [0, 0.5])
def test_loss_and_its_numerical_gradient(shape, unlabeled_fraction):
    emissions, transitions, transition_indices, gold = make_random_lattice(*shape, seed=9)
    allowed = np.random.default_rng(0).random(shape) < unlabeled_fraction
    allowed[np.arange(shape[0]), gold] = True
    scores = enumerate_paths(emissions, transitions, transition_indices)
    allowed_scores = [score for path, score in scores.items() if allowed[np.arange(shape[0]), path].all()]
    loss = compute_negative_log_likelihood(emissions, transitions, transition_indices, allowed)
    assert loss.value == pytest.approx(np.logaddexp.reduce(list(scores.values())) - np.logaddexp.reduce(allowed_scores))

    for array, gradient in ((emissions, loss.emission_gradient), (transitions, loss.transition_gradient)):
        for index in np.ndindex(array.shape):
            array[index] += 1e-6
            perturbed_loss = compute_negative_log_likelihood(emissions, transitions, transition_indices, allowed).value
            array[index] -= 1e-6
            assert (perturbed_loss - loss.value) / 1e-6 == pytest.approx(gradient[index], abs=1e-5)


@pytest.mark.parametrize("length", [1, 2, 9, 5000])
def test_n_characters_have_two_to_the_n_minus_one_segmentations(length):
    emissions = np.zeros((length, 4), np.float32)
    emissions[0, [1, 2]] = emissions[-1, [0, 1]] = -np.inf
    transitions = stack_transitions(np.zeros((4, 4)), ALLOWED_BMES_TRANSITIONS)
    log_partition = run_forward_backward(
        emissions, transitions, make_transition_indices(np.array([length]))
    ).log_partition
    assert log_partition == pytest.approx((length - 1) * np.log(2))


@pytest.mark.parametrize("length", [1, 2, 3, 7])
@pytest.mark.parametrize("seed", range(5))
def test_bmes_viterbi_agrees_with_enumeration(length, seed):
    emissions, transitions, transition_indices, _ = make_random_lattice(length, 4, seed)
    scores = enumerate_paths(emissions, transitions, transition_indices)
    path = decode_bmes_viterbi(np.float32(emissions), np.float32(transitions), transition_indices)
    assert tuple(path) == max(scores, key=scores.get)


def test_concatenated_sequences_are_independent():
    rng = np.random.default_rng(0)
    emissions = (50 * rng.normal(size=(3, 6, 4))).astype(np.float32)
    transitions = stack_transitions(rng.normal(size=(4, 4)), ALLOWED_BMES_TRANSITIONS)
    single_indices = make_transition_indices(np.array([6]))
    concatenated = emissions.reshape(-1, 4), transitions, make_transition_indices(np.array([6, 6, 6]))
    assert list(decode_viterbi(*concatenated)) == [
        tag for sequence in emissions for tag in decode_viterbi(sequence, transitions, single_indices)
    ]
    separate = sum(run_forward_backward(sequence, transitions, single_indices).log_partition for sequence in emissions)
    assert run_forward_backward(*concatenated).log_partition == pytest.approx(separate)
