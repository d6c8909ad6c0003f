import json

import numpy as np
import pytest

import mccws
from mccws.keywords.ranking import build_edges, compute_textrank, count_cooccurrences, is_number_or_symbol
from mccws.keywords.user_files import read_idf, read_stop_words

TEXT = "神经网络是人工智能的基础。\n我们可以训练神经网络，但是神经网络需要2024年的三十个样本……"
METHODS = pytest.mark.parametrize("method", ["tfidf", "textrank"])


def list_keywords(text, *arguments, **options):
    return [keyword.text for keyword in mccws.extract_keywords(text, *arguments, **options)]


@METHODS
def test_keywords_are_coarse_content_words_in_order_of_weight(method):
    keywords = mccws.extract_keywords(TEXT, None, method=method)
    words, weights = zip(*keywords, strict=True)
    assert words[0] == "神经网络" and "人工智能" in words and [*weights] == sorted(weights, reverse=True)
    assert not {"我们", "可以", "但是", "的", "2024年", "三十", "三十个", "……"} & {*words}
    assert mccws.extract_keywords(TEXT, 2, method=method) == keywords[:2]


@METHODS
@pytest.mark.parametrize("text", ["", " \n", "的，了。", "3.14"])
def test_a_text_without_candidates_has_no_keywords(method, text):
    assert mccws.extract_keywords(text, method=method) == []


@pytest.mark.parametrize("word", ["历史", "环境", "公司", "系统", "设计", "中国"])
def test_a_common_noun_is_not_a_stop_word(word):
    assert list_keywords(f"{word}，我们的{word}") == [word]


def test_stop_words_ignore_letter_case_and_a_dictionary_applies(bundled):
    assert list_keywords("用Python和JAVA分析", stop_words=["PYTHON", "java", "分析"]) == []
    assert list_keywords("到青禾云盘", segmenter=bundled.with_dictionary(["到青禾云盘"])) == ["到青禾云盘"]


def test_both_scripts_have_the_same_weights():
    simplified, traditional = (mccws.extract_keywords(text) for text in ("这个经济问题", "這個經濟問題"))
    assert [keyword.weight for keyword in simplified] == [keyword.weight for keyword in traditional] != []


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"method": "lda"}, mccws.MccwsError, "tfidf or textrank"),
        ({"count": 0}, mccws.MccwsError, "at least 1"),
        ({"criterion": "none"}, mccws.MccwsError, "unknown criterion"),
        ({"stop_words": "stop.txt"}, TypeError, "list of words"),
    ],
)
def test_invalid_arguments(options, error, message):
    with pytest.raises(error, match=message):
        mccws.extract_keywords(TEXT, **options)


def test_numbers_and_symbols():
    assert all(
        map(is_number_or_symbol, ["3.75%", "２０２４", "2024年", "10月份", "第三次", "百分之五", "一万亿元", "……"])
    )
    assert not any(map(is_number_or_symbol, ["5G", "3D打印", "一带一路", "三国", "万科", "C++"]))


def test_textrank_approaches_the_fixed_point_of_pagerank():
    cooccurrences = count_cooccurrences(["a", "b", None, "c", "a", "b"], 3)
    assert cooccurrences == {("a", "b"): 2, ("b", "c"): 1, ("c", "a"): 1, ("c", "b"): 1}
    adjacency = np.array([[0, 2, 1], [2, 0, 2], [1, 2, 0]])
    expected = np.linalg.solve(np.eye(3) - 0.5 * adjacency / adjacency.sum(axis=0), np.full(3, 0.5))
    expected -= expected.min() / 10
    ranks = compute_textrank(build_edges(cooccurrences), 0.5)
    assert [ranks[node] for node in "abc"] == pytest.approx(expected / expected.max(), abs=1e-4)


@pytest.mark.parametrize(
    "content",
    [
        "云计算 9.5\nNova Pad 3 2\n",
        "\ufeff云计算\t9.5\r\n\r\nNova Pad 3\t2e0 \r\n",
        'word,idf\n"云计算",9.5,\n,,\nNova Pad 3, 2',
    ],
)
def test_idf_files(write, content):
    assert read_idf(write("idf", content)) == {"云计算": 9.5, "Nova Pad 3": 2}


@pytest.mark.parametrize(
    ("content", "message"),
    [("云计算 9.5\n数据\n", "idf:2: expected"), ("云 1e999", "idf:1: expected"), ("", "no line")],
)
def test_invalid_idf_files(write, content, message):
    with pytest.raises(mccws.MccwsError, match=message):
        read_idf(write("idf", content))


def test_stop_word_files(write):
    assert read_stop_words(write("stop", '\ufeff我们\r\n\r\n 可以 \r\n"但是"\r\n"')) == ["我们", "可以", "但是", '"']


@METHODS
def test_the_command_gives_a_line_for_each_file_or_line(run, write, method):
    paths = write("a.txt", TEXT), write("b.txt", "")
    expected = "\t".join(list_keywords(TEXT, 3, method=method))
    assert run("keywords", *paths, "--top", 3, "--method", method) == (0, f"{expected}\n\n", "")
    _, output, _ = run("keywords", paths[0], "--lines", "--format", "jsonl", "--method", method)
    records = [[*zip(*json.loads(line).values(), strict=True)] for line in output.splitlines()]
    assert records == [mccws.extract_keywords(line, method=method) for line in TEXT.split("\n")]


def test_the_command_reads_stop_words_and_dictionaries(run, write):
    options = "--stop-words", write("stop", "神经网络\n"), "--dict", write("words", "nova pad\n"), "--ignore-case"
    assert run("keywords", write("a.txt", "Nova Pad的神经网络"), *options) == (0, "Nova Pad\n", "")


@pytest.mark.parametrize("method", ["tfidf", "textrank"])
def test_a_keyword_has_its_first_spelling_in_any_letter_case(method):
    keywords = mccws.extract_keywords("学习Python编程。安装python环境。PYTHON程序很流行。", None, method=method)
    assert [keyword.text for keyword in keywords if keyword.text.lower() == "python"] == ["Python"]
