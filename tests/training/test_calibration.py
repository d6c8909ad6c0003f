"""Temperature scaling: how the temperature is fitted, and what it changes in a saved model."""

import math
import random
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path

import pytest

import mccws
from mccws.corpora.schema import get_sentences
from mccws.evaluation.gold_spans import GoldSpans
from mccws.model.serialization import load_model, save_model
from mccws.text.tags import BEGIN, END
from mccws.training.calibration import fit_temperature
from mccws.training.config.resolution import resolve_config
from mccws.training.loop import train

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "format_2"
TEXT_LENGTH = 6  # `n_best` can list all 2 ** 5 segmentations.


@pytest.fixture(scope="module")
def model():
    """The tiny model at temperature 1, with one transition raised so that the transitions affect the fit."""
    saved = load_model(FIXTURE_DIRECTORY / "model")
    transitions = saved.weights["transitions"].copy()
    transitions[BEGIN, END] += 3
    return replace(saved, temperature=1.0, weights=saved.weights | {"transitions": transitions})


@pytest.fixture(scope="module")
def distributions(model, sample_corpora):
    """For each of some short texts, every segmentation with its probability at temperature 1."""
    characters = [character for words in get_sentences(sample_corpora[1].train) for character in "".join(words)]
    han_text = "".join(character for character in characters if "\u4e00" <= character <= "\u9fff")
    texts = [han_text[start : start + TEXT_LENGTH] for start in range(0, 300 * TEXT_LENGTH, TEXT_LENGTH)]
    segmenter = mccws.Segmenter(model)
    return {text: segmenter.n_best(text, 2 ** (TEXT_LENGTH - 1)) for text in texts}


def scale_probabilities(segmentations, temperature):
    weights = [segmentation.probability ** (1 / temperature) for segmentation in segmentations]
    return [weight / math.fsum(weights) for weight in weights]


def sample_gold_text(distributions, temperature):
    """Gold segmentations drawn from the model's own distribution at `temperature`."""
    rng, sentences = random.Random(0), []
    for segmentations in distributions.values():
        samples = rng.choices(segmentations, scale_probabilities(segmentations, temperature), k=10)
        sentences += [sample.words for sample in samples]
    return GoldSpans(sentences)


def get_spans(words):
    return [*pairwise(accumulate(map(len, words), initial=0))]


@pytest.mark.parametrize("temperature", [0.85, 1.4, 2.2])
def test_fit_recovers_the_temperature_that_generated_the_gold_text(model, distributions, temperature):
    dev = {"fine": sample_gold_text(distributions, temperature)}
    assert fit_temperature(mccws.Segmenter(model), dev, 1.0) == pytest.approx(temperature, rel=0.08)


def test_fit_ignores_partial_labels(model):
    partial = GoldSpans([["我们", "明天去", "图书馆"]], free=[[False, True, False]])
    assert fit_temperature(mccws.Segmenter(model), {"fine": partial}, 1.23) == 1.23


@pytest.mark.parametrize("temperature", [0.7, 2.5])
def test_saved_temperature_changes_confidences_and_not_words(model, distributions, temperature, tmp_path):
    save_model(replace(model, temperature=temperature), tmp_path)
    segmenter = mccws.load(tmp_path)
    for text, segmentations in [*distributions.items()][:60]:
        best_words, probabilities = segmentations[0].words, scale_probabilities(segmentations, temperature)
        spans = [get_spans(segmentation.words) for segmentation in segmentations]
        expected = [
            sum(probability for probability, path in zip(probabilities, spans, strict=True) if span in path)
            for span in spans[0]
        ]
        assert segmenter.cut(text) == best_words
        assert [token.confidence for token in segmenter.tokenize(text, confidence=True)] == pytest.approx(
            expected, abs=0.01
        )
        assert segmenter.n_best(text, 1) == [(best_words, pytest.approx(probabilities[0], abs=0.01))]


def test_training_saves_the_temperature_that_minimizes_the_dev_log_loss(sample_corpora, tmp_path):
    """Dev follows another criterion than train, so the uncalibrated model is overconfident."""
    corpus = replace(sample_corpora[1], dev=sample_corpora[2].dev)
    train([corpus], resolve_config(path=FIXTURE_DIRECTORY / "config.yaml"), tmp_path, device="cpu")
    trained = load_model(tmp_path)

    def compute_log_loss(temperature):
        segmenter, losses = mccws.Segmenter(replace(trained, temperature=temperature)), []
        for words in get_sentences(corpus.dev):
            for token in segmenter.tokenize("".join(words), confidence=True):
                is_correct = (token.start, token.end) in get_spans(words)
                losses.append(-math.log(max(token.confidence if is_correct else 1 - token.confidence, 1e-3)))
        return sum(losses) / len(losses)

    assert trained.temperature > 1.3
    assert compute_log_loss(trained.temperature) < min(map(compute_log_loss, [1, trained.temperature * 0.75]))
