"""The default rules on mixed script. Each case is asserted on the constraints, so it holds for any weights."""

import re
from dataclasses import replace
from itertools import accumulate

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from mccws.model.serialization import BUNDLED_MODEL, load_model
from mccws.runtime.tagger import Tagger
from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY, SOFT_NO_BOUNDARY, UNKNOWN
from mccws.text.normalization import encode_utf32
from mccws.text.tags import PARTS_OF_SPEECH, TagSet


def split_cases(cases):
    return cases.split()


# Each expected word is between ⟦ and ⟧.
CASES = {
    "clause punctuation": [
        *(f"我装了⟦win10⟧⟦{punctuation}⟧⟦office⟧还没装" for punctuation in "，？：！。、；,?:!;"),
        "装了⟦win10⟧⟦，⟧⟦100⟧⟦，⟧好",
        "装了⟦win10⟧⟦：⟧30天试用",
        "装了⟦win10⟧⟦.⟧⟦office⟧还没装",
        "写完⟦done⟧⟦.⟧⟦Next⟧再说",
        "第5⟦、⟧6名",
        "共⟦：⟧⟦1,280.50⟧⟦。⟧",
        "见⟦https://a.cn/x?a=1,2;b:3⟧⟦，⟧好",
        "用⟦win10⟧⟦（⟧⟦office⟧⟦）⟧⟦ok⟧",
        "说“⟦Hello⟧⟦”⟧⟦world⟧",
        "装了⟦ｗｉｎ１０⟧⟦，⟧⟦ｏｆｆｉｃｅ⟧还没装",
    ],
    "terms with symbols": [
        *(
            f"我想学⟦{term}⟧编程"
            for term in split_cases(
                "C++ g++ Notepad++ C# F# Ｃ＋＋ Ｃ＃ .NET .Net .txt ASP.NET Node.js vue3.js nginx.conf R&B AT&T "
                "S&P500 A+ Wi-Fi GPT-4o COVID-19 ω-3 Objective-C user_id 600519.SH"
            )
        ),
        "也写⟦.NET⟧",
        "⟦.NET⟧和⟦C#⟧和⟦F#⟧⟦、⟧⟦C++⟧⟦11⟧",
        "#话题#学⟦C#⟧",
        "结束了.⟦NBA⟧开赛",
    ],
    "codes": [
        "请搭乘⟦CZ3102⟧去北京",
        "⟦4K⟧电视",
        "⟦3D⟧打印",
        *(
            f"新的⟦{code}⟧手机"
            for code in split_cases("iPhone15 B2B 5G 4k 1080p 0xff H1N1 PM2.5 v2.10.3 ５Ｇ Т34 3Dmax")
        ),
    ],
    "subscripts and superscripts": [
        f"空气里的⟦{term}⟧越来越多" for term in split_cases("CO₂ H₂O x² m³ SO₄²⁻ ¹⁴C C₆H₁₂O₆ xⁿ")
    ],
    "exponents": [f"阈值设为⟦{number}⟧比较好" for number in split_cases("2.5e-4 1e10 6.02E+23 1e−9 ２ｅ－４")],
    "dates and times": [
        *(
            f"保修期到⟦{date}⟧结束"
            for date in split_cases(
                "2027/1/9 2027-01-09 2027.1.9 1/9/2027 2027-01 01-09 1/9 ２０２７／１／９ 12:30 12：30 8:05:59 "
                "2027-01-09T12:30"
            )
        ),
        "从⟦9:00⟧⟦-⟧⟦17:00⟧营业",
        "从⟦2027/1/9⟧⟦-⟧⟦2027/2/1⟧⟦，⟧⟦100⟧⟦，⟧好",
    ],
    "Han next to a term": ["银行于⟦2021-04-16⟧对账户做了冻结", "新东方⟦VIP⟧留学课程", "用⟦cafe\u0301⟧做"],
    "two scripts": [
        "桌上放着⟦USB⟧⟦ケーブル⟧一根",
        "⟦Samsung⟧⟦갤럭시⟧⟦S24⟧⟦를⟧",
        "⟦Москва⟧⟦City⟧⟦λόγος⟧⟦test⟧⟦ありがとう⟧⟦コーヒー⟧",
        "⟦ＵＳＢ⟧⟦ｹｰﾌﾞﾙ⟧⟦ภาษา⟧⟦abc⟧⟦مرحبا⟧⟦abc⟧⟦שלום⟧",
        "测定⟦TNFα⟧⟦和⟧⟦ΔT1⟧⟦，⟧好",
    ],
    "combining mark with no base": ["他说 ⟦\u0301⟧好", "⟦\u0301\u0302⟧好", "说\n⟦\u200d⟧⟦abc⟧"],
}


def get_boundaries(segmenter, text):
    return segmenter.resolve_criterion(None)[0].rule_boundaries(text, encode_utf32(text)).tolist()


