import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mccws

TERMS = ["人工智能", "新能源", "中国人民银行", "神经网络", "深度学习"]
FRAGMENTS = [*"的不是一个我国 \n，A3", "人工", "智能", "中国", "人民", "银行", "能源", "太平洋", "地区", "南"]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)


@pytest.fixture(scope="module")
def coarse(bundled):
    return bundled.with_coarse_words()


@pytest.mark.parametrize("term", [*TERMS, "神經網絡"])
def test_terms_and_names_are_one_word_under_every_criterion(coarse, term):
    for criterion in coarse.criteria:
        assert term in coarse.cut(f"我们正在讨论“{term}”的问题", criterion), criterion


def test_the_original_segmenter_is_unchanged(bundled, coarse):
    assert len(bundled.cut("中国人民银行", "udc")) > len(coarse.cut("中国人民银行", "udc")) == 1


@given(TEXTS, st.booleans())
def test_every_method_gives_the_same_runs_of_whole_words(bundled, text, has_dictionary):
    plain = bundled.with_dictionary(["不是一\tcontext", "国人"]) if has_dictionary else bundled
    segmenter = plain.with_coarse_words()
    words, tokens = segmenter.cut(text), segmenter.tokenize(text, confidence=True)
    assert {*segmenter.spans(text).ravel()} <= {*plain.spans(text).ravel()}
    assert [token.text for token in tokens] == words == segmenter.n_best(text, 2)[0].words
    assert segmenter.cut_many(["人工", text, "智能"]) == [["人工"], words, ["智能"]]
    assert segmenter.cut_lines(text).split() == words
    assert "".join(words) == "".join(text.split()) and all(token.confidence > 0 for token in tokens)


def test_a_term_does_not_take_a_word_from_its_affix(coarse):
    assert "太平洋地区" in coarse.cut("在太平洋地区")
    assert "太平洋地区" not in coarse.with_dictionary(["太平洋\tcontext"]).cut("在南太平洋地区")


def test_plain_entries_forced_cuts_and_patterns_win(bundled, coarse):
    for segmenter in (
        coarse.with_dictionary(["人工"]),
        bundled.with_dictionary(["人工智能\t人工|智能"]).with_coarse_words(),
        coarse.with_patterns(["智能"]),
    ):
        assert segmenter.cut("人工智能，神经网络") == ["人工", "智能", "，", "神经网络"]


def test_only_a_word_of_jiebas_dictionary_absorbs_a_contextual_entry(coarse):
    segmenter = coarse.with_dictionary(["人工 10", "新能源 10"], format="jieba")
    assert coarse.cut("新能源汽车") == ["新能源汽车"]
    assert segmenter.cut("人工智能，新能源汽车") == ["人工智能", "，", "新能源", "汽车"]


def test_a_pickle_keeps_the_option(bundled, coarse):
    assert pickle.loads(pickle.dumps(coarse)).cut("中国人民银行", "udc") == ["中国人民银行"]
    assert pickle.loads(pickle.dumps(bundled)).cut("中国人民银行", "udc") == bundled.cut("中国人民银行", "udc")


def test_a_trained_model_joins_the_words_of_its_own_lexicon(sample_model, sample_corpora):
    plain = mccws.load(sample_model)
    text = (mccws.corpora.manifest.SAMPLE_MANIFEST.parent / "fine.train.txt").read_text("utf-8").replace(" ", "")
    joined_words = {*plain.with_coarse_words().cut(text, "fine")} - {*plain.cut(text, "fine")}
    known_words = {
        word
        for corpus in sample_corpora
        for words in mccws.corpora.schema.get_sentences(corpus.train)
        for word in words
    }
    assert joined_words and joined_words <= known_words


def test_the_command(run, write):
    status, output, _ = run("segment", "--coarse", "--format", "jsonl", "--confidence", write("text", "中国人民银行\n"))
    assert (status, json.loads(output)["words"]) == (0, ["中国人民银行"])
