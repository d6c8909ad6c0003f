"""`mccws.jieba` against real jieba: names, signatures, dictionaries, frequencies and imports."""

import inspect
import io
import logging
import pickle
from importlib import import_module

import jieba as real_jieba
import pytest

import mccws
from mccws import jieba

# What jieba's modules import for their own use, and the internals of its dictionary cache and its HMM.
INCIDENTAL_NAMES = {"absolute_import", "unicode_literals", "md5", "log", "itemgetter", "defaultdict", "get_module_res"}


def list_parameters(function):
    parameters = inspect.signature(function).parameters.values()
    return [(item.name, item.default) for item in parameters if item.kind == item.POSITIONAL_OR_KEYWORD]


def assert_has_interface(actual, expected, names):
    for name in names:
        expected_member = getattr(expected, name)
        if name.startswith("_") or name in INCIDENTAL_NAMES or inspect.ismodule(expected_member):
            continue
        assert hasattr(actual, name), name
        if inspect.isroutine(expected_member) and (parameters := list_parameters(expected_member)):
            assert list_parameters(getattr(actual, name)) == parameters or name in ("lcut", "lcut_for_search"), name


@pytest.mark.parametrize("module_name", ["jieba", "jieba.analyse"])
def test_modules_have_every_public_name_and_signature(module_name):
    expected = import_module(module_name)
    assert_has_interface(import_module(f"mccws.{module_name}"), expected, dir(expected))


@pytest.mark.parametrize(
    ("module_name", "class_name"),
    [
        ("jieba", "Tokenizer"),
        ("jieba.analyse.tfidf", "TFIDF"),
        ("jieba.analyse.tfidf", "IDFLoader"),
        ("jieba.analyse.textrank", "TextRank"),
        ("jieba.analyse.textrank", "UndirectWeightedGraph"),
    ],
)
def test_objects_have_every_public_attribute_and_signature(module_name, class_name):
    actual, expected = (getattr(import_module(name), class_name) for name in (f"mccws.{module_name}", module_name))
    assert list_parameters(actual) == list_parameters(expected)
    instance = expected()
    assert_has_interface(actual(), instance, dir(instance))


def test_common_setup_lines_work(capsys):
    jieba.setLogLevel(jieba.logging.INFO)
    jieba.enable_paddle()
    jieba.dt.check_initialized()
    assert jieba.default_logger.level == logging.INFO and jieba.dt.initialized
    assert jieba.__version__ == real_jieba.__version__ and repr(jieba.Tokenizer()) == repr(real_jieba.Tokenizer())
    assert [*jieba.finalseg.cut("下雨")] == jieba.lcut("下雨", use_paddle=True) and capsys.readouterr() == ("", "")


@pytest.mark.parametrize("text", ["a+b_c 5%，中文\r\n-x.y", "云计算 5 n", "云 计算 nz"])
def test_regular_expressions_split_like_the_originals(text):
    for name in ("re_eng", "re_han_default", "re_skip_default", "re_userdict"):
        assert getattr(jieba, name).split(text) == getattr(real_jieba, name).split(text)


def test_words_are_coarse_unless_a_criterion_or_segmenter_is_given(bundled):
    text = "中国人民银行研究人工智能和神经网络"
    assert jieba.lcut(text) == ["中国人民银行", "研究", "人工智能", "和", "神经网络"]
    assert pickle.loads(pickle.dumps(jieba.lcut))(text) == jieba.lcut(text)
    assert (
        jieba.Tokenizer(criterion="ctb").lcut(text) == jieba.Tokenizer(segmenter=bundled).lcut(text) == mccws.cut(text)
    )


def test_a_coarse_word_can_be_deleted_or_split():
    tokenizer = jieba.Tokenizer()
    tokenizer.del_word("人工智能")
    tokenizer.suggest_freq(("中国", "人民银行"), True)
    assert tokenizer.lcut("人工智能，中国人民银行") == ["人工", "智能", "，", "中国", "人民银行"]


@pytest.mark.parametrize("read_first", [False, True])
def test_frequencies_and_tags_follow_changes_as_in_the_original(write, tmp_path, read_first):
    words = ["青禾云盘", "青禾云", "蓝湾果园", "星河路由", "甲乙丙丁戊"]
    results = []
    for tokenizer in (jieba.Tokenizer(), real_jieba.Tokenizer(write("main", "好 1\n"))):
        tokenizer.tmp_dir = str(tmp_path)
        if read_first:
            assert tokenizer.total >= 0
        tokenizer.load_userdict(io.StringIO("青禾云盘 7 nz\n蓝湾果园 3\n"))
        tokenizer.add_word("星河路由", "12", "n")
        tokenizer.del_word("蓝湾果园")
        frequencies = [tokenizer.FREQ.get(word) for word in words]
        results.append((frequencies, tokenizer.user_word_tag_tab))
        assert tokenizer.suggest_freq("星河路由") >= 12
    assert results[0] == results[1]
    assert jieba.get_FREQ("的") > jieba.get_FREQ("人工智能") > 0 and jieba.get_FREQ("甲乙丙丁戊", -1) == -1


