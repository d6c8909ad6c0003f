"""Training and segmenting on a GPU. Each test skips where there is none."""

import json
import os

import pytest
import torch
from observers import StopAtEvaluation

import mccws
from mccws import MccwsError
from mccws.corpora.schema import get_sentences
from mccws.model.serialization import load_model
from mccws.training.config import Config
from mccws.training.config.presets import PRESETS
from mccws.training.loop import TrainingCallback, train

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no cuda device")
needs_mps = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no mps device")


@pytest.fixture
def configs(tiny_transformer):
    common = {"evaluations": 2, "jieba_dictionary": False}
    tiny = {"transformer": str(tiny_transformer), "transformer_rate": 0.003, "batch_characters": 200}
    return {
        "fast": Config(passes=8, **common),
        "accurate": Config(**PRESETS["accurate"] | common, passes=8),
        "wordhood": Config(passes=8, wordhood="two-way", **common),
        "bert": Config(**PRESETS["bert"] | common | tiny, passes=8, wordhood="key-value"),
    }


@pytest.mark.parametrize("device", [pytest.param("cuda", marks=needs_cuda), pytest.param("mps", marks=needs_mps)])
@pytest.mark.parametrize("preset", ["fast", "accurate", "wordhood", "bert"])
def test_a_run_is_deterministic_and_resumes(sample_corpora, configs, tmp_path, device, preset):
    assert train(sample_corpora, configs[preset], tmp_path / "reference", device=device).evaluation["mean_dev_f1"] > 85
    with pytest.raises(KeyboardInterrupt):
        train(sample_corpora, configs[preset], tmp_path / "resumed", device=device, callback=StopAtEvaluation())
    train(sample_corpora, configs[preset], tmp_path / "resumed", device=device)
    assert (tmp_path / "resumed/model.json").read_bytes() == (tmp_path / "reference/model.json").read_bytes()


@needs_cuda
@pytest.mark.parametrize("devices", [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_checkpoint_moves_between_devices(sample_corpora, configs, tmp_path, devices):
    with pytest.raises(KeyboardInterrupt):
        train(sample_corpora, configs["fast"], tmp_path, device=devices[0], callback=StopAtEvaluation())
    assert train(sample_corpora, configs["fast"], tmp_path, device=devices[1]).evaluation["mean_dev_f1"] > 85


@needs_cuda
def test_a_transformer_gives_the_same_words_on_a_cpu(sample_corpora, configs, tmp_path, write, python):
    train(sample_corpora, configs["bert"], tmp_path / "model", device="cuda")
    texts = ["".join(words) for words in get_sentences(sample_corpora[0].train)]
    allocated_bytes = torch.cuda.memory_allocated()
    segmenter = mccws.load(tmp_path / "model")
    assert torch.cuda.memory_allocated() > allocated_bytes
    command = ("-m", "mccws", "segment", "--model", tmp_path / "model", write("in.txt", "\n".join(texts)))
    lines = python(*command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}).stdout.decode().splitlines()
    is_equal = [line.split() == words for line, words in zip(lines, segmenter.cut_many(texts), strict=True)]
    assert sum(is_equal) > 0.98 * len(is_equal)  # A near tie may be decided differently.


@needs_cuda
def test_a_tagger_is_trained_and_tuned_and_torch_is_left_as_it_was(pos_corpora, configs, tmp_path):
    state = torch.cuda.get_rng_state()
    first = train(pos_corpora, configs["bert"], tmp_path / "first", device="cuda")
    tuned = train(pos_corpora, configs["bert"], tmp_path / "tuned", device="cuda", base=load_model(tmp_path / "first"))
    assert tuned.evaluation["loss"] < first.evaluation["loss"]
    assert "".join(span.text for span in mccws.load_tagger(tmp_path / "tuned").tag("我们去")) == "我们去"
    assert torch.cuda.get_rng_state().equal(state) and not torch.are_deterministic_algorithms_enabled()


@needs_cuda
def test_cuda_oom_gets_a_message(sample_corpora, configs, tmp_path):
    class OversizedAllocation(TrainingCallback):
        def on_step_end(self, characters):
            torch.empty(1 << 42, device="cuda")

    with pytest.raises(MccwsError, match="out of memory"):
        train(sample_corpora, configs["fast"], tmp_path, device="cuda", callback=OversizedAllocation())


@needs_cuda
def test_more_ranks_than_gpus_get_a_message(python, write, tmp_path):
    launch = ("-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={torch.cuda.device_count() + 1}")
    options = ("--manifest", "sample", "--config", write("c.yaml", json.dumps({"passes": 1})), "--device", "cuda")
    result = python(*launch, "-m", "mccws", "train", *options, "--out", tmp_path / "out")
    assert result.returncode and b"need a GPU each" in result.stderr
