"""Muon, selective backpropagation, the blocked CRF loss, and the settings that depend on the hardware."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from observers import StopAtEvaluation

from mccws.crf.forward_backward import compute_negative_log_likelihood
from mccws.crf.transitions import make_transition_indices, stack_transitions
from mccws.model.serialization import load_model
from mccws.text.tags import ALLOWED_BMES_TRANSITIONS
from mccws.training.config import Config
from mccws.training.config.resolution import resolve_config
from mccws.training.config.run_config import Hardware, resolve_run_config
from mccws.training.loop import train
from mccws.training.neural.crf_loss import compute_batch_loss, drop_small_gradients
from mccws.training.neural.devices import allocate_threads
from mccws.training.neural.muon import apply_muon


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_a_muon_update_has_the_gradients_directions_with_equal_singular_values(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    weight, gradient = torch.zeros(shape), left * torch.logspace(0, 1.5, 8) @ right
    apply_muon([weight], [gradient], [torch.zeros(shape)], 1 / (0.2 * 24**0.5), 0)
    torch.testing.assert_close(-left.T @ weight @ right.T, torch.eye(8), atol=0.35, rtol=0)


def test_selective_backpropagation_keeps_large_gradients_and_the_mean_of_small_ones():
    gradient = np.tile(np.float32([[0.6, -0.8], [0.03, -0.04]]), (20_000, 1))
    drop_small_gradients(gradient, np.ones(len(gradient), int), 0.5, np.random.default_rng(0))
    assert (gradient[::2] == np.float32([0.6, -0.8])).all()
    assert gradient[1::2].any(axis=1).mean() == pytest.approx(0.1, abs=0.01)
    assert gradient[1::2].mean(axis=0) == pytest.approx([0.03, -0.04], rel=0.07)


def test_the_loss_in_blocks_equals_the_loss_of_the_whole_batch():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 50, 500)
    emissions, allowed = rng.normal(size=(lengths.sum(), 4)).astype(np.float32), np.ones((lengths.sum(), 4), bool)
    allowed[::3, 1] = False
    transitions = stack_transitions(rng.normal(size=(4, 4)), ALLOWED_BMES_TRANSITIONS)
    batch = SimpleNamespace(features=SimpleNamespace(lengths=lengths), allowed=allowed, penalties=None)
    expected = compute_negative_log_likelihood(emissions, transitions, make_transition_indices(lengths), allowed)
    with ThreadPoolExecutor(2) as pool:
        loss = compute_batch_loss(emissions, transitions, batch, pool)
    assert loss.value == pytest.approx(expected.value)
    np.testing.assert_allclose(loss.emission_gradient, expected.emission_gradient, atol=1e-6)
    np.testing.assert_allclose(loss.transition_gradient[1], expected.transition_gradient[1], atol=1e-6)


def test_the_batch_size_and_learning_rate_follow_the_hardware(sample_corpora, monkeypatch, write):
    monkeypatch.setattr("mccws.training.config.run_config.count_characters", lambda dataset: 10_000_000)

    def resolve(hardware, preset="fast", content=None):
        return resolve_run_config(
            resolve_config(preset, content and write("c.yaml", content)), sample_corpora, hardware
        )[0]

    laptop, server, gpu = map(resolve, (Hardware(False, 2), Hardware(False, 16), Hardware(True, 16)))
    assert [config.batch_characters for config in (laptop, server, gpu)] == [8000, 32_000, 64_000]
    assert laptop.learning_rate < server.learning_rate < gpu.learning_rate and laptop.passes < gpu.passes
    assert allocate_threads(torch.device("cpu"), server.model_copy(update={"threads": 16}), 32_000, 1) == (16, 1)
    assert resolve(Hardware(False, 2), content="batch_characters: 64000").model_dump() == gpu.model_dump()
    explicit = resolve(Hardware(True, 16), content="learning_rate: 0.01\npasses: 2")
    assert (explicit.batch_characters, explicit.learning_rate, explicit.passes) == (64_000, 0.01, 2)
    assert [resolve(Hardware(is_gpu, 2), "bert").batch_characters for is_gpu in (False, True)] == [800, 16_000]


@pytest.mark.parametrize(("overwrite", "seed", "batch_size"), [(False, 0, 24_000), (True, 0, 24_000), (True, 1, 8000)])
def test_a_run_resumes_with_the_settings_of_the_hardware_that_started_it(
    overwrite, seed, batch_size, sample_corpora, monkeypatch, write, tmp_path
):
    config = resolve_config(path=write("c.yaml", "passes: 1\nevaluations: 2\njieba_dictionary: no"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("mccws.training.loop.count_local_cores", lambda *_: 12)
        train(sample_corpora, config, tmp_path / "run", device="cpu", callback=StopAtEvaluation())
    monkeypatch.setattr("mccws.training.loop.count_local_cores", lambda *_: 2)
    result = train(sample_corpora, config, tmp_path / "run", device="cpu", overwrite=overwrite, seed=seed)
    assert len(result.history) == 2
    assert load_model(tmp_path / "run").provenance["config"]["batch_characters"] == batch_size


def test_a_tiny_corpus_gets_more_epochs_unless_max_epochs_is_set(sample_corpora):
    corpus = sample_corpora[0]
    corpora = [type(corpus)(**vars(corpus) | {"train": corpus.train.select(range(50))})]
    assert resolve_run_config(Config(), corpora, Hardware())[0].passes == 30
    assert resolve_run_config(Config(max_epochs=8), corpora, Hardware())[0].passes == 8