def test_the_graph_and_route_equal_the_originals_on_the_same_dictionary():
    text, reference, routes = "他在中国科学院研究x生命起源", real_jieba.Tokenizer(), ({}, {})
    reference.FREQ, reference.total = reference.gen_pfdict(jieba.get_dict_file())
    reference.initialized = True
    assert (
        (reference.FREQ, reference.total)
        == (jieba.dt.FREQ, jieba.dt.total)
        == jieba.dt.gen_pfdict(jieba.get_dict_file())
    )
    assert jieba.get_DAG(text) == reference.get_DAG(text)
    for tokenizer, route in zip((jieba, reference), routes, strict=True):
        tokenizer.calc(text, jieba.get_DAG(text), route)
    assert all(routes[0][index] == pytest.approx(routes[1][index]) for index in range(len(text) + 1))


def test_set_dictionary_replaces_the_entries(write):
    tokenizer, text = jieba.Tokenizer(write("first", "到青禾云盘 5 n\n")), "到青禾云盘，去蓝湾果园，用星河路由"
    tokenizer.add_word("用星河路由")
    tokenizer.initialize(tokenizer.dictionary)
    assert {"到青禾云盘", "用星河路由"} <= {*tokenizer.cut(text)}
    tokenizer.set_dictionary(write("second", "去蓝湾果园 5 ns\n"))
    for copy in (tokenizer, pickle.loads(pickle.dumps(tokenizer))):
        assert {"到青禾云盘", "去蓝湾果园", "用星河路由"} & {*copy.cut(text)} == {"去蓝湾果园"}
        assert copy.user_word_tag_tab == {"去蓝湾果园": "ns"} and copy.dictionary.endswith("second")


def test_a_missing_file_raises_what_both_libraries_raise(tmp_path):
    for function in (
        jieba.load_userdict,
        jieba.set_dictionary,
        jieba.analyse.set_stop_words,
        jieba.analyse.set_idf_path,
    ):
        with pytest.raises(FileNotFoundError, match="absent") as error:
            function(str(tmp_path / "absent"))
        assert isinstance(error.value, mccws.MccwsError)


def test_parallel_mode_gives_the_serial_result():
    text = "".join(f"第{index}次研究 人工智能\r\n\n" for index in range(4000)) + "好"
    functions = jieba.lcut, jieba.lcut_for_search, lambda text: jieba.lcut(text, cut_all=True)
    expected = [function(text) for function in functions]
    jieba.enable_parallel(3)
    try:
        assert [function(text) for function in functions] == expected
    finally:
        jieba.disable_parallel()


def test_other_libraries_import_this_package_after_registration(python):
    script = """if True:
        import sys, mccws.jieba
        mccws.jieba.register_as_jieba()
        import jieba, jieba.analyse, jieba.posseg as pseg
        from jieba import finalseg, lcut
        from jieba.analyse import textrank, tfidf
        from jieba.analyse.analyzer import ChineseAnalyzer
        from jieba.analyse.tfidf import TFIDF
        assert jieba is mccws.jieba and pseg is mccws.jieba.posseg and TFIDF is mccws.jieba.analyse.TFIDF
        jieba.add_word("到青禾云盘", tag="n")
        assert tfidf("到青禾云盘") == lcut("到青禾云盘") == [pair.word for pair in pseg.cut("到青禾云盘")] == ["到青禾云盘"]
        assert callable(jieba.analyse.textrank)
        assert not {"torch", "datasets", "sklearn", "pyarrow", "scipy.sparse"} & sys.modules.keys()
        from spacy.lang.zh import Chinese
        assert Chinese.from_config({"nlp": {"tokenizer": {"segmenter": "jieba"}}})("到青禾云盘")[0].text == "到青禾云盘"
    """
    result = python("-W", "error::UserWarning", "-c", script)
    assert result.returncode == 0, result.stderr.decode()


def test_registration_without_whoosh_and_after_the_original_was_imported(python):
    script = """if True:
        import sys, jieba.finalseg, mccws.jieba
        sys.modules["whoosh"] = None
        mccws.jieba.register_as_jieba()
        from jieba import analyse, finalseg
        assert finalseg is mccws.jieba.finalseg and not hasattr(analyse, "ChineseAnalyzer")
    """
    result = python("-c", script)
    assert result.returncode == 0 and b"already imported" in result.stderr, result.stderr.decode()


@pytest.mark.parametrize(
    ("deleted", "added", "expected"),
    [("中国人民银行", "人民银行", ["中国", "人民银行"]), ("中华人民共和国", "中华人民", ["中华人民", "共和国"])],
)
def test_the_split_of_a_deleted_word_keeps_the_added_words(deleted, added, expected):
    added_first, deleted_first = jieba.Tokenizer(), jieba.Tokenizer()
    added_first.add_word(added)
    added_first.del_word(deleted)
    deleted_first.del_word(deleted)
    assert added not in deleted_first.lcut(deleted)
    deleted_first.add_word(added)
    assert added_first.lcut(deleted) == deleted_first.lcut(deleted) == expected
    assert pickle.loads(pickle.dumps(added_first)).lcut(deleted) == expected


def test_a_deleted_word_that_has_no_split_stays_whole():
    tokenizer = jieba.Tokenizer()
    tokenizer.load_userdict(["好 0", "AI 0"])
    assert tokenizer.lcut("AI，好") == tokenizer.lcut_for_search("AI，好") == ["AI", "，", "好"]


def test_reloading_a_dictionary_indexes_no_entry_again():
    tokenizer = jieba.Tokenizer()
    for _ in range(3):
        tokenizer.load_userdict(["青禾云盘 5 nz", "蓝湾果园"])
        assert len(tokenizer.get_segmenter().list_entries()) == 2
