"""The bundled model on offset cases of input text, under every criterion."""

from collections import Counter
from itertools import accumulate

import pytest
import regex
from hypothesis import example, given
from hypothesis import strategies as st

import mccws

CRITERIA = ("pku", "msr", "as", "cityu", "ctb", "sxu", "cnc", "udc", "wtb", "zx")
EDGE_CASE_FRAGMENTS = [
    *"我们明天去图书馆，。 \t\n\r\u3000\u200d\u0301\ufe0f\u20e3\u0600\x00\ud83d\udc69.,:/@1２aZ👩🇸🇬🏽ᄀ각क्ำ",
    "http://",
    "a.com",
]
texts = st.lists(st.sampled_from(EDGE_CASE_FRAGMENTS) | st.characters(), max_size=60).map("".join)
every_criterion = pytest.mark.parametrize("criterion", CRITERIA)


def get_boundaries(segmenter, text, criterion):
    return {offset for token in segmenter.tokenize(text, criterion) for offset in (token.start, token.end)}


def test_standards_differ_and_ctb_is_the_default(bundled):
    assert (bundled.criteria, bundled.default_criterion) == (CRITERIA, "ctb")
    assert mccws.cut("王小明在北京大学读书", criterion="msr") == ["王小明", "在", "北京大学", "读书"]
    assert mccws.cut("王小明在北京大学读书", criterion="pku")[:2] == ["王", "小明"]
    assert mccws.cut("王小明在北京大学读书") == ["王小明", "在", "北京", "大学", "读书"]


@given(texts, st.sampled_from(CRITERIA))
@example("\n 今天\u3000下雨", "ctb")
@example("面积80㎡……室温25℃", "pku")
@example("你\u200b好\ue123\ud83d\x00", "msr")
def test_any_string_round_trips_with_correct_offsets(bundled, text, criterion):
    words, tokens = bundled.cut(text, criterion), bundled.tokenize(text, criterion, confidence=True)
    assert "".join(bundled.cut(text, criterion, keep_space=True)) == text
    assert "".join(words) == "".join(text.split())
    assert all(words) and words == [token.text for token in tokens]
    assert all(text[token.start : token.end] == token.text and 0 < token.confidence <= 1 for token in tokens)
    assert [line.split() for line in bundled.cut_lines(text, criterion).split("\n")] == [
        bundled.cut(line, criterion) for line in text.split("\n")
    ]
    assert bundled.n_best(text, 2, criterion)[0].words == words
    search_results = bundled.tokenize_for_search(text, criterion)
    assert all(text[token.start : token.end] == token.text for token in search_results)
    assert {token[:3] for token in tokens} <= {token[:3] for token in search_results}


@given(texts, st.sampled_from(CRITERIA))
def test_no_grapheme_cluster_is_cut(bundled, text, criterion):
    text = "".join(text.split())
    assert get_boundaries(bundled, text, criterion) <= set(accumulate(map(len, regex.findall(r"\X", text)), initial=0))


@given(st.lists(texts, max_size=5), st.sampled_from(CRITERIA), st.booleans())
def test_a_batch_equals_single_calls(bundled, batch, criterion, keep_space):
    expected = [bundled.cut(text, criterion, keep_space=keep_space) for text in batch]
    assert bundled.cut_many(iter(batch), criterion, keep_space=keep_space) == expected


def test_a_large_batch_keeps_its_order(bundled):
    batch = ["", "   ", "好", "能便宜点吗？", "长" * 300] * 300 + [
        f"第{index}位同学明天去图书馆" for index in range(5000)
    ]
    assert bundled.cut_many(batch, threads=3) == [bundled.cut(text) for text in batch]


@every_criterion
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("𠮷老师带全家👩\u200d👩\u200d👧去了🇸🇬🇨🇳，赞👍🏽😀按1\ufe0f\u20e32", ["👩\u200d👩\u200d👧", "🇸🇬", "🇨🇳", "👍🏽", "😀", "1\ufe0f\u20e3"]),
        ("详情见https://example.org/a_b?x=1&y=2，或写信给li.ming@example.org。", ["https://example.org/a_b?x=1&y=2", "li.ming@example.org"]),
        ("网址(http://a.cn/x_(y))和www.example.com.以及example.com/path,好", ["http://a.cn/x_(y)", "www.example.com", "example.com/path"]),
        ("见http://a.cn,https://b.cn/?q=[1](", ["http://a.cn", "https://b.cn/?q=[1]"]),
        ("见www.a.com,www.b.com;c.com/x,li@b.com和てhttp://a.com/x입니다", ["www.a.com", "www.b.com", "c.com/x", "li@b.com", "http://a.com/x"]),
        ("网址：ｈｔｔｐ：／／ｗｗｗ．ａ．ｃｏｍ／ｘ，邮箱ｌｉ＠ｂ．ｃｎ。", ["ｈｔｔｐ：／／ｗｗｗ．ａ．ｃｏｍ／ｘ", "ｌｉ＠ｂ．ｃｎ"]),
        ("见ｗｗｗ．ａ．ｃｏｍ，２００８和ｂ．ｃｎ（１）", ["ｗｗｗ．ａ．ｃｏｍ", "ｂ．ｃｎ"]),
        ("给müller@a.com写信", ["müller@a.com"]),
        ("得分是95，87,76，从1990，2010年起", ["95", "，", "87", ",", "76", "，", "1990", "，"]),
        ("邮箱:a+b@x.co.uk;b@y.org,本地http://localhost:80/a!", ["a+b@x.co.uk", "b@y.org", "http://localhost:80/a"]),
    ],
)  # fmt: skip
def test_emoji_urls_and_emails_are_words(bundled, criterion, text, words):
    assert [word for word in bundled.cut(text, criterion) if word in words] == words


