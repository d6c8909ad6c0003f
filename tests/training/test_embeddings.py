"""Pretrained character embeddings."""

import json

import numpy as np
import pytest

from mccws import MccwsError
from mccws.features.vocabulary import get_first_character_id
from mccws.model.serialization import load_model
from mccws.training.config.resolution import resolve_config
from mccws.training.data.embeddings import read_word2vec
from mccws.training.loop import train

FAST_SETTINGS = {"passes": 1, "evaluations": 4, "jieba_dictionary": False}


@pytest.mark.parametrize("frozen", [True, False])
def test_pretrained_embeddings_are_trained_or_frozen(sample_corpora, write, tmp_path, frozen):
    write("v.vec", "\ufeff3 2\r\n</s> 0 0\r\n的 0.3 -0.3\r\n\r\n龘 -0.3 0.3 \r\n")
    config = resolve_config(
        path=write("c.yaml", json.dumps(FAST_SETTINGS | {"vectors": "v.vec", "freeze_vectors": frozen}))
    )
    train(sample_corpora, config, tmp_path / "model")
    model = load_model(tmp_path / "model")
    rows = model.weights["tokens"][
        get_first_character_id(3) + model.vocabulary.characters.searchsorted([ord("的"), ord("龘")])
    ]
    assert np.allclose(rows, [[0.3, -0.3], [-0.3, 0.3]], atol=1e-3) == frozen


@pytest.mark.parametrize("row", ["乙 1", "乙 1 x", "乙 1 nan"])
def test_invalid_embedding_error_has_the_line_number(write, row):
    with pytest.raises(MccwsError, match=r"v\.vec:2: "):
        read_word2vec(write("v.vec", f"甲 1 2\n{row}\n"))


def test_published_embeddings_load(shared):
    characters, rows = read_word2vec(shared / "corpora/vectors/chars50.vec.gz")
    assert rows.shape == (len(characters), 50) and len(characters) > 5600
