"""The compiled network gives the emissions of the torch module, for every architecture that can be trained."""

import numpy as np
import pytest
import torch

from mccws.corpora.schema import get_sentences
from mccws.encoders.packing import pack_features
from mccws.features.vocabulary import build_feature_tables
from mccws.model.serialization import load_model, save_model
from mccws.runtime.lattice import EMISSIONS
from mccws.runtime.segmenter import Segmenter
from mccws.runtime.tagger import Tagger
from mccws.text.tags import WORDS
from mccws.text.unicode_tables import build_character_table
from mccws.training.config import Config
from mccws.training.config.presets import PRESETS
from mccws.training.data.batch_sampler import BatchSampler, WeightedSource
from mccws.training.data.encoded_corpus import encode_corpus
from mccws.training.model_spec import build_model_spec
from mccws.training.neural.distributed import ProcessGroup
from mccws.training.neural.trainer import open_neural_trainer
from mccws.training.preparation import prepare_training_data

CONFIGS = [
    *(preset for preset in PRESETS.values() if "encoder" not in preset),
    {"units": 5, "layers": 3, "character_width": 7, "bigram_width": 3, "lexicon_width": 21},
    {"units": 33, "bigram_width": 0},
    {"lexicon_width": 0, "bigram_width": 0, "character_width": 130, "markers": False, "criterion_vector": False},
    {"bigrams_at_output": True, "bigram_width": 11, "lexicon_width": 5, "layers": 2, "vectors": "none", "crf": False},
]


@pytest.mark.parametrize(
    ("settings", "corpora"),
    [*((settings, "sample_corpora") for settings in CONFIGS), (CONFIGS[-1], "pos_corpora"), ({}, "pos_corpora")],
    ids=str,
)
def test_emissions_equal_those_of_torch(corpora, settings, tmp_path, request):
    corpora = request.getfixturevalue(corpora)
    config = Config(**settings | {"jieba_dictionary": False, "least_bigram_count": 1, "passes": 1})
    data = prepare_training_data(corpora, config, build_model_spec(corpora, config), seed=0)
    with open_neural_trainer(data, config, torch.device("cpu"), 0, ProcessGroup()) as trainer:
        trainer.run([1], lambda _: None)
    torch.manual_seed(0)
    for weight in trainer.encoder.parameters():
        weight.data = (weight.data + torch.randn_like(weight) / config.units**0.5).half().float()
    save_model(data.spec.with_weights(trainer.export()), tmp_path)
    model = load_model(tmp_path)
    decoder = (Segmenter if model.tag_set.task == WORDS else Tagger)(model)

    # The batch sampler's features for one sentence of each corpus, with the saved model's lexicon variant.
    sentence, criteria = corpora[0].train.select([3]), range(len(corpora))
    text = encode_corpus(build_character_table(), sentence, model.tag_set)
    sources = [WeightedSource(text, criterion, np.array([criterion]), 1) for criterion in criteria]
    tables = build_feature_tables(model.vocabulary, len(corpora), model.feature_config)
    features = (
        BatchSampler(sources, tables, model.tag_set, characters=1, batch_characters=1000, seed=0).make_batch(0).features
    )
    expected = np.split(trainer.encoder(pack_features(features, keep_padding=False)).detach().numpy(), len(corpora))
    assert sorted(features.criteria) == [*criteria]
    for criterion, expected_emissions in zip(features.criteria, expected, strict=True):
        emissions = decoder.decode("".join(get_sentences(sentence)[0]), model.criteria[criterion]).lattice[EMISSIONS]
        unconstrained = np.isfinite(emissions)
        assert unconstrained.mean() > 0.7
        np.testing.assert_allclose(emissions[unconstrained], expected_emissions[unconstrained], atol=5e-3)
