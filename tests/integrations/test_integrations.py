import inspect
import io
import pickle
import shutil
from pathlib import Path

import jieba as real_jieba
import joblib
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

import mccws
from mccws import jieba
from mccws.integrations.sklearn import Tokenizer

TEXT = "王小明在北京大学读书"
ANY_TEXT = st.text("王小明在北京大学 \t\r\n\u3000a1.👍", max_size=20)
FUNCTION_NAMES = [
    "cut",
    "lcut",
    "cut_for_search",
    "lcut_for_search",
    "tokenize",
    "load_userdict",
    "add_word",
    "del_word",
    "suggest_freq",
]


def make_pipeline(**options):
    return spacy.blank("xx", config={"nlp": {"tokenizer": {"@tokenizers": "mccws.Tokenizer.v1", **options}}})


@pytest.fixture(scope="module")
def nlp():
    return make_pipeline(criterion="msr")


@given(ANY_TEXT)
def test_spacy_keeps_the_text(nlp, text):
    assert nlp(text).text == text and [token.text for token in nlp(text) if not token.is_space] == mccws.cut(
        text, "msr"
    )


def test_spacy_saves_the_model_and_the_dictionary_with_the_pipeline(sample_model, write, tmp_path):
    model = shutil.copytree(sample_model, tmp_path / "source" / "model")
    nlp = make_pipeline(model=str(model), criterion="fine", dictionary=str(write("source/words.txt", "明在\n")))
    nlp.to_disk(tmp_path / "saved")
    shutil.rmtree(tmp_path / "source")
    expected = mccws.load(sample_model).with_dictionary(["明在"]).cut(TEXT, "fine")
    for copy in (
        spacy.load(tmp_path / "saved"),
        make_pipeline().from_bytes(nlp.to_bytes()),
        pickle.loads(pickle.dumps(nlp)),
    ):
        assert [token.text for token in copy(TEXT)] == expected


def test_a_vectorizer_survives_clone_and_joblib(bundled, tmp_path):
    vectorizer = CountVectorizer(tokenizer=Tokenizer(segmenter=bundled.with_dictionary(["读书"])), token_pattern=None)
    joblib.dump(clone(vectorizer).set_params(tokenizer__criterion="msr").fit([TEXT]), tmp_path / "v")
    loaded = joblib.load(tmp_path / "v")
    assert {*loaded.vocabulary_} == {"王小明", "在", "北京大学", "读书"} and loaded.transform(["在北京大学"]).sum() == 2
    assert {"北京", "北京大学"} <= {*Tokenizer(search=True)(TEXT)}


def test_entries_and_patterns_match_after_a_vectorizer_lowercases(bundled):
    segmenter = bundled.with_dictionary(["Nova Pad 3", "QQ音乐\tQ|Q|音乐"])
    text = "用Nova Pad 3听QQ音乐，单号AB 12"
    analyze = CountVectorizer(tokenizer=Tokenizer(segmenter=segmenter), token_pattern=None).build_analyzer()
    assert {"nova pad 3", "q"} <= {*analyze(text)}
    assert "ab 12" in Tokenizer(segmenter=segmenter.with_patterns([r"[A-Z]{2} \d+"]))(text.lower())
    assert "nova pad 3" not in segmenter.cut(text.lower()) + Tokenizer(segmenter=segmenter)("nova pad 3和A")


@pytest.mark.parametrize("name", FUNCTION_NAMES)
def test_jieba_has_the_signatures_of_the_original(name):
    def list_parameters(function):
        return [(item.name, item.default) for item in inspect.signature(function).parameters.values()]

    assert list_parameters(getattr(jieba, name)) == list_parameters(
        getattr(real_jieba, name.removeprefix("l") if "cut" in name else name)
    )


def test_jieba_has_the_return_types_of_the_original(tmp_path):
    reference, tokenizer, text = real_jieba.Tokenizer(), jieba.Tokenizer(), "今天 \r\n下雨"
    reference.tmp_dir = str(tmp_path)
    for name in FUNCTION_NAMES[:5]:
        expected, actual = (getattr(item, name)(text) for item in (reference, tokenizer))
        assert type(actual) is type(expected) and [*actual] == [*expected]
    assert type(tokenizer.suggest_freq("台中")) is type(reference.suggest_freq("台中")) and tokenizer.lcut(
        text.encode()
    ) == tokenizer.lcut(text)


@given(ANY_TEXT, st.sampled_from(["default", "search"]))
def test_jieba_keeps_the_text_and_its_offsets(text, mode):
    tokens = [*jieba.tokenize(text, mode)]
    assert "".join(jieba.cut(text)) == text and all(text[start:end] == word for word, start, end in tokens)
    assert {*jieba.tokenize(text)} <= {*tokens}


def test_jieba_words_are_added_and_deleted(write):
    tokenizer = jieba.Tokenizer(criterion="msr")
    assert tokenizer.lcut_for_search("北京大学") == ["北京", "大学", "北京大学"]
    tokenizer.load_userdict(io.BytesIO("\ufeff王小明在 nz\r\n北京大学 0\n".encode()))
    assert {"王小明在", "北京", "大学"} <= {*tokenizer.cut(TEXT)} and "北京大学" not in tokenizer.lcut_for_search(TEXT)
    tokenizer.del_word("王小明在")
    tokenizer.add_word("北京大学", tokenizer.suggest_freq("北京大学"))
    assert tokenizer.lcut(TEXT) == mccws.cut(TEXT, "msr")
    assert tokenizer.suggest_freq(("读", "书"), True) == 0 and tokenizer.suggest_freq("在北京大学", True) > 0
    assert pickle.loads(pickle.dumps(tokenizer)).lcut(TEXT) == ["王小明", "在北京大学", "读", "书"]
    assert jieba.lcut(TEXT) == mccws.load().with_coarse_words().cut(TEXT), "the default tokenizer is unaffected"


def test_a_pickled_jieba_tokenizer_names_no_class_of_its_entries():
    tokenizer = jieba.Tokenizer()
    tokenizer.add_word("在北京")
    tokenizer.del_word("读书")
    content = pickle.dumps(tokenizer)
    assert content.count(b"mccws") == content.count(b"mccws.jieba") == 1
    assert pickle.loads(content).lcut(TEXT) == tokenizer.lcut(TEXT) != jieba.lcut(TEXT)


@pytest.mark.parametrize("example", ["with_datasets.py", "with_dask.py"])
def test_the_bulk_examples(python, bundled, tmp_path, example):
    texts = [[f"{TEXT}{part}年{row}月" for row in range(50)] + [None, ""] for part in range(3)]
    for part, column in enumerate(texts):
        pq.write_table(pa.table({"text": column, "part": [part] * len(column)}), tmp_path / f"{part}.parquet")
    result = python(Path(__file__).parents[2] / "examples" / example, tmp_path / "*.parquet", tmp_path / "out", 2)
    assert result.returncode == 0, result.stderr.decode()
    assert pq.read_table(tmp_path / "out")["words"].to_pylist() == [
        bundled.cut(text or "") for column in texts for text in column
    ]