@pytest.mark.parametrize("annotated", [case for cases in CASES.values() for case in cases])
def test_rules_force_the_expected_words_under_every_criterion(bundled, annotated):
    segments = re.split("[⟦⟧]", annotated)
    text, offsets = "".join(segments), [*accumulate(map(len, segments))]
    expected_spans, boundaries = set(zip(offsets[::2], offsets[1::2], strict=False)), get_boundaries(bundled, text)
    for start, end in expected_spans:
        assert boundaries[start] == boundaries[end] == BOUNDARY, text[start:end]
        assert set(boundaries[start + 1 : end]) <= {NO_BOUNDARY, SOFT_NO_BOUNDARY}, text[start:end]
    for criterion in bundled.criteria:
        assert expected_spans <= {(token.start, token.end) for token in bundled.tokenize(text, criterion)}
        assert {text[start:end] for start, end in expected_spans} <= set(bundled.cut(text, criterion))


@pytest.mark.parametrize("annotated", ["支持|5GHz|双频", "容量|50ml|装", "每秒|100Mbps|带宽", "和|__init__|方法"])
def test_a_quantity_or_identifier_is_cut_from_han(bundled, annotated):
    prefix, quantity, suffix = annotated.split("|")
    text, start, end = prefix + quantity + suffix, len(prefix), len(prefix + quantity)
    assert get_boundaries(bundled, text)[start] == get_boundaries(bundled, text)[end] == BOUNDARY
    for criterion in bundled.criteria:
        assert {start, end} <= {token.start for token in bundled.tokenize(text, criterion)}


@pytest.mark.parametrize(
    "annotated",
    split_cases(
        "T|恤 A|股 卡拉|OK 维生素|C 2024|年 第|3 3.5|亿 5|% 50|ml 5|GHz 3|:|0 3|-|5 ？|！ A|+|B x|-|1 Tom|&|Jerry #NBA|# "
        "#维生素C|# 3|개"
    ),
)
def test_the_criterion_decides_ambiguous_boundaries(bundled, annotated):
    segments = annotated.split("|")
    boundaries = get_boundaries(bundled, "".join(segments))
    assert {boundaries[offset] for offset in accumulate(map(len, segments[:-1]))} == {UNKNOWN}


@pytest.mark.parametrize(
    ("entry", "text"),
    [
        ("C++", "学C++11吧"),
        ("Nova Pad 3", "用Nova Pad 3学"),
        ("ケーブル", "桌上放着USBケーブル一根"),
        ("5G手机", "买Mate5G手机吧"),
        ("QQ群", "加QQ群吧"),
        ("你好，李焕英", "看你好，李焕英了"),
        ("华为Mate", "买华为Mate60吧"),
        ("GPT", "用GPT-4写"),
        ("双11", "在双11/12促销"),
        ("维生素C", "吃维生素C+锌"),
        ("维生素C", "看#维生素C#话题"),
    ],
)
def test_entries_and_patterns_override_the_rules(bundled, entry, text):
    for segmenter in (bundled.with_dictionary([entry], format="plain"), bundled.with_patterns([re.escape(entry)])):
        for criterion in bundled.criteria:
            assert entry in segmenter.cut(text, criterion)


@pytest.mark.parametrize(("entry", "text"), [("C", "学C++和C#"), ("CO", "排放CO₂"), ("CZ\thint", "搭乘CZ3102")])
def test_an_entry_does_not_detach_a_suffix_and_a_hint_does_not_split_a_code(bundled, entry, text):
    assert bundled.with_dictionary([entry]).cut(text) == bundled.cut(text)


def test_a_tagger_follows_the_rules(monkeypatch):
    # With one label and one lexicon channel, a part-of-speech model has the weight shapes of a segmenter.
    monkeypatch.setattr("mccws.model.model.count_channels", lambda tag_set: 1)
    model = load_model(BUNDLED_MODEL)
    tagger = Tagger(replace(model, tag_set=TagSet(PARTS_OF_SPEECH, (("n",),) * len(model.criteria))))
    words = ["win10", "，", "C++", "和", "CZ3102", "于", "2021-04-16", "对", "USB", "ケーブル"]
    for criterion in tagger.criteria:
        assert [span.text for span in tagger.tag("".join(words), criterion)] == words


def test_no_run_of_one_script_is_cut(bundled):
    characters = "".join(map(chr, range(0xD800)))
    for script in ("Latin", "Cyrillic", "Arabic", "Hebrew", "Thai", "Devanagari", "Hangul", "Hiragana", "Katakana"):
        letters = regex.findall(rf"(?V1)[\p{{Script={script}}}&&\p{{L}}--\p{{Lm}}]", characters)
        boundaries = get_boundaries(bundled, "".join(letters))
        assert [
            letter for letter, boundary in zip(letters[1:], boundaries[1:-1], strict=True) if boundary != NO_BOUNDARY
        ] == []


@given(st.text("aeC1０.,，:/-+#&_²α ケ好\u0301\u20e3", max_size=20), st.text("a1#.+", max_size=5))
def test_constraints_do_not_depend_on_other_lines(bundled, line, other_line):
    boundaries = get_boundaries(bundled, f"{other_line}\n{line}\n{other_line}")
    assert boundaries[len(other_line) + 1 :][: len(line) + 1] == get_boundaries(bundled, line)


@pytest.mark.parametrize("word", ["AA制", "QQ群", "POS机", "IC卡", "pH值"])
def test_an_abbreviation_may_take_a_suffix(bundled, word):
    assert get_boundaries(bundled, f"这是{word}")[1 + len(word)] == UNKNOWN
