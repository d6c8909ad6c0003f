import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mccws
from mccws import MccwsError
from mccws.runtime.word_tagging.model import BUNDLED_TAGGER, load_word_tagger, save_word_tagger


@pytest.fixture(scope="module")
def tagger():
    return mccws.load_tagger()


def get_labels(tagger, text, criterion=None):
    return {span.text: span.label for span in tagger.tag(text, criterion)}


def test_the_context_determines_a_tag(tagger):
    assert tagger.tag_words(["他们", "研究", "了", "这个", "问题"]) == ["r", "v", "u", "r", "n"]
    assert tagger.tag_words(iter(["这", "项", "研究", "很", "重要"])) == ["r", "q", "vn", "d", "a"]
    assert tagger.tag_words(["", " ", "3.5%", "GPT-4o", "，", "👍🏽"]) == ["w", "w", "m", "nx", "w", "w"]
    assert tagger.tag_words([]) == tagger.tag("") == []


@pytest.mark.parametrize("criterion", ["pku", "ctb", "msr", "as", "udc"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("记者赵梓涵采访了中国人民银行的行长。", {"赵梓涵": "nr", "采访": "v", "中国人民银行": "nt"}),
        ("記者陳怡君昨天在高雄市報道。", {"陳怡君": "nr", "昨天": "t", "高雄市": "ns"}),
    ],
)
def test_names_are_whole_under_any_criterion(tagger, criterion, text, expected):
    assert get_labels(tagger, text, criterion).items() >= expected.items()


@given(st.lists(st.text("王小明在北京大学的公司·a1。 \r\n\x00\ud83d👍🏽", max_size=30), max_size=4))
def test_any_text_is_covered_by_spans_that_do_not_depend_on_the_batch(tagger, texts):
    for text, spans in zip(texts, tagger.tag_many(texts), strict=True):
        assert "".join(span.text for span in spans) == "".join(text.split())
        assert all(text[span.start : span.end] == span.text and 0 <= span.confidence <= 1 for span in spans)
        assert [span[:4] for span in spans] == [span[:4] for span in tagger.tag(text)]


def test_a_long_text_without_punctuation_is_tagged_whole(tagger):
    text = "我们明天去图书馆" * 2000
    assert {span[::3] for span in tagger.tag(text)} == {("我们", "r"), ("明天", "t"), ("去", "v"), ("图书馆", "n")}


def test_an_entry_keeps_its_word_and_tag_in_any_spelling_and_after_pickling(tagger):
    custom = tagger.with_dictionary(["青禾云盘\t5\tbrand", "小明"])
    custom = pickle.loads(pickle.dumps(custom))
    assert get_labels(custom, "王小明把文件傳到青禾雲盤").items() >= {"小明": "nr", "青禾雲盤": "brand"}.items()
    assert custom.tag_words(["用", "青禾云盘"])[1] == "brand" != tagger.tag_words(["用", "青禾云盘"])[1]
    assert "王小明" not in get_labels(tagger.with_dictionary(["王小明\t王|小明"]), "记者王小明报道")
    assert len(pickle.dumps(custom)) < 1000


def test_it_tags_another_segmenters_words(tagger, sample_model):
    segmenter = mccws.load(sample_model)
    other = tagger.with_segmenter(segmenter)
    assert other.criteria == segmenter.criteria
    assert [*get_labels(other, "我们去图书馆")] == segmenter.cut("我们去图书馆")
    with pytest.raises(MccwsError, match="unknown criterion 'pku'"):
        other.tag("我们", "pku")
    with pytest.raises(TypeError, match="a list of words"):
        other.tag_words("我们")


def test_the_command_needs_no_model(run, write):
    text, dictionary = write("text.txt", "我爱北京\n\n"), write("words.txt", "北京 9 city\n")
    assert run("tag", "--format", "text", text)[:2] == (0, "我/r 爱/v 北京/ns\n\n")
    record = json.loads(run("tag", "--model", "bundled", "--jieba-dict", dictionary, text)[1].splitlines()[0])
    assert [span["label"] for span in record["spans"]] == ["r", "v", "city"]


def test_the_file_is_validated(tmp_path):
    model, path = load_word_tagger(BUNDLED_TAGGER), tmp_path / "tagger"
    save_word_tagger(model._replace(attributes=model.attributes[:9]), path)
    with pytest.raises(MccwsError, match="tensor words is invalid"):
        load_word_tagger(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(MccwsError, match="the tagger is damaged"):
        load_word_tagger(path)


@pytest.mark.parametrize("pattern", ["北京", "大学", "(?<=在)北京"])
def test_no_name_holds_a_match_of_a_pattern(bundled, pattern):
    tagger = mccws.load_tagger().with_segmenter(bundled.with_patterns([pattern]))
    words = [span.text for span in tagger.tag("他在北京大学读书，参观了中国人民银行")]
    assert {"北京", "大学", "中国人民银行"} <= {*words}
    assert [span.text for span in tagger.tag("北京")] == ["北京"]


def test_the_command_takes_the_dictionary_options_of_segment(run, write):
    text, ambiguous = write("text", "qq音乐和小米 14\n"), write("ambiguous", "小米 14\n")
    assert "--plain-dict" in run("tag", "--dict", ambiguous, text)[2]
    options = "--plain-dict", ambiguous, "--jieba-dict", write("tagged", "QQ音乐 5 app\n"), "--ignore-case"
    spans = json.loads(run("tag", *options, text)[1])["spans"]
    assert [span["text"] for span in spans] == ["qq音乐", "和", "小米 14"] and spans[0]["label"] == "app"
