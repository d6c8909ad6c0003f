"""The bundled model on recent text, whose vocabulary the ten corpora lack."""

from pathlib import Path

import pytest
import yaml

from mccws.evaluation.scores import score_words

LINES_BY_DOMAIN = yaml.safe_load(Path(__file__).with_name("modern_sentences.yaml").read_text("utf-8"))


@pytest.mark.parametrize("domain", LINES_BY_DOMAIN)
def test_few_words_cross_a_boundary(bundled, domain):
    sentences = [line.split() for line in LINES_BY_DOMAIN[domain]]
    scores = score_words(sentences, bundled.cut_many([*map("".join, sentences)]))
    assert round(scores.crossing_rate * scores.gold_words / 1000) <= 1 and scores.f1 > 85
