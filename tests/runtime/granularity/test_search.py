import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

FRAGMENTS = [*"的瑞沣达 \n.-_/aB3\u0301\ufe00", "中国", "科学院", "人工智能", "www.a.org", "👍🏽", "Nova Pad"]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)


def list_tokens(segmenter, text, criterion=None):
    return [token.text for token in segmenter.tokenize_for_search(text, criterion)]


@pytest.mark.parametrize(
    ("text", "queries"),
    [
        ("2024年销量增长", "2024 2024年"),
        ("贵州茅台600519.SH", "600519 SH 茅台"),
        ("修改nginx.conf文件", "nginx conf"),
        ("GPT-4o发布", "GPT GPT-4 4o"),
        ("买了iphone6手机", "iphone iphone6"),
        ("访问www.example.org首页", "example example.org"),
        ("瑞沣达商贸有限公司", "瑞沣达 商贸 公司"),
        ("他在晟楠汐物流公司上班", "晟楠汐"),
        ("见https://docs.example.org/guide/quick_start.html?id=42", "docs.example.org guide quick_start quick 42"),
        ("写信给li.ming@example.org", "li.ming ming example.org"),
        ("调用getUserName和HTMLParser", "User UserName HTML Parser"),
        ("航班CZ3102于2027-01-09起飞", "CZ 3102 2027 2027-01"),
        ("重50kg，容量5000mAh，涨3.75%", "50 kg 5000 mAh 3.75"),
        ("型号ＲＴＸ４０９０显卡", "ＲＴＸ ４０９０"),
        ("文件" + "a" * 100 + "_" + "7" * 100 + ".txt", "a" * 100 + " txt"),
    ],
)
def test_every_word_of_a_query_is_a_search_token(bundled, text, queries):
    for criterion in bundled.criteria:
        tokens = {*list_tokens(bundled, text, criterion)}
        for query in queries.split():
            assert {*bundled.cut(query, criterion)} <= tokens, (criterion, query)


def test_a_number_or_a_run_of_letters_has_no_parts(bundled):
    assert list_tokens(bundled, "1,280.50 Python don't cafe\u0301s") == ["1,280.50", "Python", "don't", "cafe\u0301s"]


def test_entries_and_pattern_matches_give_their_parts(bundled):
    segmenter = bundled.with_dictionary(["Nova Pad 3", "安娜·林"]).with_patterns(["#[^#]+#"])
    assert {"Nova", "Pad", "3", "安娜", "林", "智能"} <= {*list_tokens(segmenter, "安娜·林用Nova Pad 3聊#人工智能#")}


def test_more_tokens_than_the_initial_capacity(bundled):
    segmenter = bundled.with_dictionary(["哈" * length for length in range(1, 21)])
    spans = {*map(tuple, segmenter.spans("哈" * 20, search=True).tolist())}
    assert spans == {(start, end) for start in range(20) for end in range(start + 1, 21)}


@given(TEXTS, st.booleans())
def test_tokens_are_sorted_distinct_whole_clusters_and_include_all_words(bundled, text, has_dictionary):
    segmenter = bundled.with_dictionary(["Nova Pad", "国科\tcontext"]) if has_dictionary else bundled
    spans = [*map(tuple, segmenter.spans(text, search=True).tolist())]
    assert spans == sorted({*spans})
    assert spans == [token[1:3] for token in segmenter.with_coarse_words().tokenize_for_search(text)]
    for words in (segmenter.tokenize(text), segmenter.with_coarse_words().tokenize(text)):
        assert {token[1:3] for token in words} <= {*spans}
    for start, end in spans:
        assert text[start:end] == text[start:end].strip() != ""
        assert text[end : end + 1] not in ("\u0301", "\ufe00", "🏽")


@pytest.mark.parametrize(
    ("query", "expected_indices"),
    [
        ("智能", [0]),
        ("人工智能 2024", [0]),
        ("NGINX", [1]),
        ("nginx.conf", [1]),
        ("瑞沣达", [2]),
        ('"商贸" OR', []),
        ("商贸*？", [2]),
        ("银行", []),
        ("", []),
    ],
)
def test_the_sqlite_example(query, expected_indices):
    example = runpy.run_path(Path(__file__).parents[3] / "examples" / "with_sqlite.py")
    documents = ["2024年人工智能大会开幕", "修改nginx.conf文件", "瑞沣达商贸有限公司"]
    with closing(sqlite3.connect(":memory:")) as connection:
        example["create_index"](connection, documents)
        assert example["search_index"](connection, query) == [documents[index] for index in expected_indices]
