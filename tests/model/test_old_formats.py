"""Each `format_N` directory holds a model and an interrupted run, from the release that introduced format N."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import mccws
from mccws.model.serialization import load_model
from mccws.training.checkpoint import read_metrics
from mccws.training.config.resolution import resolve_config
from mccws.training.config.run_config import Hardware, resolve_run_config
from mccws.training.loop import is_trained, train
from mccws.training.provenance import describe_config

FORMAT_DIRECTORIES = sorted(Path(__file__).parents[1].glob("format_*"))
# The settings of `fast`, and those that each other preset overrides.
PRESETS_OF_FORMAT_2 = json.loads((FORMAT_DIRECTORIES[1] / "presets.json").read_bytes())


@pytest.mark.parametrize("directory", FORMAT_DIRECTORIES, ids=lambda directory: directory.name)
def test_the_model_opens_and_the_run_resumes(directory, sample_corpora, tmp_path):
    (best,) = mccws.load(directory / "model").n_best("我们明天去图书馆看书", 1)
    assert best == (["我们", "明天", "去", "图书", "馆", "看", "书"], pytest.approx(0.9516, abs=0.002))

    corpora, config = sample_corpora[1:2], resolve_config(path=directory / "config.yaml")
    assert is_trained(corpora, config, directory / "model", 0)
    output_directory = shutil.copytree(directory / "unfinished", tmp_path / "run")
    train(corpora, config, output_directory, device="cpu")
    assert read_metrics(output_directory)[0] == read_metrics(directory / "unfinished")[0]
    resumed, reference = load_model(output_directory).weights, load_model(directory / "model").weights
    for name, array in reference.items():
        np.testing.assert_allclose(resumed[name], array, atol=0.03)  # CPUs differ in their rounding.


@pytest.mark.parametrize("preset", PRESETS_OF_FORMAT_2)
def test_a_resumed_run_keeps_the_values_that_its_preset_had(preset, sample_corpora):
    expected = PRESETS_OF_FORMAT_2["fast"] | PRESETS_OF_FORMAT_2[preset] | {"passes": 1}
    config = resolve_config(preset).model_copy(update={"passes": 1})
    settings = describe_config(resolve_run_config(config, sample_corpora, Hardware(), {"config": expected})[0])
    assert {name: settings[name] for name in expected} == expected
