"""Objects that release 0.3.0 serialized, in `format_2/pickles`. Users hold such files, so never regenerate these.

`expected.json` holds that release's output for each. The tiny model is `format_2/model`. The vectorizers and spaCy
tokenizers have a dictionary with a word (青禾云盘), a forced cut (豆制|品) and two hints (到南 50, 天去 -3), and the
vectorizers also the pattern 甲.丙号. The jieba tokenizers add 青禾云盘 and 到南, delete 明天 and split 我|们.
The bundled model's weights are not in the files, so for it only what those constraints force is asserted.
"""

import gzip
import json
import pickle
from pathlib import Path

import joblib
import pytest
from spacy.vocab import Vocab

import mccws
from mccws import jieba
from mccws.integrations.spacy import Tokenizer as SpacyTokenizer

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "format_2" / "pickles"
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_bytes())
TEXTS = EXPECTED["texts"]
TOLERANCE = 0.005  # CPUs differ in their rounding.


def read_fixture(filename):
    return gzip.decompress((FIXTURE_DIRECTORY / filename).read_bytes())


@pytest.fixture(params=["as saved", "saved again"])
def load_fixture(request):
    """Load a file, and under the second parameter also pickle the result with the current code and load that."""

    def load_object(filename):
        is_joblib = filename.endswith(".joblib")
        loaded = joblib.load(FIXTURE_DIRECTORY / filename) if is_joblib else pickle.loads(read_fixture(filename))
        return loaded if request.param == "as saved" else pickle.loads(pickle.dumps(loaded))

    return load_object


def assert_segmentations_equal(segmenter, criterion, expected_segmentations):
    for text, expected in zip(TEXTS, expected_segmentations, strict=True):
        assert segmenter.cut(text, criterion) == expected["words"]
        confidences = [token.confidence for token in segmenter.tokenize(text, criterion, confidence=True)]
        assert confidences == pytest.approx(expected["confidences"], abs=TOLERANCE)


def test_vectorizer_with_the_bundled_model_keeps_its_dictionary_and_patterns(load_fixture, bundled):
    vectorizer = load_fixture("tfidf_bundled.joblib")
    assert vectorizer.tokenizer.criterion == "msr"
    assert vectorizer.tokenizer.segmenter.criteria == bundled.criteria
    (terms,) = vectorizer.inverse_transform(vectorizer.transform(["，".join(TEXTS)]))
    assert {"青禾云盘", "豆制", "品", "到南", "甲乙丙号"} <= {*terms}
    assert "甲丁丙号" in vectorizer.tokenizer("订单甲丁丙号已经发货了")


def test_vectorizer_with_its_own_model_gives_the_recorded_weights(load_fixture):
    vectorizer, expected = load_fixture("tfidf_tiny.joblib"), EXPECTED["tfidf_tiny"]
    assert_segmentations_equal(vectorizer.tokenizer.segmenter, "fine", expected["segmentations"])
    terms = vectorizer.get_feature_names_out()
    for row, expected_weights in zip(vectorizer.transform(TEXTS).toarray(), expected["weights"], strict=True):
        weights = {term: weight for term, weight in zip(terms, row, strict=True) if weight}
        assert weights == pytest.approx(expected_weights, abs=1e-4)


def test_tagger_gives_the_recorded_spans(load_fixture):
    tagger = load_fixture("tagger.pickle.gz")
    assert isinstance(tagger, mccws.Tagger)
    assert (tagger.task, tagger.criteria, tagger.labels()) == (
        "parts of speech",
        ("toy",),
        ("long", "pair", "short", "w"),
    )
    for spans, expected in zip(tagger.tag_many(TEXTS), EXPECTED["tagger"], strict=True):
        assert [[span.text, span.start, span.end, span.label] for span in spans] == expected["spans"]
        assert [span.confidence for span in spans] == pytest.approx(expected["confidences"], abs=TOLERANCE)


def test_fine_tuned_segmenter_keeps_its_base_model(load_fixture):
    segmenter = load_fixture("fine_tuned.pickle.gz")
    assert isinstance(segmenter, mccws.Segmenter)
    assert (segmenter.criteria, segmenter.default_criterion) == (("fine", "coarse"), "coarse")
    for criterion in segmenter.criteria:
        assert_segmentations_equal(segmenter, criterion, EXPECTED["fine_tuned"][criterion])


def test_jieba_tokenizer_with_its_own_model_gives_the_recorded_words(load_fixture):
    tokenizer = load_fixture("jieba_tiny.pickle.gz")
    assert isinstance(tokenizer, jieba.Tokenizer)
    assert [tokenizer.lcut(text) for text in TEXTS] == EXPECTED["jieba_tiny"]


@pytest.mark.parametrize("filename", ["jieba_bundled.pickle.gz", "jieba_tiny.pickle.gz"])
def test_jieba_tokenizer_keeps_its_words_and_accepts_changes(load_fixture, filename):
    tokenizer, text = load_fixture(filename), "，".join(TEXTS)
    words = {*tokenizer.lcut(text)}
    assert {"青禾云盘", "到南"} <= words
    assert not {"明天", "我们"} & words

    tokenizer.add_word("明天")
    tokenizer.del_word("青禾云盘")
    words = {*tokenizer.lcut(text)}
    assert {"明天", "到南"} <= words
    assert not {"青禾云盘", "我们"} & words


def test_spacy_tokenizer_with_its_own_model_gives_the_recorded_words():
    tokenizer = SpacyTokenizer(Vocab()).from_bytes(read_fixture("spacy_tiny.msgpack.gz"))
    assert [[token.text for token in tokenizer(text)] for text in TEXTS] == EXPECTED["spacy_tiny"]


def test_spacy_tokenizer_with_the_bundled_model_keeps_its_criterion_and_dictionary():
    tokenizer = SpacyTokenizer(Vocab()).from_bytes(read_fixture("spacy_bundled.msgpack.gz"))
    assert tokenizer.criterion == "msr"
    assert {"青禾云盘", "豆制", "品", "到南"} <= {token.text for text in TEXTS for token in tokenizer(text)}