@every_criterion
@pytest.mark.parametrize(
    "substring",
    [
        "3.75",
        "1,280.50",
        "2.10.3",
        "３．５",
        "１，２８０",
        "TensorBoard",
        "cafe\u0301",
        "Москва",
        "λόγος",
        "don't",
        "ｄｏｎ＇ｔ",
        "soft\xadware",
    ],
)
def test_numbers_and_foreign_words_are_not_cut(bundled, criterion, substring):
    assert not get_boundaries(bundled, f"他在用{substring}看书", criterion) & set(range(4, 3 + len(substring)))


@every_criterion
def test_whitespace_always_separates(bundled, criterion):
    assert {5, 6} <= get_boundaries(bundled, "订单号88 12件\u3000已发货\u00a0\n\n请查收", criterion)
    assert bundled.cut("图书 馆", criterion, keep_space=True) == ["图书", " ", "馆"]


def test_long_text_has_no_cut_at_a_window_boundary(bundled):
    assert bundled.cut("好" + "我们明天去图书馆" * 20_000)[5:] == ["我们", "明天", "去", "图书馆"] * 19_999


def test_markers_in_text_are_ordinary_characters(bundled):
    words = bundled.cut("<pku>王小明在北京大学读书</pku>[CLS]", "msr")
    assert "王小明" in words and "".join(words) == "<pku>王小明在北京大学读书</pku>[CLS]"


@every_criterion
@pytest.mark.parametrize(
    "script_variants", [("這家軟體公司在臺中", "这家软体公司在台中"), ("他說「裡面住著誰」", "他说“里面住着谁”")]
)
def test_traditional_is_cut_like_simplified(bundled, criterion, script_variants):
    assert get_boundaries(bundled, script_variants[0], criterion) == get_boundaries(
        bundled, script_variants[1], criterion
    )
    assert "".join(bundled.cut(script_variants[0], criterion)) == script_variants[0]


def test_an_unknown_criterion_lists_the_valid_ones(bundled):
    with pytest.raises(mccws.MccwsError, match=r"'pk'.*pku, msr"):
        bundled.cut_many([], "pk")


@pytest.mark.parametrize(
    "call",
    [
        lambda segmenter: segmenter.cut(b"x"),
        lambda segmenter: segmenter.cut_many("文字"),
        lambda segmenter: segmenter.cut_many([None]),
    ],
)
def test_non_string_input_is_rejected(bundled, call):
    with pytest.raises(TypeError):
        call(bundled)


def test_n_best_lists_every_segmentation_and_agrees_with_confidence(bundled):
    ranked = bundled.n_best("研究生命起源", 100)
    probabilities = [segmentation.probability for segmentation in ranked]
    assert len({tuple(segmentation.words) for segmentation in ranked}) == len(ranked) == 2**5
    assert probabilities == sorted(probabilities, reverse=True) and sum(probabilities) == pytest.approx(1)
    for token in bundled.tokenize("研究生命起源", confidence=True):
        assert token.confidence == pytest.approx(
            sum(
                segmentation.probability
                for segmentation in ranked
                if token.text in segmentation.words
                and token.start in accumulate(map(len, segmentation.words), initial=0)
            ),
            abs=1e-5,
        )


@pytest.mark.parametrize(("text", "n"), [("好", 0), ("好", 1001), ("好" * 20_000, 1000)], ids=["none", "many", "long"])
def test_n_best_has_limits(bundled, text, n):
    with pytest.raises(mccws.MccwsError, match="n must be"):
        bundled.n_best(text, n)


@pytest.mark.parametrize("criterion", ["msr", "ctb"])
def test_search_mode_gives_long_and_short_words(bundled, criterion):
    search_results = [token.text for token in bundled.tokenize_for_search("他在中国科学院用Python 3.12", criterion)]
    assert {"中国科学院", "中国", "科学", "学院", "科学院", "Python", "3.12"} <= set(search_results)
    assert not {"Py", "12", "在中"} & set(search_results)


@given(texts, st.lists(st.sampled_from([".", "..", r"\S \S", r"a.*?1", r"\s*", "[:/]+"]), max_size=3))
def test_any_patterns_preserve_the_text(bundled, text, patterns):
    tokens = bundled.with_patterns(patterns).tokenize(text, confidence=True)
    assert "".join("".join(token.text for token in tokens).split()) == "".join(text.split())
    assert all(token.confidence > 0 for token in tokens)


def test_patterns_make_words(bundled):
    segmenter = bundled.with_patterns([r"#[^#]+#", r"[A-Z]{2}-\d+", "x*"])
    assert segmenter.cut("看#今天 下雨#和AB-12吧") == ["看", "#今天 下雨#", "和", "AB-12", "吧"]
    assert segmenter.cut("#好\n#") == ["#", "好", "#"]
    assert segmenter.cut("http://a.com/#/x 和#话题#") == ["http://a.com/#/x", "和", "#话题#"]
    assert bundled.with_patterns([r"\d{2}"]).cut("在20245年") == ["在", "20245", "年"]
    with pytest.raises(mccws.MccwsError, match="not a regular expression"):
        bundled.with_patterns(["("])


def test_search_mode_gives_the_same_words_throughout_a_long_line(bundled):
    sentence = "他在中国科学院研究生命起源。"
    tokens = bundled.tokenize_for_search(sentence * 1000)
    expected = {"中国科学院", "中国", "科学", "学院", "科学院"}
    assert Counter(token.text for token in tokens if token.text in expected) == dict.fromkeys(expected, 1000)
