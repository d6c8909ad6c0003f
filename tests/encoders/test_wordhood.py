import numpy as np
import pytest
import torch

import mccws
from mccws.encoders.wordhood import WordhoodAttention
from mccws.features.batches import make_features
from mccws.features.vocabulary import build_feature_tables
from mccws.model.serialization import load_model
from mccws.text.normalization import to_code_points
from mccws.training.config import Config
from mccws.training.loop import train


@pytest.mark.parametrize("attention_type", ["strings", "places", "two-way", "key-value"])
def test_attention_is_a_softmax_over_the_ngram_matches_of_each_character(attention_type):
    torch.manual_seed(0)
    attention, states = WordhoodAttention(attention_type, 3, 5, 4), torch.randn(3, 5)
    torch.nn.init.normal_(attention.ngrams.weight)
    result = attention(states, np.array([[2, 1, 0], [0, 3, 3], [2, 2, 1]]), np.arange(4))
    ngrams, position_tags, queries = (
        attention.ngrams.weight[[1, 2]],
        attention.position_tags.weight[[0, 1]],
        attention.queries(states)[2],
    )
    heads = {
        "strings": [(ngrams, ngrams)],
        "places": [(position_tags, position_tags)],
        "key-value": [(ngrams, position_tags)],
    }
    pairs = heads.get(attention_type, heads["strings"] + heads["places"])
    expected = [
        (keys @ query).softmax(0) @ values for (keys, values), query in zip(pairs, queries.split(4), strict=True)
    ]
    torch.testing.assert_close(result[2], torch.cat(expected))
    assert not result[1].any() and not attention(states, np.zeros((0, 3), int), np.arange(0)).any()


@pytest.mark.parametrize("attention_type", ["places", "two-way"])
def test_a_wordhood_model_has_the_ngrams_of_raw_text_and_the_terms(sample_corpora, write, tmp_path, attention_type):
    files = {
        "wordhood_text": write("raw.txt", "丂丄丅\n丆丄丅丏\n丒丗\n"),
        "wordhood_terms": write("terms.txt", "\ufeff丠丣丧丩丬丮\r\n"),
    }
    result = train(
        sample_corpora, Config(passes=3, wordhood=attention_type, jieba_dictionary=False, **files), tmp_path / "model"
    )
    model = load_model(tmp_path / "model")
    tables, text = (
        build_feature_tables(model.vocabulary, 3, model.feature_config),
        to_code_points("丄丅丒丗丠丣丧丩丬丮").astype(np.int32),
    )
    ngram_matches = make_features(tables, text, np.array([[0, len(text), 0, 0]])).ngram_matches
    assert sorted(ngram_matches[:, [0, 2]].tolist()) == [[0, 0], [1, 2], [4, 0], [5, 1], [6, 1], [7, 1], [8, 1], [9, 2]]
    assert result.evaluation["mean_dev_f1"] > 80 and "".join(mccws.load(tmp_path / "model").cut("丒丗")) == "丒丗"
