import copy
import inspect
import pickle
from operator import attrgetter

import jieba as real_jieba
import jieba.posseg as real_posseg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mccws import jieba
from mccws.jieba import posseg


@pytest.fixture
def tokenizer():
    return posseg.POSTokenizer()


def get_flags(tokenizer, text):
    return dict(map(tuple, tokenizer.cut(text)))


@pytest.mark.parametrize("name", ["cut", "lcut", "initialize", "pair", "POSTokenizer", "dt.cut", "pair.encode"])
def test_the_signatures_are_jiebas(name):
    ours, theirs = (inspect.signature(attrgetter(name)(module)).parameters.values() for module in (posseg, real_posseg))
    assert [(item.name, item.default) for item in ours] == [(item.name, item.default) for item in theirs]


def test_a_pair_behaves_as_jiebas():
    def describe(pair):
        first, second = pair("北京", "ns"), pair("爱", "v")
        comparisons = first == pair("北京", "ns"), first == pair("北京", "n"), first == ("北京", "ns"), first < second
        return repr(first), str(first), [*first], hash(first), first.encode("gbk"), vars(first), comparisons

    assert describe(posseg.pair) == describe(real_posseg.pair)


@pytest.mark.parametrize(
    "text", ["", "我爱北京天安门", "他的书，3.5和Python \t\r\n😀！", "他看了书", "我爱北京".encode(), "я"]
)
def test_plain_text_gets_jiebas_words_and_flags(text):
    assert [*map(tuple, posseg.lcut(text))] == [*map(tuple, real_posseg.lcut(text))]
    assert inspect.isgenerator(posseg.cut(text))
    assert [*posseg.cut(text, HMM=False, use_paddle=True)] == posseg.dt.lcut(text)


@given(st.text("王小明在北京大学的公司·a1。 \r\n\u3000\x00\ud83d👍🏽", max_size=40))
def test_the_words_concatenate_to_the_text_and_whitespace_is_x(text):
    pairs = posseg.lcut(text)
    assert "".join(word for word, _ in pairs) == text
    assert all(word.isspace() and flag == "x" for word, flag in pairs if word.split() != [word])


def test_an_entrys_flag_wins_as_in_jieba(tokenizer, write):
    path, text = write("words.txt", "青禾云盘 5 brand\n文件 nz\n"), "把文件传到青禾云盘"
    for adapter in (tokenizer, real_posseg.POSTokenizer(real_jieba.dt)):
        with pytest.MonkeyPatch.context() as patch:
            if adapter is not tokenizer:  # Building another prefix dictionary would take a second.
                real_jieba.initialize()
                patch.setattr(real_jieba.dt, "FREQ", real_jieba.dt.FREQ.copy())
                patch.setattr(real_jieba.dt, "total", real_jieba.dt.total)
            adapter.load_userdict(str(path))
            adapter.add_word("传到", tag="move")
            assert get_flags(adapter, text) == {"把": "p", "文件": "nz", "传到": "move", "青禾云盘": "brand"}
    assert get_flags(posseg.dt, text)["文件"] == "n"


def test_a_name_is_whole_unless_the_dictionary_splits_it():
    tokenizer, text = posseg.POSTokenizer(jieba.Tokenizer(criterion="pku")), "记者王小明报道"
    assert "王小明" not in tokenizer.tokenizer.lcut(text)
    assert get_flags(tokenizer, text)["王小明"] == "nr"
    deleting = copy.deepcopy(tokenizer)
    deleting.suggest_freq(("王", "小明"), True)
    tokenizer.add_word("小明", tag="given")
    assert [*get_flags(deleting, text)] == [*get_flags(tokenizer, text)] == ["记者", "王", "小明", "报道"]
    assert get_flags(pickle.loads(pickle.dumps(tokenizer)), text)["小明"] == "given"


def test_dt_wraps_the_default_tokenizer_and_refuses_search():
    assert posseg.dt.tokenizer is jieba.dt
    with pytest.raises(NotImplementedError):
        posseg.dt.cut_for_search("北京")
