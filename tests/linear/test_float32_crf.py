"""The float32 trainer, against the float64 objective and scipy's optimizer."""

from itertools import islice

import numpy as np
import pytest

from mccws.linear import block_file, float32_crf, float32_lbfgs
from mccws.linear.feature_index import build_feature_index
from mccws.linear.float32_crf import Float32Crf
from mccws.linear.lbfgs import Example, LinearCrf
from mccws.linear.weights import make_block


@pytest.mark.parametrize("threads", [1, 3])
def test_the_objective_and_its_minimum_match_float64(monkeypatch, threads):
    monkeypatch.setattr(float32_crf, "_FREQUENT_ROW_COUNT", 10)
    monkeypatch.setattr(float32_lbfgs, "_CHUNK_SIZE", 50)
    rng = np.random.default_rng(0)
    features = build_feature_index([rng.zipf(1.5, (80, 3)) for _ in range(5)], 2)
    examples = [
        Example(make_block(rows, np.ones((80, 1), np.int32)), rng.integers(4, size=80, dtype=np.int32))
        for rows in features.blocks
    ]
    arguments = (features.counts, np.array([400])), np.zeros((4, 4))
    reference = LinearCrf(examples, *arguments, cost=4)
    crf = Float32Crf(examples.__getitem__, len(examples), *arguments, cost=4, threads=threads)

    weights, gradient = np.zeros((2, crf.size), np.float32)
    values = [*islice(crf.minimize(weights), 3)]
    loss, expected_gradient = reference.log_loss(weights.astype(float))
    assert crf.compute_objective(weights, gradient) == values[-1] == pytest.approx(loss + reference.penalty(weights))
    np.testing.assert_allclose(gradient, expected_gradient + weights / 4, atol=1e-4)

    values += islice(crf.minimize(weights), 1000)
    assert values == sorted(values, reverse=True) and len(values) < 1000
    np.testing.assert_allclose(weights, reference.fit(np.zeros(crf.size), 1000, lambda *_: False), atol=0.01)


def test_an_index_on_disk_equals_one_in_memory(monkeypatch):
    monkeypatch.setattr(block_file, "_MAX_BYTES_IN_MEMORY", 1000)
    rng = np.random.default_rng(0)
    keys = [rng.zipf(1.5, (length, 3)) for length in (50, 1, 200)]
    actual, expected = (build_feature_index(keys, 2, on_disk=on_disk) for on_disk in (True, False))
    assert [block.tolist() for block in actual.blocks] == [block.tolist() for block in expected.blocks]
