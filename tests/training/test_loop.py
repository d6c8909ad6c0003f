"""The training loop: determinism, resuming, overwriting and early stopping."""

import json

import filelock
import pytest
import torch

import mccws
from mccws import MccwsError
from mccws.training.callbacks import TrainingCallback
from mccws.training.checkpoint import read_metrics
from mccws.training.config import Config
from mccws.training.loop import train

FAST_SETTINGS = {"passes": 1, "evaluations": 4, "jieba_dictionary": False}


class InterruptAfterSteps(TrainingCallback):
    def __init__(self, steps):
        self.steps = steps

    def on_step_end(self, characters):
        self.steps -= 1
        if not self.steps:
            raise KeyboardInterrupt


def read_metadata(directory):
    return (directory / "model.json").read_bytes()


@pytest.mark.parametrize("threads", [1, 2])
def test_resumed_run_equals_an_uninterrupted_run_with_the_same_seed(sample_corpora, tmp_path, monkeypatch, threads):
    monkeypatch.setattr("mccws.training.neural.devices._MIN_SHARD_CHARACTERS", 1)
    config = Config(**FAST_SETTINGS, layers=2, threads=threads)
    for name, seed in (("reference", 1), ("other", 2)):
        train(sample_corpora, config, tmp_path / name, seed=seed, device="cpu")
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train(sample_corpora, config, tmp_path / "resumed", seed=1, device="cpu", callback=InterruptAfterSteps(20))
    assert len(read_metrics(tmp_path / "resumed")) == 2
    with pytest.raises(MccwsError, match="unfinished run that differs in its seed"):
        train(sample_corpora, config, tmp_path / "resumed", seed=2, device="cpu")
    with pytest.raises(MccwsError, match="differs in its setting `layers`"):
        train(sample_corpora, Config(**FAST_SETTINGS, threads=threads), tmp_path / "resumed", seed=1, device="cpu")
    train(sample_corpora, config, tmp_path / "resumed", seed=1, device="cpu")
    assert read_metadata(tmp_path / "resumed") == read_metadata(tmp_path / "reference")
    assert (
        json.loads(read_metadata(tmp_path / "other"))["sha256"]
        != json.loads(read_metadata(tmp_path / "reference"))["sha256"]
    )
    assert not (tmp_path / "resumed" / "checkpoint.safetensors").exists()


def test_overwrite_is_required_and_keeps_the_model_until_the_run_finishes(run, sample_corpora, write, tmp_path):
    output_directory = tmp_path / "model"
    command = (
        "train",
        "--manifest",
        "sample",
        "--corpora",
        "fine",
        "--config",
        write("c.yaml", json.dumps(FAST_SETTINGS)),
        "--out",
        output_directory,
    )
    status, output, log = run(*command)
    assert status == 0 and "fine" in output and "characters/s" in log and "\x1b" not in log
    before, metrics = read_metadata(output_directory), read_metrics(output_directory)
    assert "--overwrite" in run(*command, "--seed", 1)[2]
    with pytest.raises(KeyboardInterrupt):
        train(
            sample_corpora, Config(**FAST_SETTINGS), output_directory, overwrite=True, callback=InterruptAfterSteps(20)
        )
    assert (
        read_metadata(output_directory) == before
        and mccws.load(output_directory).criteria == ("fine",)
        and read_metrics(output_directory) == metrics
    )
    assert run(*command, "--seed", 1, "--overwrite")[0] == 0
    assert read_metadata(output_directory) != before and len(list(output_directory.glob("weights-*"))) == 1


def test_locked_output_directory_is_rejected(sample_corpora, tmp_path):
    with filelock.FileLock(tmp_path / ".lock"), pytest.raises(MccwsError, match="another run is training"):
        train(sample_corpora, Config(**FAST_SETTINGS), tmp_path)


def test_early_stopping_saves_the_best_evaluation(sample_corpora, tmp_path, monkeypatch):
    scores = iter([80, 99, 70, 60, 50, 40])
    monkeypatch.setattr("mccws.training.calibration.compute_f1", lambda counts: next(scores))
    result = train(sample_corpora[:1], Config(**FAST_SETTINGS | {"evaluations": 6}, patience=2), tmp_path)
    assert result.evaluation["mean_dev_f1"] == 99 and len(read_metrics(tmp_path)) == 4
    assert result.history == read_metrics(tmp_path) and result.starting_criteria == {}
    assert train(sample_corpora[:1], Config(**FAST_SETTINGS | {"evaluations": 6}, patience=2), tmp_path) == result


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--preset", "big"), "unknown preset 'big'; choose fast"),
        (("--device", "tpu"), "unknown device"),
        (("--corpora", "x"), "unknown corpus"),
    ],
)
def test_invalid_options_are_rejected_before_any_write(run, tmp_path, options, message):
    status, _, errors = run("train", "--manifest", "sample", "--out", tmp_path / "out", *options)
    assert status == 1 and message in errors and not (tmp_path / "out").exists()


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_the_absence_of_a_gpu_is_reported(sample_corpora, tmp_path, monkeypatch, device):
    monkeypatch.setattr(torch.cuda if device == "cuda" else torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(MccwsError, match=f"no {device} device"):
        train(sample_corpora, Config(), tmp_path, device=device)
