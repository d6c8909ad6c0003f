"""The template preset: a linear CRF segmenter."""

import json
from dataclasses import replace

import numpy as np
import pytest
from observers import StopAtEvaluation

import mccws
from mccws import MccwsError
from mccws.linear.templates import HASH, hash_strings
from mccws.model.serialization import load_model, save_model
from mccws.text.normalization import normalize_text, unpack_character_table
from mccws.training.config import Config
from mccws.training.config.presets import PRESETS
from mccws.training.loop import train
from mccws.training.template_trainer import TemplateTrainer

SETTINGS = PRESETS["template"] | {"iterations": 40, "least_feature_count": 1}


@pytest.fixture(scope="module")
def model_directory(sample_corpora, tmp_path_factory):
    model_directory = tmp_path_factory.mktemp("template")
    train(sample_corpora, Config(**SETTINGS), model_directory)
    return model_directory


def test_each_corpus_is_cut_best_under_its_own_criterion(run, model_directory):
    scores = {
        name: json.loads(
            run("evaluate", "--model", model_directory, "--manifest", "sample", "--criterion", name, "--json")[1]
        )
        for name in ("fine", "coarse")
    }
    assert scores["fine"]["fine"]["f1"] > scores["coarse"]["fine"]["f1"] + 3
    assert scores["coarse"]["coarse"]["f1"] > max(75, scores["fine"]["coarse"]["f1"] + 3)


def test_template_model_supports_the_segmenter_api(model_directory, bundled):
    segmenter, text = mccws.load(model_directory), "把文件传到青禾云盘里，见 https://example.org/a。"
    words = segmenter.with_dictionary(["青禾云盘", "文件\t文|件"]).cut(text)
    assert {"青禾云盘", "文", "https://example.org/a"} <= {*words} and "".join(words) == text.replace(" ", "")
    assert segmenter.n_best(text, 2)[0].words == segmenter.cut_many([text, ""])[0] == segmenter.cut(text)
    assert {*segmenter.tokenize(text)} <= {*segmenter.tokenize_for_search(text)}
    assert bundled.cut("下雨了") == ["下雨", "了"], "the LSTM and template backends compile separate kernels"


def test_scores_are_the_sums_of_the_features_weights(sample_corpora, write, tmp_path):
    templates = write("t", "U0:%x[-2,0]/%x[1,0]\nU1:%x[0,1]\nB\n")
    train(sample_corpora[:1], Config(**SETTINGS, templates=templates), tmp_path / "model")
    model, text = load_model(tmp_path / "model"), "我們明天去图书馆" * 40
    normalized = [
        "_B-2",
        "_B-1",
        *map(chr, normalize_text(unpack_character_table(model.character_table), text)),
        "_B+1",
    ]
    weights = dict(zip(model.weights["keys"].tolist(), model.weights["features"].astype(float), strict=True))
    keys = [
        hash_strings([f"U0:{normalized[index]}/{normalized[index + 3]}", "U1:H"])[HASH].tolist()
        for index in range(len(text))
    ]
    expected = np.array([sum(weights.get(key, 0) for key in row) for row in keys]) / model.temperature
    emissions = mccws.load(tmp_path / "model").decode(text).lattice[0]
    assert len(np.unique(expected, axis=0)) > 1
    np.testing.assert_allclose(emissions[1:-1], expected[1:-1], atol=1e-3)


@pytest.mark.parametrize("saved_dtype", [np.float32, np.float64])  # Version 0.3.0 saved float64.
def test_resumed_run_equals_an_uninterrupted_run(sample_corpora, model_directory, tmp_path, monkeypatch, saved_dtype):
    snapshot = TemplateTrainer.snapshot
    monkeypatch.setattr(
        TemplateTrainer, "snapshot", lambda trainer: {"weights": snapshot(trainer)["weights"].astype(saved_dtype)}
    )
    with pytest.raises(KeyboardInterrupt):
        train(sample_corpora, Config(**SETTINGS), tmp_path, callback=StopAtEvaluation())
    train(sample_corpora, Config(**SETTINGS), tmp_path)
    assert (tmp_path / "model.json").read_bytes() == (model_directory / "model.json").read_bytes()


@pytest.mark.parametrize(
    ("content", "message"),
    [("U:%x[0,3]", "t:1: there is no column 3"), ("U\nB:%x[0,0]", "t:2: .*takes no macro"), ("B", "at least one U")],
)
def test_invalid_templates_are_rejected(sample_corpora, write, tmp_path, content, message):
    with pytest.raises(MccwsError, match=message):
        train(sample_corpora, Config(**SETTINGS, templates=write("t", content)), tmp_path / "model")


def test_inconsistent_model_is_rejected(model_directory, tmp_path):
    model = load_model(model_directory)
    for change in (
        {"weights": model.weights | {"features": model.weights["features"][:-1]}},
        {"weights": model.weights | {"keys": model.weights["keys"].astype(np.int32)}},
        {"architecture": model.architecture._replace(templates=("B",))},
        {"architecture": model.architecture._replace(templates=("U:%x[0,7]",))},
    ):
        save_model(replace(model, **change), tmp_path)
        with pytest.raises(MccwsError, match=r"model is (damaged|corrupt)"):
            mccws.load(tmp_path)
